"""The parent, as the child sees it."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

import anyio

from teams_tui.channel import MessageChannel, R
from teams_tui.schema.base import FrozenModel
from teams_tui.worker import protocol


class Parent:
    def __init__(self, channel: MessageChannel) -> None:
        self._channel = channel
        self._put, self._inbox = anyio.create_memory_object_stream[FrozenModel](inf)
        self._in_flight: anyio.CancelScope | None = None
        self.interrupted = False

    async def listen(self) -> None:
        """Returns when the parent has gone."""
        while received := await self._channel.receive():
            if isinstance(received.message, protocol.Interrupt):
                self.interrupted = True
                if self._in_flight:
                    self._in_flight.cancel()
            else:
                self._put.send_nowait(received.message)

    async def next(self) -> FrozenModel:
        return await self._inbox.receive()

    async def tell(self, message: FrozenModel) -> None:
        with anyio.CancelScope(shield=True):
            await self._channel.send(message)

    async def ask(self, request: FrozenModel, reply_type: type[R]) -> R:
        """Never while `interruptible`: the parent cuts its own waits short."""
        return await self._channel.request(request, reply_type)

    async def next_input(self) -> str | None:
        self.interrupted = False
        return (await self.ask(protocol.NextInput(), protocol.TextReply)).text

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        with anyio.CancelScope() as self._in_flight:
            if self.interrupted:
                self._in_flight.cancel()
            yield
