"""What happens to the leader."""

from teams_tui.schema.events.base import Event
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.plan import Access
from teams_tui.schema.roles import Role


class LeaderAppointed(ModelChoice, Event):
    """Also when its model changes. The conversation goes on."""

    role: Role
    access: Access = "read"
    roster: str
    """The agents and engines that it may use, as it is told of them."""


class LeaderHeld(Event):
    """Its turn failed, and what is in its mailbox now must not start another."""


class Watched(Event):
    """The leader is to hear, once, when this run or team ends."""

    job: str


class Unwatched(Event):
    job: str


class AwaitBegan(Event):
    """One of the leader's calls stays unanswered until its job ends, or changes after `after_seq`."""

    call_id: str
    tool: str
    job: str
    seconds: float
    after_seq: int | None = None


class AwaitEnded(Event):
    call_id: str
