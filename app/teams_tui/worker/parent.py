"""The parent, as the child sees it."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from typing import Literal

import anyio

from teams_tui.worker import protocol


class Parent:
    def __init__(self, line: protocol.Line) -> None:
        self._line = line
        self._put, self._inbox = anyio.create_memory_object_stream[protocol.Message](inf)
        self._in_flight: anyio.CancelScope | None = None
        self.interrupted = False

    async def listen(self) -> None:
        """Returns when the parent has gone."""
        while message := await self._line.receive():
            if isinstance(message, protocol.Interrupt):
                self.interrupted = True
                if self._in_flight:
                    self._in_flight.cancel()
            else:
                self._put.send_nowait(message)

    async def next(self) -> protocol.Message:
        return await self._inbox.receive()

    async def tell(self, message: protocol.Message) -> None:
        with anyio.CancelScope(shield=True):
            await self._line.send(message)

    async def ask(self, question: protocol.Question) -> protocol.Answer:
        """An interrupt never parts a question from its answer; the parent cuts its own waits short."""
        with anyio.CancelScope(shield=True):
            await self._line.send(question)
            answer = await self.next()
        assert isinstance(answer, protocol.Answer)
        return answer

    async def next_input(self) -> str | None:
        self.interrupted = False
        return (await self.ask(protocol.NextInput())).text

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        with anyio.CancelScope() as self._in_flight:
            if self.interrupted:
                self._in_flight.cancel()
            yield

    async def approve(self, kind: Literal["command", "read"], subject: str, reason: str) -> str | None:
        return (await self.ask(protocol.Approve(kind=kind, subject=subject, reason=reason))).text

    async def may_write(self, path: str) -> str | None:
        return (await self.ask(protocol.MayWrite(path=path))).text
