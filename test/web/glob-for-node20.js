// The MCP conformance suite imports fs.globSync, which Node 20 lacks and the server scenarios never call.
import fs from "node:fs";
import { register } from "node:module";

const shim = 'data:text/javascript,export * from "node:fs"; export { default } from "node:fs"; export let globSync;';

/** @type {import("node:module").ResolveHook} */
export const resolve = (name, context, next) => next(name === "fs" ? shim : name, context);

if (!("globSync" in fs) && !import.meta.url.endsWith("?hook")) register(import.meta.url + "?hook");
