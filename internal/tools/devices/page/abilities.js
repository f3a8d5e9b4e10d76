import { element, messageOf, toast } from "./ui.js";

/** @typedef {"location" | "camera" | "notifications" | "awake"} Ability */

/** @param {Ability} ability */
const switchOf = (ability) => /** @type {HTMLInputElement} */ (element(ability));

/** @param {Ability} ability */
export const isOn = (ability) => switchOf(ability).checked;

/** @param {Ability} ability */
export function need(ability) {
  if (!isOn(ability)) throw new Error(`the ${ability} is switched off on the node page`);
}

/** @type {WakeLockSentinel | undefined} */
let wakeLock;

async function stayAwake() {
  wakeLock = await navigator.wakeLock.request("screen");
}

/**
 * Each raises the browser's own question now, while someone is there to answer it.
 * @type {Record<Ability, () => Promise<unknown>>}
 */
const askBrowser = {
  location: () => new Promise((resolve, reject) => {
    navigator.geolocation.getCurrentPosition(resolve, (error) => (error.code === error.PERMISSION_DENIED ? reject(error) : resolve(null)));
  }),
  camera: async () => (await navigator.mediaDevices.getUserMedia({ video: true })).getTracks().forEach((track) => track.stop()),
  notifications: async () => {
    if (!("Notification" in window) || (await Notification.requestPermission()) !== "granted") throw new Error("The browser does not allow them for this page.");
  },
  awake: stayAwake,
};

/** @param {Ability} ability */
async function switched(ability) {
  try {
    if (isOn(ability)) await askBrowser[ability]();
  } catch (error) {
    switchOf(ability).checked = false;
    toast("That could not be switched on", messageOf(error));
  }
  localStorage.setItem(`chela-node-${ability}`, isOn(ability) ? "on" : "off");
  if (!isOn("awake")) await wakeLock?.release();
}

/** Restores the switches. One that was never touched follows the browser's permission, except the camera's. */
export async function setUpSwitches() {
  /** @type {Partial<Record<Ability, PermissionName>>} */
  const permissions = { location: "geolocation", notifications: "notifications" };
  for (const ability of /** @type {Ability[]} */ (Object.keys(askBrowser))) {
    const [saved, name] = [localStorage.getItem(`chela-node-${ability}`), permissions[ability]];
    const permission = name && (await navigator.permissions.query({ name }).catch(() => undefined));
    switchOf(ability).checked = saved ? saved === "on" : permission?.state === "granted";
    switchOf(ability).onchange = () => switched(ability);
  }
  // The lock ends whenever the page is hidden.
  const renew = () => isOn("awake") && !document.hidden && stayAwake().catch(() => (switchOf("awake").checked = false));
  document.addEventListener("visibilitychange", renew);
  renew();
}
