// The frame of the console: signing in, moving between pages, and keeping them fresh.

import { activityPage } from "./activity.js";
import { ask, isSignedIn, SignedOut, signIn } from "./api.js";
import { cronPage } from "./cron.js";
import { byId, el, facts, messageOf, pill } from "./dom.js";
import { devicesPage, jobsPage, messagesPage, sessionsPage } from "./lists.js";
import { tryPage } from "./try.js";
import { waitingPanel } from "./waiting.js";

const refreshEvery = 1000;

/** @type {Record<string, [title: string, build: () => import("./dom.js").Page]>} */
const pages = {
  activity: ["Activity", activityPage],
  jobs: ["Jobs", jobsPage],
  sessions: ["Sessions", sessionsPage],
  cron: ["Cron", cronPage],
  nodes: ["Nodes", devicesPage],
  messages: ["Messages", messagesPage],
  try: ["Try a tool", tryPage],
};

const showWaiting = waitingPanel(byId("waiting"));
const runningJobs = el("span", "pill");
const health = el("span");
const signOutButton = Object.assign(el("button", "", "Sign out"), { onclick: () => showLogin("") });
/** @type {import("./dom.js").Page | undefined} */
let page;
let refreshing = false;

function open() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key) {
    signIn(key);
    history.replaceState(null, "", "/");
  }
  if (!isSignedIn()) return showLogin("");
  const chosen = Object.keys(pages).find((name) => "#" + name === location.hash) ?? "activity";
  const links = Object.entries(pages).map(([name, [title]]) =>
    Object.assign(el("a", "", title, name === "jobs" && runningJobs), { href: "#" + name, ariaCurrent: name === chosen ? "page" : null }),
  );
  byId("nav").replaceChildren(...links);
  byId("nav").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  byId("state").replaceChildren(health, signOutButton);
  page = pages[chosen][1]();
  byId("page").replaceChildren(page.element);
  refresh();
}

/** @param {string} problem */
function showLogin(problem) {
  signIn("");
  page = undefined;
  showWaiting(undefined);
  byId("nav").replaceChildren();
  byId("state").replaceChildren();
  const input = Object.assign(el("input"), { type: "password", required: true, autocomplete: "current-password" });
  const form = el("form", "card padded stack login",
    el("label", "", el("b", "", "Console key"), input),
    el("p", "soft", "Or open the link that ", el("code", "", "chela gateway console"), " prints."),
    problem && el("p", "problem", problem),
    el("button", "primary", "Sign in"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    signIn(input.value.trim());
    open();
  });
  byId("page").replaceChildren(form);
  input.focus();
}

async function refresh() {
  if (!page || refreshing) return;
  refreshing = true;
  try {
    /** @type {import("./waiting.js").Overview} */
    const overview = await ask("overview");
    if (!page) return; // signed out meanwhile
    const questions = showWaiting(overview);
    document.title = questions ? `(${questions}) chela` : "chela";
    Object.assign(runningJobs, { textContent: overview.runningJobs, hidden: !overview.runningJobs });
    if (!document.hidden) await page.refresh?.();
    health.replaceChildren(facts(overview.version), " ", pill("live"));
  } catch (error) {
    if (error instanceof SignedOut) showLogin(error.message);
    else health.replaceChildren(error instanceof TypeError ? pill("offline") : el("span", "problem", messageOf(error)));
  } finally {
    refreshing = false;
  }
}

runningJobs.hidden = true;
addEventListener("hashchange", open);
document.addEventListener("stale", refresh);
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, refreshEvery);
open();
