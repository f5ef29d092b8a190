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
    cancelled: str | None = None
    """The job's id or a task's address, if the call has cancelled that and only waits for it to stop."""


class AwaitEnded(Event):
    call_id: str


class UserActed(Event):
    """Something that the leader should hear of with its next request. It does not wake it."""

    text: str


class NewsDelivered(Event):
    pass


class CompactionAsked(Event):
    """The leader's next turn is for writing its notes."""

    focus: str = ""


class ConversationEnded(Event):
    """The leader's conversation was cleared or compacted, so its next turn needs a new child."""

    is_cleared: bool = False


class CompactionFailed(Event):
    pass
