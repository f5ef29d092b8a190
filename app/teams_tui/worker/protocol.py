"""What the built-in child and its parent say to each other: one message a line, its type's name and then JSON."""

import socket
from typing import Any, ClassVar, Literal

import anyio

from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.base import FrozenModel
from teams_tui.schema.events.entries import Blob, Call, Responded
from teams_tui.schema.events.session import ApprovalKind
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.usage import Usage


class Message(FrozenModel):
    types: ClassVar[dict[bytes, type["Message"]]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        Message.types[cls.__name__.encode()] = cls


class Setup(Message):
    spec: AgentSpec
    history: tuple[tuple[str, dict[str, Any]], ...]
    """Entries, each as its type's name and its fields."""


class Go(Message):
    resuming: bool


class Interrupt(Message):
    pass


class Answer(Message):
    text: str | None = None
    reply: ToolReply | None = None


class Question(Message):
    """The child sends nothing more until it has the Answer."""


class NextInput(Question):
    pass


class CallCore(Question):
    call: Call


class BeginTool(Question):
    call: Call


class AfterTool(Question):
    reply: ToolReply


class Approve(Question):
    kind: ApprovalKind
    subject: str
    reason: str


class MayWrite(Question):
    path: str


class BackOff(Question):
    cause: str
    failures: int
    retry_after: float | None


class Compact(Question):
    summary: str
    usage: Usage


class Stream(Message):
    kind: Literal["text", "thinking", "reset"]
    text: str = ""


class Respond(Message):
    response: Responded
    blob: Blob | None
    usage: Usage
    error: str | None


class Running(Message):
    """What the request under way has cost so far. It counts if the child goes before it can say more."""

    usage: Usage


class Waste(Message):
    usage: Usage


class EndTool(Message):
    call: Call
    reply: ToolReply


class TurnOver(Message):
    error: str | None = None


class Exited(Message):
    """Written by the fork server. Negative for a signal."""

    code: int


class Started(Message):
    pid: int


class Line:
    """One end of the socket between a child and its parent."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self._socket = end
        self._received = bytearray()
        self._sending = anyio.Lock(fast_acquire=True)

    async def send(self, message: Message) -> None:
        """A message to a peer that has gone is dropped; `receive` is where that shows."""
        data = memoryview(b"%b %b\n" % (type(message).__name__.encode(), message.model_dump_json().encode()))
        async with self._sending:
            while data:
                try:
                    data = data[self._socket.send(data) :]
                except BlockingIOError:
                    await anyio.wait_writable(self._socket)
                except OSError:
                    return

    async def receive(self) -> Message | None:
        """None once the peer has gone."""
        searched = 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            await anyio.wait_readable(self._socket)
            try:
                data = self._socket.recv(1 << 16)
            except ConnectionError:
                return None
            if not data:
                return None
            self._received += data
        line = bytes(self._received[:end])
        del self._received[: end + 1]
        # A NUL, which JSON never holds, cancels what a dying child had half written.
        name, _, fields = line.rpartition(b"\0")[2].partition(b" ")
        return Message.types[name].model_validate_json(fields)

    def is_quiet(self) -> bool:
        """Whether the peer is still there and has said nothing new."""
        try:
            self._socket.recv(1, socket.MSG_PEEK)
        except BlockingIOError:
            return not self._received
        except ConnectionError:
            pass
        return False
