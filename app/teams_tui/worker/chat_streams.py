"""Chat Completions as other servers than OpenAI's stream it."""

import json
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field

from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDeltaToolCall
from pydantic_ai.models.ollama import OllamaModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse


@dataclass
class _Call:
    index: int
    id: str | None
    name: str | None = None
    arguments: list[str] = field(default_factory=list)

    def is_followed_by(self, piece: ChoiceDeltaToolCall) -> bool:
        """Whether the piece begins another call. Some servers repeat the name in each piece, or make up new ids."""
        if not self.name or not piece.function or not piece.function.name or (piece.id and piece.id == self.id):
            return False
        if self.id and not piece.id and piece.function.name == self.name:
            return False
        if not self.arguments:
            return piece.function.name != self.name or bool(piece.id and not piece.function.arguments)
        if self.arguments[-1].rstrip().endswith("}"):
            with suppress(ValueError):
                json.loads("".join(self.arguments))
                return True
        return bool(piece.id and self.id) and str(piece.function.arguments or "{").startswith("{")


async def with_calls_apart(chunks: AsyncIterable[ChatCompletionChunk]) -> AsyncIterator[ChatCompletionChunk]:
    """Calls may all come with index 0, or with none."""
    latest: dict[int | None, _Call] = {}
    count = 0
    async for chunk in chunks:
        delta = chunk.choices[0].delta if chunk.choices else None
        for piece in (delta.tool_calls or ()) if delta else ():
            call = latest.get(piece.index)
            if not call or call.is_followed_by(piece):
                call = latest[piece.index] = _Call(count, piece.id)
                count += 1
            call.id = call.id or piece.id
            piece.index, piece.id = call.index, call.id
            if function := piece.function:
                if not isinstance(function.arguments, str | None):
                    function.arguments = json.dumps(function.arguments)
                call.arguments += filter(None, [function.arguments])
                if function.name == call.name:
                    function.name = None
                call.name = call.name or function.name
        yield chunk


class _Stream(OpenAIStreamedResponse):
    def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        return with_calls_apart(super().validate_chunks())


class Chat(OpenAIChatModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _Stream


class Ollama(Chat, OllamaModel):
    pass
