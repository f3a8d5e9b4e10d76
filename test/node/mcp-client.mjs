// Drives `chela mcp` with the official TypeScript client: usage: node mcp-client.mjs CHELA
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command: process.argv[2], args: ["mcp"] }));

async function call(name, args) {
  const result = await client.callTool({ name, arguments: args });
  if (result.isError) throw new Error(result.content[0].text);
  console.log(result.content[0].text);
  return result.content[0].text;
}

for (const tool of (await client.listTools()).tools) {
  console.log(`${tool.name} readOnly=${tool.annotations.readOnlyHint}`);
}
await call("write", { path: "sum.sh", content: "echo total $((2 - 3))\n" });
await call("edit", { path: "sum.sh", edits: [{ oldText: "2 - 3", newText: "2 + 3" }] });
await call("apply_patch", {
  input: "*** Begin Patch\n*** Update File: sum.sh\n-echo total $((2 + 3))\n+echo the sum is $((2 + 3))\n*** End Patch",
});
await call("read", { path: "sum.sh" });
await call("exec", { command: "sh sum.sh" });
const started = await call("exec", { command: 'read -p "Name? " name; echo "Hello, $name"', pty: true, background: true });
const sessionId = started.match(/sessionId=(\w+)/)[1];
await call("process", { action: "poll", sessionId, until: "Name?" });
await call("process", { action: "submit", sessionId, data: "chela", timeout: 30000 });
await client.close();
