"""POST /v1/responses. A tool inside a namespace is called `namespace.name` in scripts."""

import itertools
import time

from tests.support.model_server import openai_chat
from tests.support.model_server.script import Call, Message, new_id, split
from tests.support.model_server.wire import named_event, parsed, text_events, text_of

error = openai_chat.error


def read(body):
    system = [body["instructions"]] if body.get("instructions") else []
    tools, messages = _names(body.get("tools")), []
    items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    for item in items:
        kind, role, text = item.get("type", "message"), item.get("role"), text_of(item.get("content"))
        tools += _names(item.get("tools"))
        if kind == "function_call_output":
            messages.append(Message("tool", text_of(item["output"])))
        elif kind == "function_call":
            name = ".".join(filter(None, (item.get("namespace"), item["name"])))
            _add_to_answer(messages, "", Call(name, parsed(item["arguments"]), item["call_id"]))
        elif kind == "reasoning":
            _add_to_answer(messages, "")
        elif kind == "message" and role == "assistant":
            _add_to_answer(messages, text)
        elif kind == "message" and role == "user":
            messages.append(Message("user", text))
        elif kind == "message":
            system.append(text)
    return "\n".join(system), tools, messages


def stream(request, reply):
    response = whole(request, reply)
    numbers = itertools.count()

    def emit(kind, **fields):
        return named_event(f"response.{kind}", sequence_number=next(numbers), **fields)

    opened = {**response, "status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    yield emit("created", response=opened)
    yield emit("in_progress", response=opened)
    items = list(enumerate(response["output"]))
    for index, item in items[: bool(reply.thinking)]:
        yield from _reasoning_events(emit, index, item)
    if reply.text:
        yield from _message_events(emit, *items[bool(reply.thinking)], reply)
    else:
        yield from text_events(reply, None)
    for index, item in items[len(items) - len(reply.calls) :]:
        yield from _call_events(emit, index, item)
    yield emit(response["status"], response=response)


def whole(request, reply):
    output = []
    if reply.thinking:
        summary = [{"type": "summary_text", "text": reply.thinking}]
        output.append({"id": new_id("rs_"), "type": "reasoning", "summary": summary, "encrypted_content": "c2VhbGVk"})
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}]
        output.append(
            {"id": new_id("msg_"), "type": "message", "role": "assistant", "status": "completed", "content": content}
        )
    cut = reply.finish == "length"
    return {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "model": request.model,
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "error": None,
        "output": output + [_call(made) for made in reply.calls],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": _usage(reply) if reply.has_usage else None,
    }


def _names(tools):
    names = []
    for tool in tools or ():
        if tool["type"] == "namespace":
            names += [f"{tool['name']}.{name}" for name in _names(tool["tools"])]
        else:
            names.append(tool.get("name", tool["type"]))
    return names


def _add_to_answer(messages, text, *calls):
    """One answer comes back as several items."""
    answer = messages.pop() if messages and messages[-1].role == "assistant" else Message("assistant", "")
    messages.append(Message("assistant", answer.text + text, answer.calls + calls))


def _call(made):
    namespace, _, name = made.name.rpartition(".")
    return {
        "id": new_id("fc_"),
        "type": "function_call",
        "status": "completed",
        "call_id": made.id or new_id("call_"),
        "name": name,
        "arguments": made.raw,
        **({"namespace": namespace} if namespace else {}),
    }


def _usage(reply):
    return {
        "input_tokens": reply.input_tokens,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens": reply.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": reply.input_tokens + reply.output_tokens,
    }


def _reasoning_events(emit, index, item):
    part, at = item["summary"][0], {"item_id": item["id"], "output_index": index, "summary_index": 0}
    yield emit("output_item.added", output_index=index, item={"id": item["id"], "type": "reasoning", "summary": []})
    yield emit("reasoning_summary_part.added", **at, part={**part, "text": ""})
    yield emit("reasoning_summary_text.delta", **at, delta=part["text"])
    yield emit("reasoning_summary_text.done", **at, text=part["text"])
    yield emit("reasoning_summary_part.done", **at, part=part)
    yield emit("output_item.done", output_index=index, item=item)


def _message_events(emit, index, item, reply):
    part, at = item["content"][0], {"item_id": item["id"], "output_index": index, "content_index": 0}
    yield emit("output_item.added", output_index=index, item={**item, "status": "in_progress", "content": []})
    yield emit("content_part.added", **at, part={**part, "text": ""})
    yield from text_events(reply, lambda piece: emit("output_text.delta", **at, delta=piece, logprobs=[]))
    yield emit("output_text.done", **at, text=reply.text, logprobs=[])
    yield emit("content_part.done", **at, part=part)
    yield emit("output_item.done", output_index=index, item=item)


def _call_events(emit, index, item):
    at = {"item_id": item["id"], "output_index": index}
    yield emit("output_item.added", output_index=index, item={**item, "status": "in_progress", "arguments": ""})
    for piece in split(item["arguments"], 2):
        yield emit("function_call_arguments.delta", **at, delta=piece)
    yield emit("function_call_arguments.done", **at, name=item["name"], arguments=item["arguments"])
    yield emit("output_item.done", output_index=index, item=item)
