"""What happens to the session as a whole."""

from typing import Literal

from teams_tui.schema.events.base import AgentEvent, Event
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.usage import Budget

SessionKind = Literal["run", "team", "leader"]
ApprovalKind = Literal["command", "read", "tool", "trust", "plan", "question"]
Grant = Literal["deny", "once", "session", "always"]


class SessionOpened(Event):
    id: str
    kind: SessionKind
    project: str
    cwd: str
    salt: str
    """Random, for hashes that must not reveal short texts."""
    format: int = 2
    """The stored format in which it began."""


class ProjectMoved(Event):
    """The project's folder has been renamed."""

    project: str


class Launched(Event):
    """A process took the session up, for the first time or again."""

    attended: bool
    """Whether someone can answer questions."""
    branch: str | None = None
    max_agents: int = 8
    allowed: tuple[str, ...] = ()
    """Command prefixes approved for this launch."""
    has_max_cost: bool = False
    """Whether it was given a limit in dollars, even the usual one."""
    answers: tuple[tuple[str, str], ...] = ()
    """Given in advance, each with its task's address."""


class Stopped(Event):
    """The process let the session go. Whatever was under way stays as it was, to be resumed."""

    reason: str


class Slept(Event):
    """The process was suspended, or the machine asleep, for this long. It counts on nobody's clock."""

    seconds: float


class BudgetSet(Event):
    budget: Budget


class ModelChosen(ModelChoice, Event):
    payer: str = ""


class Moved(Event):
    """All agents that ran on one model or engine go on with another."""

    old: ModelChoice
    new: ModelChoice
    payer: str
    cause: str = ""
    """The provider's words, if it was the `fallback` setting that moved them."""


class Noticed(Event):
    """Something the user should know."""

    text: str


class ApprovalAsked(AgentEvent):
    """Its record's sequence number identifies the request."""

    kind: ApprovalKind
    subject: str
    reason: str
    options: tuple[str, ...] = ()
    """The answers that a question offers."""
    call_id: str | None = None
    """Of the call that the answer is the result of."""

    @property
    def is_decision(self) -> bool:
        """Whether it is the run that asks, for a task that has no agent at work."""
        return self.kind == "question" and not self.call_id


class ApprovalAnswered(AgentEvent):
    approval: int
    grant: Grant
    prefix: str | None = None
    reason: str = ""
    """For a question, the answer. For a plan that is accepted, its text if the user has edited that."""
    is_question: bool = False


class ShellStarted(Event):
    """A command that the user typed after `!`."""

    command: str


class ShellEnded(Event):
    command: str
    exit_code: int | None
    output: str
