import { need } from "./abilities.js";

const longestClipMs = 60000;
/** A camera needs a moment to set its exposure. */
const warmUpMs = 500;

/** @typedef {{facing?: string, deviceId?: string, maxWidth?: number, quality?: number, delayMs?: number, durationMs?: number, includeAudio?: boolean}} Params */

/**
 * @param {number} ms
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export const pause = (ms, signal) => new Promise((resolve, reject) => {
  signal.throwIfAborted();
  signal.addEventListener("abort", () => reject(signal.reason));
  setTimeout(resolve, ms);
});

/**
 * Keeps the camera on for just as long as `use` takes.
 * @template T
 * @param {Params} params
 * @param {(stream: MediaStream) => Promise<T>} use
 */
async function withCamera({ facing, deviceId, maxWidth = 1280, includeAudio = false }, use) {
  need("camera");
  const which = deviceId ? { deviceId: { exact: deviceId } } : { facingMode: facing === "back" ? "environment" : "user" };
  const stream = await navigator.mediaDevices.getUserMedia({ video: { ...which, width: { ideal: maxWidth } }, audio: includeAudio });
  try {
    const result = await use(stream);
    need("camera"); // it may have been switched off meanwhile
    return result;
  } finally {
    stream.getTracks().forEach((track) => track.stop());
  }
}

/** @param {string} url A data: URL. */
export const base64Of = (url) => url.slice(url.lastIndexOf(",") + 1);

export async function list() {
  const cameras = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
  return { devices: cameras.map(({ deviceId, label }) => ({ id: deviceId, name: label })) };
}

/** @type {(params: Params, signal: AbortSignal) => Promise<object>} */
export const snap = (params, signal) => withCamera(params, async (stream) => {
  const video = Object.assign(document.createElement("video"), { srcObject: stream, muted: true, playsInline: true });
  await Promise.all([video.play(), pause(params.delayMs ?? warmUpMs, signal)]);
  const width = Math.min(video.videoWidth, params.maxWidth ?? Infinity);
  const height = Math.round((video.videoHeight * width) / video.videoWidth);
  const picture = Object.assign(document.createElement("canvas"), { width, height });
  picture.getContext("2d")?.drawImage(video, 0, 0, width, height);
  return { format: "jpg", width, height, base64: base64Of(picture.toDataURL("image/jpeg", params.quality)) };
});

/** @type {(params: Params, signal: AbortSignal) => Promise<object>} */
export const clip = (params, signal) => withCamera(params, async (stream) => {
  const { durationMs = 3000 } = params;
  if (durationMs > longestClipMs) throw new Error("a clip from a web page may last at most 60 s");
  const format = MediaRecorder.isTypeSupported("video/mp4") ? "mp4" : "webm";
  const recorder = new MediaRecorder(stream, { mimeType: `video/${format}`, videoBitsPerSecond: 1_800_000 }); // a minute fits one frame
  /** @type {Promise<BlobEvent>} */
  const recorded = new Promise((resolve) => (recorder.ondataavailable = resolve));
  await new Promise((resolve, reject) => Object.assign(recorder, { onstart: resolve, onerror: reject }).start());
  await pause(durationMs, signal);
  recorder.stop();
  const reader = new FileReader();
  reader.readAsDataURL((await recorded).data);
  await new Promise((resolve) => (reader.onloadend = resolve));
  return { format, durationMs, hasAudio: stream.getAudioTracks().length > 0, base64: base64Of(String(reader.result)) };
});
