// Runs in the canvas, whose origin is its own. The node page hands it a port, and sends code over that.
// A port, unlike a listener on the window, outlives document.open.
addEventListener("message", (event) => {
  if (event.source !== parent) return;
  const [port] = event.ports;
  const evaluate = eval; // under another name it runs in the global scope
  const leave = () => port.postMessage({ gone: true });
  port.onmessage = async ({ data: { id, source } }) => {
    try {
      const value = await evaluate(source);
      const shown = value instanceof Element ? value.outerHTML : typeof value === "object" ? JSON.stringify(value) : String(value);
      port.postMessage({ id, value: shown });
    } catch (error) {
      port.postMessage({ id, error: String(error) });
    }
    addEventListener("pagehide", leave); // again, in case the code has opened a new document
  };
});
