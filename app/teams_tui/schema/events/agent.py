"""What happens to any agent, be it a task, a member or the leader."""

from typing import Literal

from teams_tui.schema.events.base import AgentEvent
from teams_tui.schema.usage import Usage

WaitsOn = Literal["approval", "slot", "budget", "quota", "provider", "editor", "team"]


class TurnStarted(AgentEvent):
    pass


class ChildStarted(AgentEvent):
    pid: int


class TurnConcluded(AgentEvent):
    """The agent has no more to do in this turn. Its slot is held until the turn has ended."""

    text: str = ""
    error: str | None = None


class TurnAborted(AgentEvent):
    """The agent must be stopped where it is."""

    error: str
    cancelled: bool = False


class TurnEnded(AgentEvent):
    pass


class Interrupted(AgentEvent):
    """The request or command in flight is dropped so that the agent reads its mail now."""


class Spent(AgentEvent):
    """A model request was answered. With no `requests`, it corrects what an outside program was counted for."""

    usage: Usage


class Wasted(AgentEvent):
    """A reply broke off or was interrupted. Its usage is mostly an estimate."""

    usage: Usage


class Estimated(AgentEvent):
    """What the request in flight has cost so far, which counts if we are killed. None: it failed, at no cost."""

    usage: Usage | None


class CallTaken(AgentEvent):
    call_id: str


class ContextReset(AgentEvent):
    """The conversation was compacted."""


class ContextMeasured(AgentEvent):
    """How many tokens its conversation holds, and how many its model can take, if that is known."""

    tokens: int
    window: int | None = None


class EffortAdjusted(AgentEvent):
    """Its model does not have the effort that was asked for, and uses this one, or none."""

    level: str | None


class WaitBegan(AgentEvent):
    on: WaitsOn
    detail: str
    until: float | None = None


class WaitEnded(AgentEvent):
    pass


class NoteSent(AgentEvent):
    """A message for a task or the leader. Its record's sequence number identifies it."""

    sender: Literal["user", "leader", "runtime"]
    text: str
    attached: str = ""
    """The files that it names, for the model alone."""


class NotesDelivered(AgentEvent):
    pass


class NotesBounced(AgentEvent):
    reason: str
