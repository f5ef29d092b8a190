"""POST /v1/chat/completions"""

import time

from tests.support.model_server.script import Call, Message, new_id, split
from tests.support.model_server.wire import event, parsed, text_events, text_of

ERROR_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}


def read(body):
    system, messages = [], []
    for item in body["messages"]:
        text = text_of(item.get("content"))
        if item["role"] in ("system", "developer"):
            system.append(text)
            continue
        calls = tuple(
            Call(made["function"]["name"], parsed(made["function"]["arguments"]), made["id"])
            for made in item.get("tool_calls") or ()
        )
        messages.append(Message(item["role"], text, calls))
    tools = [tool.get(tool["type"], {}).get("name", tool["type"]) for tool in body.get("tools") or ()]
    return "\n".join(system), tools, messages


def stream(request, reply):
    head = _head(request, "chat.completion.chunk")

    def chunk(finish=None, **delta):
        return event({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    yield chunk(role="assistant", content="")
    if reply.thinking:
        yield chunk(reasoning_content=reply.thinking)
    yield from text_events(reply, lambda piece: chunk(content=piece))
    for index, made in enumerate(reply.calls):
        yield chunk(tool_calls=[{"index": index, **_call(made, "")}])
        for piece in split(made.raw, 2):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    yield chunk(_finish(reply))
    if reply.has_usage and (request.body.get("stream_options") or {}).get("include_usage"):
        yield event({**head, "choices": [], "usage": _usage(reply)})
    yield "data: [DONE]\n\n"


def whole(request, reply):
    message = {"role": "assistant", "content": reply.text or None}
    if reply.thinking:
        message["reasoning_content"] = reply.thinking
    if reply.calls:
        message["tool_calls"] = [_call(made, made.raw) for made in reply.calls]
    choice = {"index": 0, "message": message, "finish_reason": _finish(reply)}
    return {**_head(request, "chat.completion"), "choices": [choice], "usage": _usage(reply)}


def error(reply):
    kind = "server_error" if reply.status >= 500 else "requests" if reply.status == 429 else "invalid_request_error"
    code = reply.error_code or ERROR_CODES.get(reply.status)
    return {"error": {"message": reply.error, "type": kind, "param": None, "code": code}}


def _head(request, kind):
    return {"id": new_id("chatcmpl-"), "object": kind, "created": int(time.time()), "model": request.model}


def _call(made, arguments):
    return {
        "id": made.id or new_id("call_"),
        "type": "function",
        "function": {"name": made.name, "arguments": arguments},
    }


def _finish(reply):
    return "tool_calls" if reply.calls and reply.finish == "stop" else reply.finish


def _usage(reply):
    if not reply.has_usage:
        return None
    return {
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
    }
