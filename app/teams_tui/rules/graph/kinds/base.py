"""What a kind of task must say: how it starts, how it ends, and what it hands on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from teams_tui.rules.graph.state import Edge, Task
from teams_tui.rules.state import Ending, State
from teams_tui.schema.plan import TaskPlan

if TYPE_CHECKING:
    from teams_tui.schema.events.graph import AttemptMode, CommandRan, Purpose


@dataclass(frozen=True)
class AgentStep:
    """The task's agent works until it says that it is done."""


class CommandStep(NamedTuple):
    purpose: Purpose
    command: str


class TrialStep(NamedTuple):
    """A command on the merged work of some tasks, in a worktree that is then thrown away."""

    command: str
    tasks: tuple[Task, ...]


@dataclass(frozen=True)
class EditStep:
    """The user edits the task's files."""


class EndStep(NamedTuple):
    """It completes without its agent."""

    result: str


class SendBack(NamedTuple):
    """The agent must go on, or begin."""

    note: str | None = None


Step = AgentStep | CommandStep | TrialStep | EditStep | EndStep


class TaskKind(ABC):
    """A kind holds no state and emits no event. The rules ask it, and record what it says."""

    name: ClassVar[str]
    field: ClassVar[str | None] = None
    """The field of a task's plan that asks for this kind. None for a kind that only we add to plans."""
    field_in_words: ClassVar[str] = ""
    has_agent: ClassVar[bool] = False
    is_derived: ClassVar[bool] = False
    needs_files: ClassVar[bool] = True
    """Whether it gets a worktree, in a run that uses them."""

    def matches(self, plan: TaskPlan) -> bool:
        return bool(self.field and getattr(plan, self.field))

    def uses_agent(self, plan: TaskPlan) -> bool:
        return self.has_agent

    def label(self, plan: TaskPlan) -> str:
        return plan.id

    def edges(self, task: Task) -> list[Edge]:
        """What it waits for. A derived task is asked again whenever the graph grows."""
        return [Edge(task.job.tasks[id], task) for id in task.plan.depends_on]

    def is_wanted(self, task: Task) -> bool:
        """For a derived task whose edges are met: whether it runs at all."""
        return True

    def is_skipped(self, task: Task) -> bool:
        """Whether, now that it could start, it has nothing to do."""
        return False

    def mode(self, task: Task) -> AttemptMode:
        """Of the attempt that is about to start."""
        return task.next_mode

    def checks(self, task: Task) -> list[str]:
        """The commands that must pass for it to count as verified."""
        return []

    @abstractmethod
    def next_step(self, task: Task) -> Step | None:
        """What its attempt has yet to do. After a stop the same step is asked for again."""

    def assignment(self, task: Task, state: State) -> str:
        """Its agent's first prompt."""
        raise NotImplementedError

    def after_command(self, task: Task, ran: CommandRan) -> Ending | SendBack | None:
        """What a command step's end means. None: go on to the next step."""
        raise NotImplementedError

    def finding(self, task: Task) -> str:
        """After a command: what its failed check has now been traced to, if anything."""
        return ""

    def objection(self, result: str) -> str | None:
        """Why an attempt that ended well with this result has failed after all."""
        return None

    def new_tasks(self, task: Task) -> list[TaskPlan]:
        """The tasks to add to the graph as it completes."""
        return []
