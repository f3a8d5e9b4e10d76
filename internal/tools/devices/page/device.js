import { isOn, need } from "./abilities.js";
import { toast } from "./ui.js";

/** What kind of device this is, as far as its browser says. */
export function model() {
  const kinds = [["iPhone", "iPhone"], ["iPad", "iPad"], ["Android", "Android"], ["Macintosh", "Mac browser"], ["Windows", "Windows browser"]];
  return { name: kinds.find(([word]) => navigator.userAgent.includes(word))?.[1] ?? "Browser", platform: "web" };
}

/** @param {{timeoutMs?: number, maxAgeMs?: number, desiredAccuracy?: string}} params */
export async function locate({ timeoutMs = 15000, maxAgeMs = 15000, desiredAccuracy }) {
  need("location");
  /** @type {GeolocationPosition} */
  const { coords, timestamp } = await new Promise((resolve, reject) => {
    const names = ["", "LOCATION_PERMISSION_REQUIRED", "LOCATION_UNAVAILABLE", "LOCATION_TIMEOUT"];
    const options = { timeout: timeoutMs, maximumAge: maxAgeMs, enableHighAccuracy: desiredAccuracy === "precise" };
    navigator.geolocation.getCurrentPosition(resolve, (error) => reject(new Error(`${names[error.code]}: ${error.message}`)), options);
  });
  return {
    lat: coords.latitude, lon: coords.longitude, accuracyMeters: coords.accuracy, timestamp: new Date(timestamp).toISOString(),
    isPrecise: coords.accuracy <= 100, source: "unknown",
    altitudeMeters: coords.altitude ?? undefined, speedMps: coords.speed ?? undefined, headingDeg: coords.heading ?? undefined,
  };
}

/** @param {{title?: string, body?: string, priority?: string, delivery?: string}} params */
export async function notify({ title, body = "", priority, delivery }) {
  toast(title || "chela", body);
  if (delivery === "overlay") return { shown: "overlay" };
  if (!isOn("notifications") || Notification.permission !== "granted") return { shown: "page" };
  await navigator.serviceWorker.register("worker.js");
  await (await navigator.serviceWorker.ready).showNotification(title || "chela", { body, icon: "icon.svg", silent: priority === "passive" });
  return { shown: "system" };
}

export async function status() {
  /** @type {Navigator & {getBattery?: () => Promise<{level: number, charging: boolean}>, connection?: {type?: string}}} */
  const browser = navigator;
  const battery = await browser.getBattery?.();
  return {
    battery: battery && { level: battery.level, charging: battery.charging },
    network: { online: browser.onLine, type: browser.connection?.type },
    pageVisible: !document.hidden,
  };
}

export const info = () => ({
  deviceName: model().name, userAgent: navigator.userAgent, locale: navigator.language, timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  screen: { width: screen.width, height: screen.height, scale: devicePixelRatio },
});

export const permissions = () => ({ location: isOn("location"), camera: isOn("camera"), notifications: isOn("notifications") });
