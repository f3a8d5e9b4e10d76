const maxActivity = 30;

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {unknown} error */
export const messageOf = (error) => String(/** @type {{message?: string}} */ (error)?.message ?? error);

/**
 * @param {"connecting" | "pairing" | "connected" | "stopped"} state
 * @param {string} headline
 * @param {string} explanation
 * @param {string} [code] The code that the owner must approve.
 */
export function showState(state, headline, explanation, code = "") {
  document.body.dataset.state = state;
  element("pairing").hidden = !code;
  const texts = { headline, explanation, code, approve: `chela pairing approve ${code}` };
  for (const [id, text] of Object.entries(texts)) {
    if (element(id).textContent !== text) element(id).textContent = text; // a rewrite would drop a selection
  }
}

/**
 * @param {string} what
 * @param {string} detail
 * @param {boolean} [failed]
 */
export function logActivity(what, detail, failed = false) {
  /** @type {(tag: string, textContent?: string) => HTMLElement} */
  const make = (tag, textContent = "") => Object.assign(document.createElement(tag), { textContent });
  const [row, words] = [make("li"), make("span")];
  words.append(make("b", what), make("small", detail));
  row.append(words, make("time", new Date().toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" })));
  row.classList.toggle("failed", failed);
  element("activity").prepend(row);
  element("activity").children[maxActivity]?.remove();
}

/**
 * Shows a message until it is tapped.
 * @param {string} title
 * @param {string} body
 */
export function toast(title, body) {
  element("toast-title").textContent = title;
  element("toast-body").textContent = body;
  element("toast").hidden = false;
  element("toast").onclick = () => (element("toast").hidden = true);
}
