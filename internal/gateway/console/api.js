// The console's credential and its requests. The credential lasts as long as the tab.

const stored = "chela.credential";

/** The gateway did not accept the credential. */
export class SignedOut extends Error {}

/** @param {string} credential the console's key; "" signs out */
export function signIn(credential) {
  sessionStorage.setItem(stored, credential);
}

export function isSignedIn() {
  return Boolean(sessionStorage.getItem(stored));
}

/**
 * Sends a request, which is a POST if it has a body.
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function ask(path, body) {
  const response = await fetch("/console/api/" + path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: "Bearer " + sessionStorage.getItem(stored), "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  const answer = await response.json().catch(() => ({}));
  if (response.status === 401) throw new SignedOut("That key is not accepted.");
  if (!response.ok) throw new Error(answer.error?.message ?? `The gateway answered with status ${response.status}.`);
  return answer;
}

/**
 * Makes a call for a button, and throws its text if it fails.
 * @param {string} tool
 * @param {object} args
 * @param {string} [agent]
 * @returns {Promise<string>}
 */
export async function call(tool, args, agent) {
  /** @type {import("./try.js").Result} */
  const result = await ask("call", { tool, args, agent });
  const text = result.content.map((block) => block.text ?? "").join("\n");
  if (result.isError) throw new Error(text);
  return text;
}
