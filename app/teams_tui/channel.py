"""Typed messages over a byte stream. It serves both the built-in agents' children and attached clients.

A message is one line: the protocol's version, an id, a lane, the type's name, and its fields as JSON. A request has an
id above 0, its reply has the same id negated, and any other message has 0. Lanes tell apart those who share a stream.
"""

from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from typing import NamedTuple, TypeVar

import anyio
from anyio.abc import ByteStream
from anyio.streams.buffered import BufferedByteReceiveStream

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.errors import ERRORS, Error, NotRunning, PlanError, Problem, UserError
from teams_tui.schema.limits import MB

R = TypeVar("R", bound=FrozenModel)

LARGEST_MESSAGE = 256 * MB
# JSON never holds this byte. It cancels what came before it on its line, which a sender began and could not finish.
_FRESH_START = b"\0"
_GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead, OSError)


class Garbled(UserError):
    """What came cannot be read, and neither can what follows it."""


class Failure(FrozenModel):
    """The reply to a request that raised an error."""

    type: str
    message: str
    problems: tuple[Problem, ...] = ()

    @staticmethod
    def of(error: Error) -> "Failure":
        name = next(kind.__name__ for kind in type(error).__mro__ if ERRORS.get(kind.__name__) is kind)
        problems = error.problems if isinstance(error, PlanError) else []
        return Failure(type=name, message=str(error), problems=tuple(problems))

    def error(self) -> Error:
        kind = ERRORS[self.type]
        return kind(self.message, self.problems) if issubclass(kind, PlanError) else kind(self.message)


class MessageTypes:
    """One protocol. Raise its version with any change to its messages."""

    def __init__(self, version: int, types: Iterable[type[FrozenModel]]) -> None:
        self.version = version
        kinds: list[type[FrozenModel]] = [Failure, *types]
        self.by_name = {kind.__name__.encode(): kind for kind in kinds}

    def encode(self, message: FrozenModel, id: int = 0, *, lane: int = 0, fresh: bool = False) -> bytes:
        name, fields = type(message).__name__.encode(), message.model_dump_json().encode()
        return b"%b%d %d %d %b %b\n" % (_FRESH_START if fresh else b"", self.version, id, lane, name, fields)

    def decode(self, line: bytes) -> "Received":
        try:
            version, rest = line.rpartition(_FRESH_START)[2].split(b" ", 1)
            if int(version) != self.version:
                raise Garbled("The other process runs another release of teams-tui.")
            id, lane, name, fields = rest.split(b" ", 3)
            return Received(self.by_name[name].model_validate_json(fields), int(id), int(lane))
        except (KeyError, ValueError) as error:
            raise Garbled("The other process sent a message that cannot be read.") from error


class Received(NamedTuple):
    message: FrozenModel
    id: int
    lane: int


class _Waiter:
    def __init__(self) -> None:
        self.done = anyio.Event()
        self.reply: FrozenModel | None = None


class MessageChannel:
    def __init__(self, stream: ByteStream, types: MessageTypes) -> None:
        self._stream = stream
        self._lines = BufferedByteReceiveStream(stream)
        self._types = types
        self._sending = anyio.Lock(fast_acquire=True)
        self._is_torn = False
        self._has_ended = False
        self._ids = count(1)
        self._waiters: dict[int, _Waiter] = {}

    async def aclose(self) -> None:
        self._end()
        await anyio.aclose_forcefully(self._stream)

    async def send(self, message: FrozenModel, id: int = 0, *, lane: int = 0) -> None:
        """A message to a peer that has gone is dropped; `receive` is where that shows."""
        async with self._sending:
            line = self._types.encode(message, id, lane=lane, fresh=self._is_torn)
            if len(line) > LARGEST_MESSAGE:
                raise UserError(f"{len(line) // MB} MB is too much to send; the limit is {LARGEST_MESSAGE // MB} MB.")
            self._is_torn = True
            with suppress(*_GONE):
                await self._stream.send(line)
            self._is_torn = False

    async def request(self, message: FrozenModel, reply_type: type[R], *, lane: int = 0) -> R:
        """Some other task must be receiving meanwhile. An error on the other side is raised here, with its type."""
        id = next(self._ids)
        waiter = self._waiters[id] = _Waiter()
        try:
            if not self._has_ended:
                await self.send(message, id, lane=lane)
                await waiter.done.wait()
        finally:
            del self._waiters[id]
        if isinstance(waiter.reply, Failure):
            raise waiter.reply.error()
        if not isinstance(waiter.reply, reply_type):
            raise NotRunning("The session stopped before it answered.")
        return waiter.reply

    async def reply(self, id: int, answer: FrozenModel | Error) -> None:
        try:
            await self.send(Failure.of(answer) if isinstance(answer, Error) else answer, -id)
        except UserError as too_large:
            await self.send(Failure.of(too_large), -id)

    async def receive(self, limit: int = LARGEST_MESSAGE) -> Received | None:
        """The next message that is no reply, or None once the peer has gone. Raises Garbled."""
        try:
            while (received := self._types.decode(await self._lines.receive_until(b"\n", limit))).id < 0:
                if waiter := self._waiters.get(-received.id):
                    waiter.reply = received.message
                    waiter.done.set()
        except _GONE:
            self._end()
            return None
        except anyio.DelimiterNotFound:
            raise Garbled(f"The other process sent a message of more than {limit:,} bytes.") from None
        return received

    def _end(self) -> None:
        self._has_ended = True
        for waiter in self._waiters.values():
            waiter.done.set()
