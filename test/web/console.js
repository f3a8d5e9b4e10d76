// Drives the console in Chromium for internal/gateway/console_test.go, which sets the scene.
// usage: node console.js CHROMIUM LINK TOKEN [DIRECTORY FOR SCREENSHOTS]
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

const [executablePath, link, token, shots] = process.argv.slice(2);
const origin = new URL(link).origin;
const browser = await chromium.launch({ executablePath, args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"] });
const page = await browser.newPage();
page.setDefaultTimeout(60_000);
const problems = [];
page.on("pageerror", (error) => problems.push(error.message));
page.on("dialog", (dialog) => problems.push("a tool's output ran: " + dialog.message()));

/** Checks that the page fits a phone, and takes its screenshots if they are wanted. */
async function look(name) {
  await page.mouse.move(0, 0);
  for (const [device, width, height] of [["phone", 390, 844], ["desktop", 1280, 800]]) {
    await page.setViewportSize({ width, height });
    assert.ok(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"), `${name} is wider than a ${device}`);
    for (const colorScheme of shots ? ["dark", "light"] : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${shots}/${name}-${device}-${colorScheme}.png` });
    }
  }
}

const press = (name) => page.getByRole("button", { name }).first().click();
const sees = (text) => page.getByText(text).first().waitFor();
async function visit(name, text) {
  await page.getByRole("link", { name }).click();
  await sees(text);
  await look(name.toLowerCase().replaceAll(" ", "-"));
}

try {
  await page.goto(origin);
  await page.getByLabel("Console key").fill(token);
  await press("Sign in");
  await sees("not accepted");
  await look("login");

  await page.goto(link);
  await sees("exec needs approval");
  assert.equal(page.url(), origin + "/", "the key stays in the address");
  await sees("+const retries = 5");
  await look("activity");
  await press("Allow once");
  await page.getByText("exec needs approval").waitFor({ state: "detached" });
  await page.locator(".card", { hasText: "+const retries = 5" }).getByRole("button", { name: "Undo" }).click();
  await sees("undone");

  await visit("Jobs", "watching for changes");
  await visit("Sessions", "agent:main:main");
  await page.getByText("agent:main:main").click();
  await sees("All tests pass.");
  await visit("Cron", "Morning summary");
  await press("Run now");
  await page.locator("section", { hasText: "Runs" }).getByText("Morning summary").waitFor();
  await press("Disable");
  await sees("disabled");
  await look("cron");
  await visit("Messages", "Nothing has been sent");

  await visit("Nodes", "No device is paired");
  await press("Add a device");
  const phone = await browser.newPage();
  await phone.goto(await page.locator("pre", { hasText: origin }).innerText());
  await press(/^Pair$/);
  await sees("online");
  await look("nodes");
  await press("Revoke");
  await sees("No device is paired");

  await page.getByRole("link", { name: "Try a tool" }).click();
  await page.getByLabel("Tool").first().selectOption("read");
  await page.locator("[name=path]").fill("page.html");
  await page.locator("[name=limit]").fill("1");
  await press("Run");
  await sees('<img src=x onerror="alert(1)">');
  assert.equal(await page.locator("main img").count(), 0);
  await look("try");
  assert.deepEqual(problems, []);
} finally {
  await browser.close();
}
