// The latest calls with their policy decisions, and the latest changes to files.

import { ask } from "./api.js";
import { button, duration, el, facts, list, messageOf, opener, pill, section, when } from "./dom.js";

/** @typedef {{at: string, door: string, agent: string, session?: string, tool: string, args: unknown, decision: string, error?: string, durationMs: number}} Call */
/** @typedef {{id: number, atMs: number, workspace: string, tool: string, summary: string, state: string}} Change */
/** @typedef {{path: string, note?: string, diff?: string}} FileDiff */

/** @returns {import("./dom.js").Page} */
export function activityPage() {
  const calls = el("div", "card calls");
  const changes = el("div", "stack");
  const showCalls = list(calls, callRow, "No calls yet.");
  const showChanges = list(changes, changeCard, "No file has been changed yet.");
  return {
    element: el("div", "columns", section("Calls", calls), section("Changes", changes)),
    async refresh() {
      const activity = await ask("activity");
      showCalls(activity.calls);
      showChanges(activity.changes);
    },
  };
}

/** @param {Call} call */
function callRow(call) {
  const failed = call.error && ["allowed", "approved"].includes(call.decision);
  const summary = el("summary", "call",
    el("span", "soft", when(call.at)),
    el("b", "", call.tool),
    el("code", "fill", gist(call.args)),
    el("span", "", failed && pill("failed"), " ", pill(call.decision)),
    el("span", "soft", duration(call.durationMs)),
  );
  return opener(summary, () => [
    facts("by " + call.door, "agent " + call.agent, call.session),
    el("pre", "", JSON.stringify(call.args, null, 2)),
    call.error && el("pre", "problem", call.error),
  ]);
}

/** @param {unknown} args */
function gist(args) {
  const named = /** @type {Record<string, unknown>} */ (Object(args));
  const telling = ["action", "command", "path", "url", "query", "message"].map((name) => named[name]).filter((value) => typeof value === "string");
  return telling.length ? telling.join(" ") : JSON.stringify(args);
}

/** @param {Change} change */
function changeCard(change) {
  const undo = async () => {
    await ask(`changes/${change.id}/undo`, {});
    return "Undid the change to " + change.summary;
  };
  const card = el("div", "card",
    el("div", "line",
      el("b", "", change.tool),
      Object.assign(el("span", "soft fill", `${when(change.atMs)} · ${change.workspace.split("/").pop()}`), { title: change.workspace }),
      change.state === "done" ? button("Undo", undo) : pill(change.state),
    ),
  );
  ask("changes/" + change.id).then(
    (/** @type {FileDiff[]} */ files) => card.append(...files.flatMap(fileDiff)),
    (error) => card.append(el("p", "note problem", messageOf(error))),
  );
  return card;
}

/** @type {Record<string, string>} */
const lineKinds = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

/** @param {FileDiff} file */
function fileDiff(file) {
  const lines = (file.diff ?? "").split("\n").filter(Boolean).map((line) => el("span", lineKinds[line[0]], line));
  return [el("div", "file", el("code", "", file.path), " ", facts(file.note)), el("pre", "diff", ...lines)];
}
