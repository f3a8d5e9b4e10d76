// Builds the page. Every string becomes a text node, so no tool's output is ever markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {{element: HTMLElement, refresh?: () => Promise<void>}} Page */

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string} className
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export function el(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export function section(title, ...children) {
  return el("section", "stack", el("h2", "", title), ...children);
}

const tones = {
  good: ["allowed", "approved", "completed", "done", "ok", "sent", "delivered", "online", "live"],
  wait: ["needs-approval", "running", "queued", "unknown", "interrupted", "missed"],
  bad: ["denied", "invalid", "failed", "error", "timeout", "killed", "offline", "not-delivered"],
};

/** @param {string} status */
export function pill(status) {
  const [tone] = Object.entries(tones).find(([, members]) => members.includes(status)) ?? [""];
  return el("span", "pill " + tone, status.replace("-", " "));
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

let toastTimer = 0;

/** @param {string} message */
export function toast(message) {
  const box = Object.assign(byId("toast"), { textContent: message, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => (box.hidden = true), 6000);
}

/**
 * Makes a button that shows what its action returns or throws, then has the page refreshed.
 * @param {string} label
 * @param {() => Promise<string>} action
 * @param {string} [className]
 */
export function button(label, action, className) {
  const element = el("button", className, label);
  element.addEventListener("click", async () => {
    element.disabled = true;
    toast(await action().catch(messageOf));
    element.disabled = false;
    document.dispatchEvent(new Event("stale"));
  });
  return element;
}

/**
 * Makes a row that opens. Its body is built when it does.
 * @param {HTMLElement} summary
 * @param {() => Child[] | Promise<Child[]>} body
 */
export function opener(summary, body) {
  const details = el("details", "", summary);
  details.addEventListener("toggle", async () => {
    const children = details.open ? await Promise.resolve(body()).catch((error) => [messageOf(error)]) : [];
    details.querySelector(":scope > .stack")?.remove();
    if (details.open) details.append(el("div", "stack", ...children));
  });
  return details;
}

/**
 * Returns a function that shows items in a container. The elements of items that have not
 * changed stay where they are, and so do the reader's selection, focus and open rows.
 * @template Item
 * @param {HTMLElement} container
 * @param {(item: Item) => HTMLElement} render
 * @param {string} [whenEmpty]
 * @param {(item: Item) => unknown} [version] what an item's element depends on
 * @returns {(items: Item[] | null | undefined) => void}
 */
export function list(container, render, whenEmpty, version = (item) => item) {
  /** @type {Map<string, HTMLElement>} */
  let shown = new Map();
  const placeholder = whenEmpty ? [el("p", "empty", whenEmpty)] : [];
  return (items) => {
    const earlier = shown;
    shown = new Map();
    for (const item of items ?? []) {
      const key = JSON.stringify(version(item));
      shown.set(key, earlier.get(key) ?? render(item));
    }
    /** @type {Element[]} */
    const wanted = shown.size ? [...shown.values()] : placeholder;
    for (const child of [...container.children]) if (!wanted.includes(child)) child.remove();
    wanted.forEach((child, i) => container.children[i] === child || container.insertBefore(child, container.children[i] ?? null));
  };
}

/** @param {number | string} at a time; today's is shown without its date */
export function when(at) {
  const date = new Date(at);
  if (date.toDateString() === new Date().toDateString()) return date.toLocaleTimeString([], { hourCycle: "h23" });
  return date.toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 0.1) return "<0.1 ms";
  /** @type {[number, string][]} */
  const units = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"], [0, "ms"]];
  const [size, unit] = units.find(([least]) => ms >= least) ?? [0, "ms"];
  const count = ms / (size || 1);
  return `${Number(count.toFixed(count < 10 ? 1 : 0))} ${unit}`;
}

/** @param {...(string | false | 0 | undefined)} parts */
export function facts(...parts) {
  return el("span", "soft", parts.filter(Boolean).join(" · "));
}
