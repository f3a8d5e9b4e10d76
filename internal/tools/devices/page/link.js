import { messageOf, showState } from "./ui.js";

const [tokenKey, invitationKey] = ["chela-node-token", "chela-node-invitation"];
const statusReplaced = 4001;
const maxAnswer = 24 << 20;
const [firstPauseMs, longestPauseMs, handshakeMs] = [1000, 15000, 20000];
const scanAgain = "On the gateway's machine, run “chela node invite” and scan the code.";

/**
 * @typedef {object} Device
 * @property {import("./identity.js").Identity} identity
 * @property {{name: string, platform: string}} model
 * @property {string[]} commands
 * @property {(command: string, params: any, signal: AbortSignal) => Promise<unknown>} run
 */

/**
 * Stays connected to the gateway that served the page, in OpenClaw's node protocol.
 * @param {Device} device
 * @param {string} invitation The token from a QR code, or "".
 */
export async function stayConnected(device, invitation) {
  // An invitation becomes the device's own token, so a page that is reloaded while it waits can go on waiting.
  if (invitation) localStorage.setItem(invitationKey, invitation);
  if (!localStorage.getItem(tokenKey)) localStorage.setItem(tokenKey, invitation);
  if (!localStorage.getItem(tokenKey)) return showState("stopped", "Not paired", scanAgain);
  for (let pause = firstPauseMs; ; pause = Math.min(2 * pause, longestPauseMs)) {
    const { refusal, welcomed, status } = await connect(device);
    const reason = refusal?.details?.code;
    if (welcomed || reason === "PAIRING_REQUIRED") pause = firstPauseMs;
    if (status === statusReplaced) return showState("stopped", "Open in another tab", "Reload this page to use it here instead.");
    if (reason === "PAIRING_REQUIRED") {
      const code = refusal?.details?.requestId;
      showState("pairing", "Waiting for approval", code ? "Approve this code in the console, or on the gateway's machine." : String(refusal?.message), code);
    } else if (refusal && refusal.code !== "UNAVAILABLE") {
      return showState("stopped", "Not paired", `The invitation has expired, or the pairing was ended. ${scanAgain}`);
    } else {
      showState("connecting", "Reconnecting", "The gateway does not answer. This page keeps trying.");
    }
    await nextTry(pause);
  }
}

/**
 * Waits out a pause, or less if the phone wakes up.
 * @param {number} ms
 * @returns {Promise<void>}
 */
const nextTry = (ms) => new Promise((resolve) => {
  document.onvisibilitychange = () => resolve();
  setTimeout(resolve, ms);
});

/**
 * @param {Device} device
 * @param {{nonce: string, ts: number}} challenge
 */
async function answerChallenge({ identity, model, commands }, { nonce, ts }) {
  const client = { id: "chela-web", mode: "node", version: "1", platform: model.platform, displayName: model.name };
  const deviceToken = localStorage.getItem(tokenKey);
  const signature = await identity.sign(["v3", identity.id, client.id, client.mode, "node", "", ts, deviceToken, nonce, client.platform, ""].join("|"));
  return {
    minProtocol: 4, maxProtocol: 4, role: "node", scopes: [], client, commands, auth: { deviceToken, bootstrapToken: localStorage.getItem(invitationKey) },
    device: { id: identity.id, publicKey: identity.publicKey, signature, signedAt: ts, nonce },
  };
}

/**
 * @param {Device} device
 * @param {{command: string, paramsJSON?: string}} invoke
 * @param {AbortSignal} signal
 */
async function answerInvoke(device, { command, paramsJSON }, signal) {
  try {
    const payloadJSON = JSON.stringify((await device.run(command, JSON.parse(paramsJSON || "{}") ?? {}, signal)) ?? {});
    if (new Blob([payloadJSON]).size > maxAnswer) throw new Error("the answer is over the limit of 24 MB");
    return { ok: true, payloadJSON };
  } catch (error) {
    return { ok: false, error: { code: "UNAVAILABLE", message: messageOf(error) } };
  }
}

/** @typedef {{welcomed: boolean, status?: number, refusal?: {code: string, message: string, details?: {code?: string, requestId?: string}}}} Ending */

/**
 * Serves one connection, and says how it ended.
 * @param {Device} device
 * @returns {Promise<Ending>}
 */
function connect(device) {
  const socket = new WebSocket(new URL("..", location.href).href.replace("http", "ws"));
  /** @type {(id: string, method: string, params: object) => void} */
  const request = (id, method, params) => socket.send(JSON.stringify({ type: "req", id, method, params }));
  /** @type {Map<string, AbortController>} */
  const running = new Map();
  /** @type {Ending} */
  const ending = { welcomed: false };
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(watchdog);
      running.forEach((each) => each.abort());
      socket.close();
      resolve(ending);
    };
    let longestSilence = handshakeMs;
    let watchdog = setTimeout(end, longestSilence);
    socket.onclose = ({ code }) => {
      ending.status = code;
      end();
    };
    socket.onmessage = async ({ data }) => {
      const { id, ok, event, payload, error } = JSON.parse(data);
      if (id === "connect" && ok) {
        ending.welcomed = true;
        longestSilence = 2 * payload.policy.tickIntervalMs + handshakeMs;
        localStorage.setItem(tokenKey, payload.auth.deviceToken);
        showState("connected", "Connected", `This device is the node “${device.model.name}”. It answers while this page is open.`);
      }
      clearTimeout(watchdog);
      watchdog = setTimeout(end, longestSilence);
      if (id === "connect") ending.refusal = error;
      if (event === "connect.challenge") request("connect", "connect", await answerChallenge(device, payload));
      if (event === "node.invoke.cancel") running.get(payload.invokeId)?.abort();
      if (event === "node.invoke.request") {
        const control = new AbortController();
        running.set(payload.id, control);
        const result = await answerInvoke(device, payload, control.signal);
        running.delete(payload.id);
        if (!control.signal.aborted) request(payload.id, "node.invoke.result", { id: payload.id, nodeId: payload.nodeId, ...result });
      }
    };
  });
}
