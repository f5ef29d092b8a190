"""What happens in a run."""

from typing import Literal

from pydantic import JsonValue

from teams_tui.schema.events.base import AgentEvent, Event
from teams_tui.schema.plan import ResolvedRun, TaskPlan

Outcome = Literal["completed", "failed", "cancelled"]
Purpose = Literal["run", "verify"]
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


class AttemptStarted(AgentEvent):
    pass


class TaskAssigned(AgentEvent):
    """The attempt was given its prompt."""


class Reported(AgentEvent):
    subject: str
    body: str
    status: ReportStatus
    data: JsonValue = None


class CommandRan(AgentEvent):
    """A task's `run` or `verify` command ended."""

    purpose: Purpose
    exit_code: int | None
    output: str


class SentBack(AgentEvent):
    """The task had said that it was done, and must go on."""


class TaskEnded(AgentEvent):
    outcome: Outcome
    result: str | None = None
    error: str | None = None
