// The pages that are one list each: jobs, sessions, nodes and messages.

import { ask, call } from "./api.js";
import { button, el, facts, list, opener, pill, section, when } from "./dom.js";

/**
 * @template Item
 * @param {string} title
 * @param {() => Promise<Item[] | null>} load
 * @param {(item: Item) => HTMLElement} render
 * @param {string} whenEmpty
 * @param {{className?: string, version?: (item: Item) => unknown}} [options]
 * @returns {import("./dom.js").Page}
 */
function listPage(title, load, render, whenEmpty, { className = "card", version } = {}) {
  const container = el("div", className);
  const show = list(container, render, whenEmpty, version);
  return { element: section(title, container), refresh: async () => show(await load()) };
}

/** @typedef {{sessionId?: string, agent: string, command: string, cwd: string, status: string, startedAt: number, exitCode: number | null, screen: string}} Job */

export function jobsPage() {
  /** @param {Job} job */
  const version = (job) => [job.startedAt, job.command, job.sessionId, job.status, job.screen];
  return listPage("Jobs", () => ask("jobs"), jobCard, "No command is running in the gateway.", { className: "stack", version });
}

/** @param {Job} job */
function jobCard(job) {
  const kill = () => call("process", { action: "kill", sessionId: job.sessionId }, job.agent).then(() => "Killed.");
  return el("div", "card",
    el("div", "line",
      pill(job.status),
      el("code", "wrap", job.command),
      facts(job.agent, job.sessionId, "started " + when(job.startedAt), job.exitCode !== null && "exit " + job.exitCode),
      job.status === "running" && job.sessionId && button("Kill", kill),
    ),
    el("pre", "screen", job.screen.trimEnd() || "(no output)"),
  );
}

/** @typedef {{key: string, label?: string, status: string, model?: string, totalTokens: number, updatedAt: number}} Session */
/** @typedef {{role: string, text: string, timestamp: number, tool?: string, isError?: boolean, calls?: {name: string}[]}} Entry */

export function sessionsPage() {
  return listPage("Sessions", () => ask("sessions"), sessionRow, "The agent has had no conversation yet.");
}

/** @param {Session} session */
function sessionRow(session) {
  const summary = el("summary", "line",
    pill(session.status),
    el("b", "wrap", session.label ?? session.key),
    facts(session.model, session.totalTokens && session.totalTokens.toLocaleString() + " tokens", when(session.updatedAt)),
  );
  return opener(summary, async () => {
    /** @type {Entry[] | null} */
    const entries = await ask("transcript?key=" + encodeURIComponent(session.key));
    return (entries ?? []).map((entry) =>
      el("div", "",
        facts(entry.tool ?? entry.role, when(entry.timestamp), entry.calls && "calls " + entry.calls.map((made) => made.name).join(", ")),
        el("pre", entry.isError ? "problem" : "", entry.text),
      ),
    );
  });
}

/** @typedef {{nodeId: string, displayName: string, platform: string, remoteIp: string, connected: boolean, commands: string[] | null, blockedCommands?: string[] | null}} Device */
/** @typedef {{url: string, png: string, expiresAtMs: number, warning?: string}} Invitation */

export function devicesPage() {
  const page = listPage("Nodes", () => ask("devices"), deviceRow, "No device is paired.");
  const offer = el("div", "stack");
  const invite = async () => {
    /** @type {Invitation} */
    const invitation = await ask("invitation", {});
    offer.replaceChildren(el("div", "card padded stack",
      Object.assign(el("img", "qr"), { src: "data:image/png;base64," + invitation.png, alt: "QR code of the link below" }),
      el("p", "", "Scan this with a phone, or give the link to ", el("code", "", "chela node"), " on another computer."),
      el("pre", "", invitation.url),
      invitation.warning && el("p", "problem", invitation.warning),
    ));
    return "The link works until " + when(invitation.expiresAtMs) + ".";
  };
  page.element.append(el("div", "line", button("Add a device", invite, "primary")), offer);
  return page;
}

/** @param {Device} device */
function deviceRow(device) {
  const revoke = () => ask(`devices/${encodeURIComponent(device.nodeId)}/revoke`, {}).then(() => "Revoked.");
  return el("div", "row stack",
    el("div", "line",
      pill(device.connected ? "online" : "offline"),
      el("b", "wrap", device.displayName),
      facts(device.platform, device.remoteIp, device.nodeId.slice(0, 12)),
      button("Revoke", revoke),
    ),
    el("pre", "", device.commands?.join(", ")),
    Boolean(device.blockedCommands?.length) && facts("Off until allowed: " + device.blockedCommands?.join(", ")),
  );
}

/** @typedef {{id: number, status: string, channel: string, to: string, preview: string, parts: number, done: number, error?: string, updatedAtMs: number}} Receipt */

export function messagesPage() {
  return listPage("Outgoing messages", () => ask("messages"), receiptRow, "Nothing has been sent yet.");
}

/** @param {Receipt} receipt */
function receiptRow(receipt) {
  const retry = () => ask(`messages/${receipt.id}/retry`, {}).then(() => "Queued again.");
  return el("div", "row stack",
    el("div", "line",
      pill(receipt.status),
      el("b", "wrap", `${receipt.channel} ${receipt.to}`),
      facts(receipt.parts > 1 && `${receipt.done} of ${receipt.parts} parts`, when(receipt.updatedAtMs)),
      receipt.status === "failed" && button("Retry", retry),
    ),
    el("pre", "", receipt.preview),
    receipt.error && el("pre", "problem", receipt.error),
  );
}
