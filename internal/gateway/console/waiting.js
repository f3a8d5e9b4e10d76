// What waits for the owner, at the top of every page: approvals, pairing requests and a broken config.

import { ask } from "./api.js";
import { button, el, facts, list, when } from "./dom.js";

/** @typedef {{id: string, tool: string, agent: string, session?: string, summary: string, always?: string[], createdAtMs: number}} Approval */
/** @typedef {{kind: string, id: string, name?: string, code: string, atMs: number}} Pairing */
/** @typedef {{version: string, configProblem: string, allTools: boolean, runningJobs: number, approvals: Approval[] | null, pairing: Pairing[] | null}} Overview */

/**
 * Returns a function that shows an overview and counts its questions.
 * @param {HTMLElement} container
 */
export function waitingPanel(container) {
  const show = list(container, (/** @type {Approval | Pairing | string} */ item) => {
    if (typeof item === "string") return el("p", "card padded broken", "The config file is broken, so the last good one is in force: " + item);
    return "code" in item ? pairingCard(item) : approvalCard(item);
  });
  return (/** @type {Overview | undefined} */ overview) => {
    const questions = [...(overview?.approvals ?? []), ...(overview?.pairing ?? [])];
    show(overview?.configProblem ? [...questions, overview.configProblem] : questions);
    return questions.length;
  };
}

/** @param {Approval} approval */
function approvalCard(approval) {
  /** @param {string} decision */
  const decide = (decision) => async () => {
    await ask("approvals/" + encodeURIComponent(approval.id), { decision });
    return decision === "deny" ? "Denied." : "Allowed. A caller that has stopped waiting must repeat its call.";
  };
  return el("div", "card padded stack ask",
    el("div", "line", el("b", "", approval.tool + " needs approval"), facts(approval.agent, approval.session, when(approval.createdAtMs))),
    el("pre", "", approval.summary),
    approval.always && el("p", "soft wrap", "Always allow adds the rule: " + approval.always.join("; ")),
    el("div", "line",
      button("Allow once", decide("allow-once"), "primary"),
      approval.always && button("Always allow", decide("allow-always")),
      button("Deny", decide("deny")),
    ),
  );
}

/** @param {Pairing} request */
function pairingCard(request) {
  /** @param {boolean} approve */
  const decide = (approve) => async () => {
    await ask("pairing/" + encodeURIComponent(request.code), { kind: request.kind, approve });
    return approve ? "Paired." : "Rejected.";
  };
  return el("div", "card padded stack ask",
    el("div", "line", el("b", "", "Pairing request"), facts(request.kind, when(request.atMs))),
    el("pre", "", `${request.id}\ncalls itself: ${request.name ?? "nothing"}\ncode: ${request.code}`),
    el("div", "line", button("Pair", decide(true), "primary"), button("Reject", decide(false))),
  );
}
