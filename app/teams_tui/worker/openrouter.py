"""OpenRouter, whose streams are mended as those of other chat servers are."""

from collections.abc import AsyncIterator

from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models.openai import OpenAIStreamedResponse
from pydantic_ai.models.openrouter import OpenRouterModel, OpenRouterStreamedResponse

from teams_tui.worker.chat_streams import with_calls_apart


class _Stream(OpenRouterStreamedResponse):
    def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        return with_calls_apart(super().validate_chunks())  # type: ignore[no-untyped-call]


class OpenRouter(OpenRouterModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _Stream
