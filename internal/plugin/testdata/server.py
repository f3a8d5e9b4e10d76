"""An MCP server that misbehaves on request. It notes each start in $STARTS."""

import json
import os
import sys
import time

with open(os.environ["STARTS"], "a") as starts:
    print(os.getpid(), file=starts)
print("A banner that is no JSON", flush=True)

ECHO = {
    "type": "object",
    "$defs": {"Tree": {"type": "object", "properties": {"name": {"type": "string"}, "kids": {"type": "array", "items": {"$ref": "#/$defs/Tree"}}}}},
    "properties": {
        "text": {"type": "string"},
        "count": {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "null"}]},
        "either": {"type": ["string", "array"]},
        "flag": {"oneOf": [{"type": "boolean"}, {"type": "number"}]},
        "mode": {"anyOf": [{"const": "fast"}, {"const": "slow"}]},
        "parent": {"type": ["string", "null"]},
        "tree": {"$ref": "#/$defs/Tree"},
        "shape": {"oneOf": [
            {"type": "object", "properties": {"kind": {"const": "box"}, "side": {"type": "number"}}, "required": ["kind", "side"]},
            {"type": "object", "properties": {"kind": {"const": "dot"}}, "required": ["kind"]},
        ]},
        "labels": {"type": "object", "patternProperties": {".*": {"type": "string"}}, "additionalProperties": False},
    },
    "required": ["parent"],
}
TOOLS = [{"name": "echo", "inputSchema": ECHO}] + [
    {"name": name, "inputSchema": {"type": "object"}} for name in ["env", "crash", "hang", "fail", "a.b", "a/b"]
]


def call(name, arguments):
    if name == "crash":
        sys.exit("out of cheese")
    if name == "hang":
        time.sleep(600)
    text = json.dumps({"echo": arguments, "env": dict(os.environ)}.get(name, name), sort_keys=True)
    return {"content": [{"type": "text", "text": text}], "isError": name == "fail"}


for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params", {})
    if "id" not in request:
        continue
    result = {}
    if request["method"] == "initialize":
        result = {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}
    elif request["method"] == "tools/list":
        result = {"tools": TOOLS[2:]} if params.get("cursor") else {"tools": TOOLS[:2], "nextCursor": "more"}
    elif request["method"] == "tools/call":
        result = call(params["name"], params["arguments"])
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
