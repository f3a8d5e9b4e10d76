/** @param {ArrayBuffer} bytes */
const base64url = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
const settled = (request) => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

/**
 * The key is kept in IndexedDB, the one place that stores a key which no script can read out.
 * @returns {Promise<CryptoKeyPair>}
 */
async function loadKeys() {
  const opening = indexedDB.open("chela-node");
  opening.onupgradeneeded = () => opening.result.createObjectStore("keys");
  const database = await settled(opening);
  const store = () => database.transaction("keys", "readwrite").objectStore("keys");
  if (!(await settled(store().get("device")))) {
    const made = await crypto.subtle.generateKey("Ed25519", false, ["sign", "verify"]);
    await settled(store().add(made, "device"));
  }
  return settled(store().get("device"));
}

/** @typedef {{id: string, publicKey: string, sign: (text: string) => Promise<string>}} Identity */

/** @returns {Promise<Identity>} */
export async function loadIdentity() {
  const keys = await loadKeys();
  const raw = await crypto.subtle.exportKey("raw", keys.publicKey);
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", raw));
  return {
    id: Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join(""),
    publicKey: base64url(raw),
    sign: async (text) => base64url(await crypto.subtle.sign("Ed25519", keys.privateKey, new TextEncoder().encode(text))),
  };
}
