"""What happens in a run."""

from typing import Literal

from pydantic import Field, JsonValue

from teams_tui.schema.events.base import AgentEvent, Event
from teams_tui.schema.plan import ResolvedRun, TaskPlan
from teams_tui.schema.roles import Role

Outcome = Literal["completed", "failed", "cancelled", "skipped"]
Purpose = Literal["run", "verify", "bisect", "cross"]
Part = Literal["item", "rival", "review", "tests", "judge"]
AttemptMode = Literal["fresh", "follow_up", "revision", "recheck", "by_hand"]
"""How an attempt begins: in a new conversation; in the last one, with a message or a review's findings; with its
checks; or with the user's own edits."""
ReportStatus = Literal["in_progress", "completed", "failed"]


class RunStarted(Event):
    run: str
    resolved: ResolvedRun


class RunAmended(Event):
    """Tasks were added to its plan, or pending ones changed."""

    run: str
    tasks: tuple[TaskPlan, ...]
    roles: dict[str, Role]
    integration: TaskPlan | None


class TaskDecided(AgentEvent):
    """Its `when` holds."""

    fields: dict[str, JsonValue]
    """Those of its plan that had expressions, filled in."""


class PartsAdded(AgentEvent):
    """Tasks that work for this one. The id of each is this one's, a dot, and its name."""

    part: Part
    names: tuple[str, ...]
    items: tuple[JsonValue, ...] = ()


class Submitted(AgentEvent):
    """Its attempt has ended well, and the task stays open for a review."""

    result: str


class Returned(AgentEvent):
    """Its review has sent it back."""


class WinnerChosen(AgentEvent):
    winner: str
    by_user: bool = False


class DiffsRead(AgentEvent):
    """For the prompt of a reviewer or a judge."""

    text: str


class OutputRefused(AgentEvent):
    """Its `data` did not match its `output`."""

    problem: str


class RunHalted(Event):
    """The whole run was cancelled, or ran out of time."""

    run: str
    outcome: Literal["cancelled", "failed"]
    reason: str


class RunEnded(Event):
    run: str
    outcome: Outcome


class TasksReset(Event):
    run: str
    tasks: tuple[str, ...]
    modes: dict[str, AttemptMode] = Field(default_factory=dict)
    """For those of `tasks` whose next attempt is not of the mode that their last one left."""


class AttemptStarted(AgentEvent):
    mode: AttemptMode = "fresh"


class EditedByHand(AgentEvent):
    """The user has left the task's worktree."""


class FaultTraced(AgentEvent):
    """Which task makes a check of the merged work fail."""

    text: str


class TaskAssigned(AgentEvent):
    """The attempt was given its prompt."""


class Reported(AgentEvent):
    subject: str
    body: str
    status: ReportStatus
    data: JsonValue = None


class CommandRan(AgentEvent):
    """A command of a task's attempt ended. A `bisect` without an exit code could not be tried."""

    purpose: Purpose
    exit_code: int | None
    output: str
    command: str = ""
    tree: str = ""
    """What one of several checks left the files as."""
    of: str = ""
    """For a check, whose variables it was given; for a rival's tests, whose code they ran against."""
    stdout: str | None = None
    """If that was kept apart from `output`."""


class SentBack(AgentEvent):
    """The task had said that it was done, and must go on."""


class TaskEnded(AgentEvent):
    outcome: Outcome
    result: str | None = None
    error: str | None = None
    stands: bool = False
    """A follow-up broke off before it changed anything, so this repeats how the attempt before it ended."""
    dropped: bool = False
