"""A small MCP server on standard input and output. It does without the SDK, so that it starts at once.

Its variables: LOG, a file that gets a line at each start; MORE, a number of further tools; MEET, a number of lines
that LOG must have before it answers.
"""

import base64
import json
import os
import subprocess
import sys
import time
from pathlib import Path


def text(words):
    return {"content": [{"type": "text", "text": str(words)}]}


def image(path):
    data = base64.b64encode(Path(path).read_bytes()).decode()
    return {"content": [{"type": "image", "data": data, "mimeType": "image/png"}]}


def crash():
    sys.exit("The crates fell over")


READ_ONLY = {
    "echo": lambda words, times=1: text(words * times),
    "about": lambda: text(json.dumps({"pid": os.getpid(), "cwd": str(Path.cwd()), "env": dict(os.environ)})),
    "photo": image,
    **({"count_shelf.0": lambda: text("No crates")} if "MORE" in os.environ else {}),
    "refuse": lambda: text("No such crate") | {"isError": True},
    "crash": crash,
    "hang": lambda: time.sleep(1000),
    "spawn": lambda: text(subprocess.Popen(["sleep", "1003"], start_new_session=True, stdout=subprocess.DEVNULL).pid),
    **{f"count_shelf_{n}": lambda n=n, **_: text(f"{n} crates") for n in range(int(os.environ.get("MORE", 0)))},
}
TOOLS = READ_ONLY | {"order": lambda item: text(f"Ordered {item}")}


def described(name):
    properties = {"words": {"type": "string"}, "item": {"type": "string"}, "path": {"type": "string"}}
    schema = {"type": "object", "properties": properties}
    hints = {"annotations": {"readOnlyHint": True}} if name in READ_ONLY else {}
    return {"name": name, "description": f"The shop's {name}", "inputSchema": schema, **hints}


def answer(method, params):
    match method:
        case "initialize":
            about = {"name": os.environ.get("NAME", "shop"), "version": "1"}
            return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
        case "tools/list":
            first = int(params.get("cursor") or 0)
            more = {"nextCursor": str(first + 25)} if first + 25 < len(TOOLS) else {}
            return {"result": {"tools": list(map(described, list(TOOLS)[first : first + 25])), **more}}
        case "tools/call":
            return {"result": TOOLS[params["name"]](**params.get("arguments") or {})}
    return {"error": {"code": -32601, "message": "Method not found"}}


def main():
    if log := os.environ.get("LOG"):
        with Path(log).open("a") as file:
            file.write(f"{os.getpid()}\n")
        while len(Path(log).read_text().split()) < int(os.environ.get("MEET", 0)):
            time.sleep(0.02)
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            reply = answer(request["method"], request.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
