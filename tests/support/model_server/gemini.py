"""POST /v1beta/models/NAME:streamGenerateContent, and :generateContent"""

import json

from tests.support.model_server.script import Call, Message, new_id
from tests.support.model_server.wire import event, parsed, text_events, text_of

ERROR_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}


def read(body):
    messages = []
    for item in body["contents"]:
        parts = [part for part in item.get("parts", ()) if not part.get("thought")]
        text = text_of(parts)
        if item.get("role") == "model":
            made = [part["functionCall"] for part in parts if "functionCall" in part]
            calls = tuple(Call(one["name"], one.get("args", {}), one.get("id")) for one in made)
            messages.append(Message("assistant", text, calls))
        else:
            results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
            messages += [Message("tool", _result_text(result)) for result in results]
            if text or not results:
                messages.append(Message("user", text))
    tools = [one["name"] for tool in body.get("tools") or () for one in tool.get("functionDeclarations", ())]
    return text_of(body.get("systemInstruction", {}).get("parts")), tools, messages


def stream(request, reply):
    head = _head(request)
    if reply.thinking:
        yield event(_response(head, [{"text": reply.thinking, "thought": True}]))
    yield from text_events(reply, lambda piece: event(_response(head, [{"text": piece}])))
    yield event(_ending(head, [], reply))


def whole(request, reply):
    parts = [{"text": reply.thinking, "thought": True}] if reply.thinking else []
    return _ending(_head(request), parts + ([{"text": reply.text}] if reply.text else []), reply)


def error(reply):
    status = reply.error_code or ERROR_STATUSES.get(reply.status, "UNKNOWN")
    return {"error": {"code": reply.status, "message": reply.error, "status": status}}


def _result_text(result):
    """A result must be an object, so clients wrap text in one under a key of their choice."""
    values = list(result.values())
    return values[0] if len(values) == 1 and isinstance(values[0], str) else json.dumps(result)


def _head(request):
    return {"modelVersion": request.model, "responseId": new_id("")}


def _response(head, parts, **candidate):
    return {"candidates": [{"content": {"role": "model", "parts": parts}, "index": 0, **candidate}], **head}


def _ending(head, parts, reply):
    calls = [{"id": made.id or new_id("call_"), "name": made.name, "args": parsed(made.raw)} for made in reply.calls]
    # Gemini parses arguments itself, and reports broken ones in place of the call.
    sound = [{"functionCall": made} for made in calls if isinstance(made["args"], dict)]
    finish = (
        "MAX_TOKENS" if reply.finish == "length" else "STOP" if len(sound) == len(calls) else "MALFORMED_FUNCTION_CALL"
    )
    response = _response(head, parts + sound or [{"text": ""}], finishReason=finish)
    if reply.has_usage:
        response["usageMetadata"] = {
            "promptTokenCount": reply.input_tokens,
            "candidatesTokenCount": reply.output_tokens,
            "totalTokenCount": reply.input_tokens + reply.output_tokens,
        }
    return response
