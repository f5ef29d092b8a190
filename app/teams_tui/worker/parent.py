"""The parent, as one agent in a child sees it."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

import anyio

from teams_tui.channel import MessageChannel, R
from teams_tui.schema.base import FrozenModel
from teams_tui.worker import protocol


class Parent:
    def __init__(self, channel: MessageChannel, lane: int) -> None:
        self._channel = channel
        self._lane = lane
        self._put, self.turns = anyio.create_memory_object_stream[protocol.Go](inf)
        self._in_flight: anyio.CancelScope | None = None
        self._first_input: protocol.TextReply | None = None
        self.interrupted = False
        self.scope = anyio.CancelScope()
        """Of all that the agent does."""

    def hear(self, message: FrozenModel) -> None:
        if isinstance(message, protocol.Go):
            self.interrupted, self._first_input = message.is_interrupted, message.first_input
            self._put.send_nowait(message)
        elif isinstance(message, protocol.Interrupt):
            self.interrupted = True
            if self._in_flight:
                self._in_flight.cancel()

    def drop(self) -> None:
        self.scope.cancel()
        self._put.close()

    async def tell(self, message: FrozenModel) -> None:
        with anyio.CancelScope(shield=True):
            await self._channel.send(message, lane=self._lane)

    async def ask(self, request: FrozenModel, reply_type: type[R]) -> R:
        """Never while `interruptible`: the parent cuts its own waits short."""
        return await self._channel.request(request, reply_type, lane=self._lane)

    async def next_input(self) -> str | None:
        if given := self._first_input:
            self._first_input = None
            return given.text
        self.interrupted = False
        return (await self.ask(protocol.NextInput(), protocol.TextReply)).text

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        with anyio.CancelScope() as self._in_flight:
            if self.interrupted:
                self._in_flight.cancel()
            yield
