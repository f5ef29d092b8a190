"""Amazon Bedrock's Converse API, as far as text, calls and errors go."""

import json
import struct
from zlib import crc32

from tests.support.model_server.script import Call, Message, new_id


def read(body):
    system = "".join(block.get("text", "") for block in body.get("system", ()))
    tools = [tool["toolSpec"]["name"] for tool in body.get("toolConfig", {}).get("tools", ()) if "toolSpec" in tool]
    return system, tools, [each for message in body["messages"] for each in _messages(message)]


def _messages(message):
    blocks = message["content"]
    for result in (block["toolResult"] for block in blocks if "toolResult" in block):
        yield Message("tool", "".join(part.get("text", "") for part in result["content"]))
    text = "".join(block.get("text", "") for block in blocks)
    uses = [block["toolUse"] for block in blocks if "toolUse" in block]
    if text or uses:
        yield Message(message["role"], text, tuple(Call(use["name"], use["input"]) for use in uses))


def error(reply):
    return {"message": reply.error}


def stream(request, reply):
    yield _frame("messageStart", role="assistant")
    for piece in reply.pieces:
        yield _frame("contentBlockDelta", contentBlockIndex=0, delta={"text": piece})
    for index, made in enumerate(reply.calls, 1):
        start = {"toolUse": {"toolUseId": new_id("tooluse_"), "name": made.name}}
        yield _frame("contentBlockStart", contentBlockIndex=index, start=start)
        yield _frame("contentBlockDelta", contentBlockIndex=index, delta={"toolUse": {"input": made.raw}})
        yield _frame("contentBlockStop", contentBlockIndex=index)
    yield _frame("messageStop", stopReason="tool_use" if reply.calls else "end_turn")
    total = reply.input_tokens + reply.output_tokens
    usage = {"inputTokens": reply.input_tokens, "outputTokens": reply.output_tokens, "totalTokens": total}
    yield _frame("metadata", usage=usage, metrics={"latencyMs": 1})


def _frame(kind, **fields):
    """One message of AWS's event stream: two lengths, string headers and JSON, under two checksums."""
    pairs = {b":message-type": b"event", b":event-type": kind.encode()}
    headers = b"".join(bytes([len(name)]) + name + struct.pack(">BH", 7, len(v)) + v for name, v in pairs.items())
    payload = json.dumps(fields).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    data = lengths + struct.pack(">I", crc32(lengths)) + headers + payload
    return data + struct.pack(">I", crc32(data))
