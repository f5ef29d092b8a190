"""What the core asks of an engine, and what it offers in return."""

from contextlib import AbstractAsyncContextManager
from typing import Literal, NamedTuple, Protocol

from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.events.entries import Blob, Call, Entry, Responded
from teams_tui.schema.events.session import ApprovalKind
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.usage import Usage


class Abilities(NamedTuple):
    steers: bool
    """Mail reaches it in the middle of a turn."""
    ends_turn: bool
    """It stops at once after a tool that ends the turn."""
    usage_per_request: bool
    resumes: bool
    """It can go on with a conversation in a new process."""
    announces_tools: bool = False
    """It awaits `begin_tool` and `may_write` before it acts, so its changes can be told from the user's."""

    def lacks(self) -> list[str]:
        """What the user cannot count on, in words."""
        gaps = (
            (self.steers, "messages wait for the end of its reply"),
            (self.ends_turn, "it may make a request after its turn has ended"),
            (self.usage_per_request, "the budget is checked only between prompts"),
            (self.resumes, "after a stop it starts afresh"),
        )
        return [words for able, words in gaps if not able]


class EngineHost(Protocol):
    """The core, as one agent's engine sees it."""

    def conversation(self) -> list[Entry]:
        """What the journal holds of the present conversation."""

    def started(self, pid: int) -> None: ...

    async def next_input(self) -> str | None:
        """Wait until a request may be made, and return the new input, if any, now marked as read. None: turn over."""

    @property
    def has_unread(self) -> bool:
        """Whether it has something to read before its turn can end."""

    def keep(self, blob: Blob) -> None:
        """Journal what a new process needs to go on, apart from any response."""

    def stream(self, kind: Literal["text", "thinking", "reset"], text: str) -> None: ...

    def respond(
        self,
        response: Responded,
        *,
        blob: Blob | None = None,
        usage: Usage | None = None,
        final: bool = False,
        error: str | None = None,
    ) -> None: ...

    def notice(self, text: str) -> None:
        """Tell the user something that must outlast the turn, however that ends."""

    def estimate(self, usage: Usage | None) -> None:
        """What the request in flight has cost so far. None once it has failed at no cost."""

    def waste(self, usage: Usage) -> None:
        """Count a reply that never came to its end."""

    async def call(self, call: Call) -> ToolReply:
        """Have the core carry out and record one of the brief's core tools."""

    async def begin_tool(self, call: Call) -> None: ...

    def end_tool(self, call: Call, reply: ToolReply) -> None: ...

    async def after_tool(self, reply: ToolReply) -> ToolReply:
        """Before `end_tool`, once a tool of ours has run. Adds to its reply what the model must know of its effects."""

    async def approve(self, kind: ApprovalKind, subject: str, reason: str) -> str | None:
        """None if allowed, else why not."""

    async def may_write(self, path: str, *more: str) -> str | None:
        """Before one write to these absolute paths. None if no teammate has claimed any, else who has."""

    def back_off(self, cause: str, failures: int, retry_after: float | None) -> bool:
        """Report a provider's trouble, which the next `attend` waits out. False: give up."""

    def compact(self, summary: str, usage: Usage) -> str:
        """Returns the text that stands for the conversation from now on."""


class Child(Protocol):
    @property
    def alive(self) -> bool:
        """Between turns: whether it can take another."""

    async def turn(self, *, resuming: bool) -> None:
        """Work until `attend` says that the turn is over. A failure is a UserError with its real cause.

        With `resuming`, the turn was begun by an earlier process.
        """

    async def interrupt(self) -> None:
        """Drop the request or command in flight, and attend."""


class Engine(Protocol):
    @property
    def abilities(self) -> Abilities: ...

    def open(self, spec: AgentSpec, host: EngineHost) -> AbstractAsyncContextManager[Child]:
        """Leaving the context, in any way, ends the child. The core then ends the rest of its tree."""
