"""OpenAI's client, without its walk through every message and schema, which is a third of a request's cost.

The model library hands it those as plain JSON already, and what is in `extra_body` is sent as it is.
"""

from functools import cached_property
from typing import Any

from openai import AsyncOpenAI
from openai.resources.chat import AsyncChat, AsyncCompletions


class _Completions(AsyncCompletions):
    async def create(self, *, extra_body: Any = None, **fields: Any) -> Any:
        plain = {name: fields.pop(name) for name in ("messages", "tools") if isinstance(fields.get(name), list)}
        return await super().create(messages=[], extra_body=plain | (extra_body or {}), **fields)


class _Chat(AsyncChat):
    def __init__(self, client: AsyncOpenAI) -> None:
        super().__init__(client)
        self._plain_completions = _Completions(client)

    @cached_property
    def completions(self) -> AsyncCompletions:
        return self._plain_completions


class ChatClient(AsyncOpenAI):
    @cached_property
    def chat(self) -> AsyncChat:
        return _Chat(self)
