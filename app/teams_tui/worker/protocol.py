"""What a child and its parent say to each other. Each of its agents has a lane."""

from typing import Literal

from teams_tui.channel import MessageTypes
from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.base import FrozenModel
from teams_tui.schema.endpoint import ModelEndpoint
from teams_tui.schema.events.base import Row
from teams_tui.schema.events.entries import Blob, Call, Responded
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.usage import Usage


class Setup(FrozenModel):
    """Opens a lane."""

    spec: AgentSpec
    history: tuple[Row, ...]


class TextReply(FrozenModel):
    text: str | None = None


class Search(FrozenModel):
    """Opens a lane for one search of the web, on which Searched comes back."""

    endpoint: ModelEndpoint
    stall_seconds: float
    query: str


class Searched(FrozenModel):
    text: str
    usage: Usage | None = None
    """None if it failed, and the text says why."""


class Go(FrozenModel):
    resuming: bool
    is_interrupted: bool
    first_input: TextReply | None = None
    """The answer to its first NextInput, given unasked."""


class Interrupt(FrozenModel):
    pass


class Drop(FrozenModel):
    """A request that ends a lane, whose reply is Dropped."""


class Dropped(FrozenModel):
    pass


class NextInput(FrozenModel):
    """A request. Without a text in the answer, the turn is over."""


class CallTool(FrozenModel):
    """A request, whose reply is a ToolReply."""

    call: Call


class RetryRequest(FrozenModel):
    """A request, whose reply is a RetryDecision."""

    cause: str
    failures: int
    retry_after: float | None


class RetryDecision(FrozenModel):
    try_again: bool


class Compact(FrozenModel):
    """A request. The answer stands for the conversation from now on."""

    summary: str
    usage: Usage


class Stream(FrozenModel):
    kind: Literal["text", "thinking", "reset"]
    text: str = ""


class Respond(FrozenModel):
    response: Responded
    blob: Blob | None
    usage: Usage
    error: str | None
    window: int | None


class Running(FrozenModel):
    """What the request under way has cost so far. It counts if the child goes before it can say more."""

    usage: Usage


class Waste(FrozenModel):
    usage: Usage


class NotRun(FrozenModel):
    """The result of a call that the child did not pass on."""

    call: Call
    reply: ToolReply


class NoEffort(FrozenModel):
    """The model cannot be given one."""


class Notice(FrozenModel):
    """For the user."""

    text: str


class TurnOver(FrozenModel):
    error: str | None = None
    traceback: str | None = None
    """For the log, if the error is a fault of ours."""
    outage: Literal["down", "quota"] | None = None
    until: float | None = None


class Ready(FrozenModel):
    """The child has loaded, and reads its messages from now on."""


_FROM_THE_PARENT = (Setup, Search, Go, Interrupt, Drop, TextReply, RetryDecision, ToolReply)
_FROM_THE_CHILD = (
    NextInput,
    CallTool,
    RetryRequest,
    Compact,
    Stream,
    Respond,
    Running,
    Waste,
    NotRun,
    Notice,
    NoEffort,
    Searched,
    TurnOver,
    Dropped,
    Ready,
)
MESSAGES = MessageTypes(2, [*_FROM_THE_PARENT, *_FROM_THE_CHILD])
