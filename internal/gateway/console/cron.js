// Cron jobs and their latest runs.

import { ask, call } from "./api.js";
import { button, duration, el, facts, list, pill, section, when } from "./dom.js";

/** @typedef {{kind: string, at?: string, everyMs?: number, expr?: string, tz?: string}} Schedule */
/** @typedef {{nextRunAtMs?: number, runningAtMs?: number, lastRunAtMs?: number, lastRunStatus?: string, lastDeliveryStatus?: string, lastError?: string}} CronState */
/** @typedef {{id: string, agentId: string, name?: string, enabled: boolean, schedule: Schedule, payload: {text?: string, message?: string}, state?: CronState}} CronJob */
/** @typedef {{jobName: string, ts: number, status: string, durationMs: number, summary?: string, error?: string, catchUp?: boolean, deliveryStatus?: string, deliveryError?: string}} Run */

/** @returns {import("./dom.js").Page} */
export function cronPage() {
  const jobs = el("div", "card");
  const runs = el("div", "card");
  const showJobs = list(jobs, cronRow, "There are no cron jobs.");
  const showRuns = list(runs, runRow, "No job has run yet.");
  return {
    element: el("div", "columns", section("Cron jobs", jobs), section("Runs", runs)),
    async refresh() {
      const cron = await ask("cron");
      showJobs(cron.list.jobs);
      showRuns(cron.runs.entries);
    },
  };
}

/** @param {CronJob} job */
function cronRow({ id, agentId: agent, name, enabled, schedule, payload, state = {} }) {
  const times = schedule.everyMs ? "every " + duration(schedule.everyMs) : (schedule.expr ?? "at " + when(schedule.at ?? 0));
  return el("div", "row stack",
    el("div", "line",
      pill(state.runningAtMs ? "running" : enabled ? (state.lastRunStatus ?? "scheduled") : "disabled"),
      el("b", "wrap", name ?? id),
      button("Run now", () => call("cron", { action: "run", jobId: id }, agent)),
      button(enabled ? "Disable" : "Enable", () => call("cron", { action: "update", jobId: id, patch: { enabled: !enabled } }, agent)),
    ),
    el("pre", "", payload.text ?? payload.message),
    facts(agent, times, schedule.tz, state.nextRunAtMs && "next " + when(state.nextRunAtMs), state.lastRunAtMs && "last " + when(state.lastRunAtMs),
      state.lastDeliveryStatus && "delivery: " + state.lastDeliveryStatus),
    state.lastError && el("pre", "problem", state.lastError),
  );
}

/** @param {Run} run */
function runRow(run) {
  const problem = run.error ?? run.deliveryError;
  return el("div", "row stack",
    el("div", "line",
      pill(run.status),
      el("b", "wrap", run.jobName),
      facts(when(run.ts), run.durationMs && duration(run.durationMs), run.catchUp && "caught up", run.deliveryStatus && "delivery: " + run.deliveryStatus),
    ),
    run.summary && el("pre", "", run.summary),
    problem && el("pre", "problem", problem),
  );
}
