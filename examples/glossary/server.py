"""An MCP server on stdio, with nothing but the standard library."""

import json
import sys

TERMS = {
    "carapace": "The shell that covers the head and thorax.",
    "chela": "A claw that grips.",
    "telson": "The last segment of the tail.",
}


def define(term):
    return TERMS[term.lower()]


def search(query):
    hits = [
        {"title": term, "url": f"https://en.wiktionary.org/wiki/{term}", "snippet": meaning}
        for term, meaning in TERMS.items()
        if query.lower() in f"{term} {meaning}".lower()
    ]
    return json.dumps({"hits": hits})


# Each tool's function, its one parameter and its description.
TOOLS = {
    "define": (define, "term", "Define a term of crustacean anatomy."),
    "search": (search, "query", "Find the terms whose entry holds some words."),
}


def describe(name):
    _, parameter, description = TOOLS[name]
    schema = {"type": "object", "properties": {parameter: {"type": "string"}}, "required": [parameter]}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": {"readOnlyHint": True}}


def call(name, arguments):
    try:
        function, parameter, _ = TOOLS[name]
        return {"content": [{"type": "text", "text": function(arguments[parameter])}]}
    except KeyError as missing:
        return {"content": [{"type": "text", "text": f"{missing} is unknown."}], "isError": True}


def answer(method, params):
    if method == "initialize":
        server = {"name": "glossary", "version": "1.0.0"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}}
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": [describe(name) for name in TOOLS]}}
    if method == "tools/call":
        return {"result": call(params["name"], params.get("arguments", {}))}
    return {"error": {"code": -32601, "message": f"There is no method {method}."}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = answer(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
