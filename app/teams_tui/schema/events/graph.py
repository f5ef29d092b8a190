"""What happens in a run."""

from typing import Literal

from pydantic import Field, JsonValue

from teams_tui.schema.events.base import AgentEvent, Event
from teams_tui.schema.plan import ResolvedRun, TaskPlan

Outcome = Literal["completed", "failed", "cancelled", "skipped"]
Purpose = Literal["run", "verify", "bisect"]
AttemptMode = Literal["fresh", "follow_up", "recheck", "by_hand"]
"""How an attempt begins: in a new conversation, in the last one, with its checks, or with the user's own edits."""
ReportStatus = Literal["in_progress", "completed", "failed"]


class RunStarted(Event):
    run: str
    resolved: ResolvedRun


class TasksAdded(Event):
    """The run's graph has grown."""

    run: str
    tasks: tuple[TaskPlan, ...]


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


class SentBack(AgentEvent):
    """The task had said that it was done, and must go on."""


class TaskEnded(AgentEvent):
    outcome: Outcome
    result: str | None = None
    error: str | None = None
    stands: bool = False
    """A follow-up broke off before it changed anything, so this repeats how the attempt before it ended."""
