"""POST /v1/messages"""

import itertools

from tests.support.model_server.script import Call, Message, new_id, split
from tests.support.model_server.wire import named_event, parsed, text_events, text_of

SIGNATURE = "c2lnbmVk"
ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def read(body):
    system, messages = [text_of(body.get("system"))], []
    for item in body["messages"]:
        text, blocks = text_of(item["content"]), item["content"] if isinstance(item["content"], list) else []
        if item["role"] == "system":
            system.append(text)
        elif item["role"] == "assistant":
            uses = [block for block in blocks if block["type"] == "tool_use"]
            messages.append(
                Message("assistant", text, tuple(Call(use["name"], use["input"], use["id"]) for use in uses))
            )
        else:
            results = [block for block in blocks if block["type"] == "tool_result"]
            messages += [Message("tool", text_of(result.get("content"))) for result in results]
            if text or not results:
                messages.append(Message("user", text))
    return "\n".join(system), [tool["name"] for tool in body.get("tools") or ()], messages


def stream(request, reply):
    indexes = itertools.count()

    def delta(index, kind, **fields):
        return named_event("content_block_delta", index=index, delta={"type": f"{kind}_delta", **fields})

    def block(index, opening, events):
        yield named_event("content_block_start", index=index, content_block=opening)
        yield from events
        yield named_event("content_block_stop", index=index)

    # The format has no way to leave usage out, so a reply without it counts zero.
    usage = _usage(reply)
    opening = _message(request, [], None, {**usage, "output_tokens": min(1, usage["output_tokens"])})
    yield named_event("message_start", message=opening)
    yield named_event("ping")
    if reply.thinking:
        index = next(indexes)
        deltas = [delta(index, "thinking", thinking=reply.thinking), delta(index, "signature", signature=SIGNATURE)]
        yield from block(index, {"type": "thinking", "thinking": "", "signature": ""}, deltas)
    text_index = next(indexes) if reply.text else None
    text = text_events(reply, lambda piece: delta(text_index, "text", text=piece))
    yield from block(text_index, {"type": "text", "text": ""}, text) if reply.text else text
    for made in reply.calls:
        index = next(indexes)
        deltas = [delta(index, "input_json", partial_json=piece) for piece in split(made.raw, 2)]
        yield from block(index, _call(made, {}), deltas)
    yield named_event("message_delta", delta={"stop_reason": _finish(reply), "stop_sequence": None}, usage=usage)
    yield named_event("message_stop")


def whole(request, reply):
    content = [{"type": "thinking", "thinking": reply.thinking, "signature": SIGNATURE}] if reply.thinking else []
    if reply.text:
        content.append({"type": "text", "text": reply.text})
    content += [_call(made, parsed(made.raw)) for made in reply.calls]
    return _message(request, content, _finish(reply), _usage(reply))


def error(reply):
    usual = ERROR_TYPES.get(reply.status, "api_error" if reply.status >= 500 else "invalid_request_error")
    detail = {"type": reply.error_code or usual, "message": reply.error}
    return {"type": "error", "error": detail, "request_id": new_id("req_")}


def _message(request, content, finish, usage):
    return {
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": content,
        "stop_reason": finish,
        "stop_sequence": None,
        "usage": usage,
    }


def _call(made, arguments):
    return {"type": "tool_use", "id": made.id or new_id("toolu_"), "name": made.name, "input": arguments}


def _finish(reply):
    return "max_tokens" if reply.finish == "length" else "tool_use" if reply.calls else "end_turn"


def _usage(reply):
    return {
        "input_tokens": reply.input_tokens if reply.has_usage else 0,
        "output_tokens": reply.output_tokens if reply.has_usage else 0,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": 0,
    }
