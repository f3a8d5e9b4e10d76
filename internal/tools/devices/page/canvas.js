// The canvas is a sandboxed frame with an origin of its own, so what it shows can reach neither the key nor the gateway.
import { apply, blankPage, draw } from "./a2ui.js";
import { base64Of, pause } from "./camera.js";
import { photograph } from "./photograph.js";
import { element } from "./ui.js";

/** A page that is slow to load its pictures is shown all the same. */
const loadPatienceMs = 5000;

/** @type {HTMLIFrameElement | undefined} */
let frame;
/** @type {MessagePort | undefined} It is missing while the frame holds another site's page. */
let port;
/** @type {Map<string, import("./a2ui.js").Surface> | undefined} It is set while the frame shows A2UI. */
let surfaces;
/** @type {Map<number, (reply: {value?: string, error?: string}) => void>} */
const waiting = new Map();
let lastID = 0;

function disconnect() {
  port?.close();
  port = surfaces = undefined;
  waiting.forEach((settle) => settle({ error: "the canvas has gone to another page" }));
}

/** @param {boolean} visible */
function reveal(visible) {
  element("canvas").hidden = !visible;
  element("home").inert = visible;
}

/**
 * @param {string} src
 * @param {string} caption
 */
function replaceFrame(src, caption) {
  disconnect();
  frame?.remove();
  const made = (frame = Object.assign(document.createElement("iframe"), { title: "Canvas", src }));
  made.setAttribute("sandbox", "allow-scripts allow-forms");
  element("source").textContent = caption;
  element("canvas").append(made);
  reveal(true);
  return made;
}

/**
 * Runs code in the frame, and returns its value as text.
 * @param {string} source
 * @returns {Promise<string>}
 */
function evaluate(source) {
  if (!frame) throw new Error("the canvas is empty; present something first");
  if (!port) throw new Error("the canvas shows another site's own page, which a browser keeps from scripts; use navigate, or present a file or html");
  const id = ++lastID;
  port.postMessage({ id, source });
  return new Promise((resolve, reject) => waiting.set(id, ({ value, error }) => {
    waiting.delete(id);
    if (error === undefined) resolve(String(value));
    else reject(new Error(error));
  }));
}

/**
 * Calls a function in the frame. It travels as text, so it may use nothing around it.
 * @template A
 * @param {(argument: A) => unknown} inside
 * @param {A} argument
 */
const call = (inside, argument) => evaluate(`(${inside})(${JSON.stringify(argument)})`);

/** @param {{html: string, base: string, patienceMs: number}} page */
function write({ html, base, patienceMs }) {
  const link = Object.assign(document.createElement("base"), { href: base });
  document.open();
  document.write(base ? html.replace(/^\s*(<!doctype[^>]*>)?/i, (doctype) => doctype + link.outerHTML) : html);
  return new Promise((resolve) => {
    addEventListener("load", () => resolve(true));
    setTimeout(resolve, patienceMs);
    document.close();
  });
}

/**
 * @param {string} html
 * @param {string} [base] The address that it is a copy of.
 */
async function showDocument(html, base = "") {
  const made = replaceFrame("frame.html", base || "From your agent");
  /** @type {MessagePort} */
  const offered = await new Promise((resolve) => {
    window.onmessage = ({ source, ports }) => source === made.contentWindow && resolve(ports[0]);
  });
  offered.onmessage = ({ data }) => (data.gone ? disconnect() : waiting.get(data.id)?.(data));
  port = offered;
  await call(write, { html, base, patienceMs: loadPatienceMs });
}

/** @param {string} url A data: URL. */
async function documentAt(url) {
  const content = await (await fetch(url)).blob();
  if (content.type.startsWith("text/html")) return content.text();
  const shown = content.type.startsWith("image/")
    ? Object.assign(document.createElement("img"), { src: url, style: "max-width: 100%" })
    : Object.assign(document.createElement("pre"), { textContent: await content.text(), style: "white-space: pre-wrap" });
  return blankPage + shown.outerHTML;
}

/** @param {{url?: string, html?: string}} params */
async function present({ url, html }) {
  if (html) await showDocument(html, url);
  else if (url?.startsWith("data:")) await showDocument(await documentAt(url));
  else if (url && /^https?:/i.test(url)) replaceFrame(url, url);
  else if (!url && frame) reveal(true);
  else await showDocument(blankPage);
}

/** @param {{jsonl: string}} params */
async function push({ jsonl }) {
  const updated = structuredClone(surfaces) ?? new Map();
  apply(updated, jsonl);
  if (!surfaces) await showDocument(blankPage);
  reveal(true);
  await call(draw, [...updated.values()]);
  surfaces = updated;
}

/**
 * @param {{format?: string, maxWidth?: number, quality?: number, delayMs?: number}} params
 * @param {AbortSignal} signal
 */
async function snapshot({ format, maxWidth = 1600, quality = 0.9, delayMs = 0 }, signal) {
  await pause(delayMs, signal);
  if (frame && element("canvas").hidden) throw new Error("the canvas is hidden; present it first");
  const kind = format === "png" ? "png" : "jpeg";
  return { format: kind, base64: base64Of(await call(photograph, { type: `image/${kind}`, maxWidth, quality })) };
}

/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/**
 * Makes changes of content take turns.
 * @template A
 * @param {(params: A) => Promise<unknown>} change
 * @returns {(params: A) => Promise<unknown>}
 */
const inTurn = (change) => (params) => {
  const done = queue.then(() => change(params));
  queue = Promise.race([done.catch(() => {}), new Promise((resolve) => setTimeout(resolve, 2 * loadPatienceMs))]);
  return done;
};

export const canvas = {
  present: inTurn(present),
  push: inTurn(push),
  reset: inTurn(async () => surfaces && showDocument(blankPage)),
  hide: () => reveal(false),
  /** @param {{javaScript: string}} params */
  evaluate: async ({ javaScript }) => ({ result: await evaluate(javaScript) }),
  snapshot,
};
