// A form for any tool, built from its schema.

import { ask } from "./api.js";
import { duration, el, facts, messageOf, opener, pill, section } from "./dom.js";

/** @typedef {{type?: string, description?: string, enum?: string[], properties?: Record<string, Schema>, required?: string[]}} Schema */
/** @typedef {{name: string, description: string, inputSchema: Schema}} Tool */
/** @typedef {{type: string, text?: string, data?: string, mimeType?: string}} Block */
/** @typedef {{content: Block[], details: unknown, isError: boolean}} Result */

/** @returns {import("./dom.js").Page} */
export function tryPage() {
  const choice = el("select");
  const fields = el("div", "stack");
  const run = el("button", "primary", "Run");
  const form = el("form", "card padded stack", el("label", "", el("b", "", "Tool"), choice), fields, el("div", "line", run));
  const output = el("div", "card result", el("p", "empty", "The result appears here."));
  /** @type {Tool[] | undefined} */
  let tools;

  const showFields = () => {
    const tool = tools?.[choice.selectedIndex];
    if (!tool) return;
    const { properties = {}, required = [] } = tool.inputSchema;
    fields.replaceChildren(el("p", "soft", tool.description), ...Object.entries(properties).map(([name, schema]) => field(name, schema, required.includes(name))));
  };
  choice.addEventListener("change", showFields);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    run.disabled = true;
    output.replaceChildren(el("p", "empty", "Running…"));
    const started = performance.now();
    // Values go as typed: the gateway reads numbers, lists and objects by the tool's schema.
    const args = Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));
    try {
      output.replaceChildren(...shown(await ask("call", { tool: choice.value, args }), performance.now() - started));
    } catch (error) {
      output.replaceChildren(el("pre", "note problem", messageOf(error)));
    }
    run.disabled = false;
  });

  return {
    element: el("div", "columns even", section("Call", form), section("Result", output)),
    async refresh() {
      if (tools) return;
      tools = /** @type {Tool[]} */ (await ask("tools"));
      choice.replaceChildren(...tools.map((tool) => new Option(tool.name)));
      showFields();
    },
  };
}

/**
 * @param {string} name
 * @param {Schema} schema
 * @param {boolean} required
 */
function field(name, schema, required) {
  const choices = schema.type === "boolean" ? ["true", "false"] : schema.enum;
  const nested = schema.type === "array" || schema.type === "object";
  const input = choices
    ? el("select", "", ...["", ...choices].map((value) => new Option(value)))
    : Object.assign(el("textarea"), { rows: 1, spellcheck: false, autocapitalize: "off", placeholder: nested ? "JSON" : "" });
  input.name = name;
  return el("label", "", el("span", "", el("b", "", name), " ", facts(required && "required", schema.description)), input);
}

/**
 * @param {Result} result
 * @param {number} tookMs
 */
function shown(result, tookMs) {
  const blocks = result.content.map((block) => {
    const src = `data:${block.mimeType};base64,${block.data}`;
    if (block.type === "image") return Object.assign(el("img"), { src, alt: "The tool's image" });
    if (block.type === "audio") return Object.assign(el("audio"), { src, controls: true });
    return el("pre", "note", block.text);
  });
  const details = opener(el("summary", "soft", "Details"), () => [el("pre", "", JSON.stringify(result.details, null, 2))]);
  return [el("div", "line", pill(result.isError ? "failed" : "done"), facts(duration(tookMs))), ...blocks, details];
}
