"""What a kind of task must say: how it starts, how it ends, and what it hands on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from teams_tui.rules.graph.moves import Move
from teams_tui.rules.graph.state import Attempt, Check, Edge, Task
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
    of: str = ""
    """As in a Check."""


class TrialStep(NamedTuple):
    """A command on the merged work of some tasks, in a worktree that is then thrown away."""

    check: Check
    tasks: tuple[Task, ...]


class CrossStep(NamedTuple):
    """A rival's tests on another's code, or on the unchanged code, in a worktree that is then thrown away."""

    tests: Task
    code: Task | None


class DiffStep(NamedTuple):
    """Read what its subjects have changed, maybe only since an attempt ended."""

    since: Attempt | None = None


@dataclass(frozen=True)
class TeamStep:
    """The task's team works until its round ends."""


@dataclass(frozen=True)
class EditStep:
    """The user edits the task's files."""


class EndStep(NamedTuple):
    """It completes without its agent."""

    result: str


class SendBack(NamedTuple):
    """The agent must go on, or begin."""

    note: str | None = None


Step = AgentStep | TeamStep | CommandStep | TrialStep | CrossStep | DiffStep | EditStep | EndStep


class TaskKind:
    """A kind holds no state and emits no event. The rules ask it, and record what it says."""

    name: ClassVar[str]
    field: ClassVar[str | None] = None
    """The field of a task's plan that asks for this kind. None for a kind that only we add to plans."""
    has_agent: ClassVar[bool] = False
    is_derived: ClassVar[bool] = False
    takes_turns: ClassVar[bool] = True
    """If so it has steps, which a driver carries out. If not it has only moves."""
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
        needs = [Edge(task.job.tasks[id], task) for id in task.plan.depends_on]
        return needs + [Edge(task.job.tasks[id], task, met_when="ended") for id in task.plan.after]

    def is_wanted(self, task: Task) -> bool:
        """For a derived task whose edges are met: whether it runs at all."""
        return True

    def is_skipped(self, task: Task) -> bool:
        """Whether, now that it could start, it has nothing to do."""
        return False

    def mode(self, task: Task) -> AttemptMode:
        """Of the attempt that is about to start."""
        return task.next_mode

    def checks(self, task: Task) -> list[Check]:
        """The commands that must pass for it to count as verified."""
        return []

    def next_step(self, task: Task) -> Step | None:
        """What its attempt has yet to do. After a stop the same step is asked for again."""
        raise NotImplementedError

    def next_move(self, task: Task, state: State) -> Move:
        """While it is held, and waits for neither a part nor the user. A UserError fails it."""
        raise NotImplementedError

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
