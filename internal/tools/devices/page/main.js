import { setUpSwitches } from "./abilities.js";
import * as camera from "./camera.js";
import { canvas } from "./canvas.js";
import * as device from "./device.js";
import { loadIdentity } from "./identity.js";
import { stayConnected } from "./link.js";
import { element, logActivity, messageOf, showState } from "./ui.js";

/**
 * Each command, with the words for it in the list of activity.
 * @type {Record<string, [string, (params: any, signal: AbortSignal) => unknown]>}
 */
const commands = {
  "location.get": ["Location", device.locate],
  "system.notify": ["Notification", device.notify],
  "device.status": ["Battery and network", device.status],
  "device.info": ["Device details", device.info],
  "device.permissions": ["Permissions", device.permissions],
  "camera.list": ["List of cameras", camera.list],
  "camera.snap": ["Photo", camera.snap],
  "camera.clip": ["Video clip", camera.clip],
  "canvas.present": ["Page shown", canvas.present],
  "canvas.navigate": ["Page shown", canvas.present],
  "canvas.hide": ["Page hidden", canvas.hide],
  "canvas.eval": ["Script in the page", canvas.evaluate],
  "canvas.snapshot": ["Picture of the page", canvas.snapshot],
  "canvas.a2ui.pushJSONL": ["Page updated", canvas.push],
  "canvas.a2ui.reset": ["Page cleared", canvas.reset],
};

/** @type {import("./link.js").Device["run"]} */
async function run(command, params, signal) {
  const [words, answer] = commands[command];
  try {
    const payload = await answer(params, signal);
    logActivity(words, [params.title, params.body].filter(Boolean).join(": "));
    return payload;
  } catch (error) {
    logActivity(words, messageOf(error), true);
    throw error;
  }
}

async function start() {
  element("gateway").textContent = location.host;
  element("close").onclick = canvas.hide;
  const invitation = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  addEventListener("hashchange", () => location.reload()); // a new code was scanned into this tab
  if (!isSecureContext) {
    return showState("stopped", "This page needs HTTPS", "Browsers keep keys, location and the camera from pages without it. “chela node invite” says how to get it.");
  }
  await setUpSwitches();
  await stayConnected({ identity: await loadIdentity(), model: device.model(), commands: Object.keys(commands), run }, invitation);
}

start().catch((error) => showState("stopped", "This browser cannot be a node", `It needs storage and Ed25519 keys, as in Safari 17, Chrome 137 or Firefox 130. ${messageOf(error)}`));
