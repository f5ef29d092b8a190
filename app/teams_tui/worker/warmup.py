"""Runs one throw-away request against a canned reply, so that no child pays for imports and lazily built schemas."""

import asyncio
import json
import re
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic_ai.messages import InstructionPart, ModelResponse
from pydantic_ai.models import ModelRequestParameters

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.events.entries import Call, Entry
from teams_tui.schema.tools.base import ToolReply, ToolSchema
from teams_tui.schema.tools.task import ReadResult, Report
from teams_tui.schema.usage import Usage
from teams_tui.worker import child, protocol
from teams_tui.worker.conversation import Conversation, blob_of, calls_of
from teams_tui.worker.providers import connect, definition, stand_in
from teams_tui.worker.request import forget_prices, request, usage_of

PRELOADED = (child,)


def _chat() -> list[dict[str, Any]]:
    call = {"index": 0, "id": "c", "type": "function", "function": {"name": "t", "arguments": "{}"}}
    chunk = {"id": "r", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    deltas: list[dict[str, Any]] = [{"role": "assistant", "content": "a"}, {"content": "b"}, {"tool_calls": [call]}]
    return [
        *({**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas),
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}], "usage": usage},
    ]


def _responses() -> list[dict[str, Any]]:
    response = {"id": "r", "object": "response", "created_at": 1, "model": "m", "output": []}
    call = {"type": "function_call", "id": "f", "call_id": "c", "name": "t", "arguments": ""}
    message = {"type": "message", "id": "i", "role": "assistant", "status": "in_progress", "content": []}
    details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2, **details}
    return [
        {"type": "response.created", "response": {**response, "status": "in_progress"}},
        {"type": "response.output_item.added", "output_index": 0, "item": message},
        {"type": "response.output_text.delta", "item_id": "i", "output_index": 0, "content_index": 0, "delta": "a"},
        {"type": "response.output_item.added", "output_index": 1, "item": call},
        {"type": "response.function_call_arguments.delta", "item_id": "f", "output_index": 1, "delta": "{}"},
        {"type": "response.completed", "response": {**response, "status": "completed", "usage": usage}},
    ]


def _anthropic() -> list[dict[str, Any]]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "r", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    call = {"type": "tool_use", "id": "c", "name": "t", "input": {}}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "a"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "content_block_start", "index": 1, "content_block": call},
        {"type": "content_block_delta", "index": 1, "delta": {"type": "input_json_delta", "partial_json": "{}"}},
        {"type": "content_block_stop", "index": 1},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _google() -> list[dict[str, Any]]:
    content = {"role": "model", "parts": [{"text": "a"}, {"functionCall": {"name": "t", "args": {}}}]}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage, "modelVersion": "m"}]


_EVENTS = {"anthropic": _anthropic, "google": _google, "openai-responses": _responses}


@cache
def warm(kind: str) -> bool:
    """`kind` is an API and a model's name. Returns whether the request went through.

    If not, children still work, only more slowly.
    """
    kinds: list[type[FrozenModel]] = [*protocol.MESSAGES.by_name.values(), *Entry.__subclasses__(), Call, Usage]
    for each in kinds:
        each.model_rebuild()
    with suppress(Exception):
        return asyncio.run(_rehearse(kind))
    return False


async def _rehearse(kind: str) -> bool:
    api, _, name = kind.partition(" ")
    events = _EVENTS.get(api, _chat)()
    body = (
        "".join(
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in events
        )
        .replace('"m"', json.dumps(name))
        .encode()
    )

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        length = re.search(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"), re.IGNORECASE)
        await reader.readexactly(int(length[1]) if length else 0)
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n" + body)
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        endpoint = stand_in(kind, url)
        model, client = connect(endpoint, 10)
        usual: list[type[ToolSchema]] = [Report, ReadResult]
        parameters = ModelRequestParameters(
            instruction_parts=[InstructionPart("i")], function_tools=[definition(tool.spec()) for tool in usual]
        )
        conversation = Conversation(())
        conversation.add_prompt("p")
        async with client:
            # The second request sends a history, which takes other paths than the first.
            for _ in range(2):
                response = await request(model, conversation.messages, parameters, _ignore)
                if not isinstance(response, ModelResponse):
                    return False
                usage_of(response, 0)
                blob_of("", response)
                conversation.add_response(response)
                for call in calls_of(response):
                    conversation.add_result(call, ToolReply(text="r"))
    forget_prices()
    return True


async def _ignore(message: FrozenModel) -> None:
    message.model_dump_json()
