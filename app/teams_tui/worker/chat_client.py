"""OpenAI's client, without its walks through every message and schema, which are a third of a request's cost.

The model library hands it plain JSON already, so that is sent as it is, by the client's method for custom requests.
"""

from functools import cached_property
from typing import Any, NamedTuple

from openai import AsyncOpenAI, AsyncStream, NotGiven, Omit
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from pydantic_core import to_json


class _Completions(NamedTuple):
    client: AsyncOpenAI

    async def create(self, *, extra_headers: Any, extra_body: Any, timeout: Any, **fields: Any) -> Any:
        body = {name: value for name, value in fields.items() if not isinstance(value, Omit | NotGiven)}
        return await self.client.post(
            "/chat/completions",
            content=to_json(body | (extra_body or {})),
            options={"headers": extra_headers, "timeout": timeout},
            cast_to=ChatCompletion,
            stream=bool(body.get("stream")),
            stream_cls=AsyncStream[ChatCompletionChunk],
        )


class _Chat(NamedTuple):
    completions: _Completions


class ChatClient(AsyncOpenAI):
    @cached_property
    def chat(self) -> Any:
        return _Chat(_Completions(self))
