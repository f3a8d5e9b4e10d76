// Runs in the canvas, whose origin is its own. It hands the node page a port, and runs the code that comes over it.
// A port, unlike a listener on the window, outlives document.open.
{
  const { port1: port, port2: pagePort } = new MessageChannel();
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
  parent.postMessage("ready", location.origin, [pagePort]);
}
