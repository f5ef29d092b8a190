"""What the core asks of an engine, and what it offers in return."""

from contextlib import AbstractAsyncContextManager
from typing import Literal, NamedTuple, Protocol

from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.events.base import Row
from teams_tui.schema.events.entries import Blob, Call, Entry, Responded
from teams_tui.schema.events.session import ApprovalKind
from teams_tui.schema.images import Image
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.usage import Usage
from teams_tui.tools.runner import OwnToolUse


class Abilities(NamedTuple):
    steers: bool
    """Mail reaches it in the middle of a turn."""
    ends_turn: bool
    """It stops at once after a tool that ends the turn."""
    usage_per_request: bool
    resumes: bool
    """It can go on with a conversation in a new process."""
    runs_own_tools: bool = False
    """It changes files without asking, so all that changes during its turn counts as its doing."""

    def lacks(self) -> list[str]:
        """What the user cannot count on, in words."""
        gaps = (
            (self.steers, "messages wait for the end of its reply"),
            (self.ends_turn, "it may make a request after its turn has ended"),
            (self.usage_per_request, "the budget binds only a cost that it reports"),
            (self.resumes, "after a stop it starts afresh"),
        )
        return [words for able, words in gaps if not able]


class EngineHost(Protocol):
    """The core, as one agent's engine sees it."""

    def conversation(self) -> list[Entry]:
        """What the journal holds of the present conversation."""

    def stored_conversation(self) -> list[Row]:
        """The same as it is stored, for another process."""

    def images_in(self, text: str) -> list[Image]:
        """Those that go with a prompt or a tool's result."""

    def started(self, pid: int) -> None: ...

    async def next_input(self) -> str | None:
        """Wait until a request may be made, and return the new input, if any, now marked as read. None: turn over."""

    @property
    def has_unread(self) -> bool:
        """Whether it has something to read before its turn can end."""

    @property
    def is_at_limit(self) -> bool:
        """Whether the session's budget or the turn's requests are used up. `next_input` then waits or ends the turn."""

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
        context: tuple[int, int | None] | None = None,
    ) -> None:
        """`context` is what `measure` takes."""

    def measure(self, tokens: int, window: int | None) -> None:
        """How many tokens the conversation holds, and how many the model can take."""

    def notice(self, text: str) -> None:
        """Tell the user something that must outlast the turn, however that ends."""

    def set_effort(self, level: str | None) -> None:
        """What has become of the effort that was asked for. None: the model has no such setting."""

    def estimate(self, usage: Usage | None) -> None:
        """What the request in flight has cost so far. None once it has failed at no cost."""

    def spend(self, usage: Usage) -> None:
        """Count a request whose usage comes apart from its response."""

    def waste(self, usage: Usage) -> None:
        """Count a reply that never came to its end."""

    async def call(self, call: Call) -> ToolReply:
        """Have the core carry out and record a call of any tool."""

    def stop_call(self) -> None:
        """Interrupt the workspace's tool that is running, and run no other until the next input."""

    def record_call(self, call: Call) -> None:
        """For a call that the core does not carry out."""

    def record_result(self, call: Call, reply: ToolReply) -> None: ...

    async def permit(self, use: OwnToolUse) -> None:
        """Raises UserError unless an outside program may make this call itself."""

    async def approve(self, kind: ApprovalKind, subject: str, reason: str) -> str | None:
        """None if allowed, else why not."""

    def back_off(self, cause: str, failures: int, retry_after: float | None) -> bool:
        """Report a provider's trouble, which the next `next_input` waits out. False: give up."""

    def compact(self, summary: str, usage: Usage) -> str:
        """Returns the text that stands for the conversation from now on."""


class Child(Protocol):
    @property
    def alive(self) -> bool:
        """Between turns: whether it can take another."""

    async def turn(self, *, resuming: bool) -> None:
        """Work until `next_input` says that the turn is over. A failure is a UserError with its real cause.

        With `resuming`, the turn was begun by an earlier process.
        """

    async def interrupt(self) -> None:
        """Drop the request in flight, and ask for the next input."""


class Engine(Protocol):
    @property
    def abilities(self) -> Abilities: ...

    def open(self, spec: AgentSpec, host: EngineHost) -> AbstractAsyncContextManager[Child]:
        """Leaving the context, in any way, ends the child. The core then ends the rest of its tree."""
