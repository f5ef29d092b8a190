"""The state of a run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from teams_tui.rules.state import NO_USAGE, Agent, Job
from teams_tui.schema.plan import ResolvedRun, TaskPlan
from teams_tui.schema.usage import Usage

if TYPE_CHECKING:
    from teams_tui.schema.events.graph import CommandRan, Outcome, Reported, RunHalted

Status: TypeAlias = 'Literal["pending", "running", "interrupted"] | Outcome'


@dataclass(eq=False)
class Attempt:
    started: float
    usage_before: Usage = NO_USAGE
    ended: float | None = None
    has_assignment: bool = False
    reports: list[Reported] = field(default_factory=list)
    commands: list[CommandRan] = field(default_factory=list)
    verified: bool = False
    outcome: Outcome | None = None
    result: str | None = None
    error: str | None = None


class Edge(NamedTuple):
    source: Task
    target: Task
    met_when: Literal["completed", "ended"] = "completed"
    carries_files: bool = True
    """Whether the target's worktree starts from the source's changes."""

    @property
    def is_met(self) -> bool:
        return self.source.outcome == "completed" or (self.met_when == "ended" and self.source.outcome is not None)


@dataclass(eq=False, kw_only=True)
class Task(Agent):
    """A node of a run's graph. What it does is up to its kind, in `kinds/`."""

    job: Run
    plan: TaskPlan
    kind: str
    is_derived: bool = False
    """It only digests other tasks: it has no say in the run's outcome, and starts over when one of them does."""
    incoming: list[Edge] = field(default_factory=list, repr=False)
    outgoing: list[Edge] = field(default_factory=list, repr=False)
    rank: tuple[int, int] = (0, 0)
    """Lower starts first: the longest remaining chain, then the plan's order."""
    unmet: int = 0
    """How many of the incoming edges are not met."""
    is_stale: bool = False
    """It is derived, and its attempt under way began before one of its sources started over."""
    outcome: Outcome | None = None
    result: str | None = None
    error: str | None = None
    attempts: list[Attempt] = field(default_factory=list)

    @cached_property
    def territory(self) -> tuple[str, ...]:
        """The absolute paths that no other writer may share with it, each ending in a slash."""
        if self.plan.access == "read" or self.job.worktree:
            return ()
        cwd = self.job.cwd.rstrip("/")
        return tuple(f"{cwd}/" if path == "." else f"{cwd}/{path}/" for path in self.plan.paths)

    @property
    def label(self) -> str:
        return self.name

    @property
    def has_agent(self) -> bool:
        return self.profile.role is not None

    @property
    def needs(self) -> list[Task]:
        """The tasks that must complete before it starts."""
        return [edge.source for edge in self.incoming if edge.met_when == "completed"]

    @property
    def feeds(self) -> list[Task]:
        """The tasks that need it."""
        return [edge.target for edge in self.outgoing if edge.met_when == "completed"]

    @property
    def sources(self) -> list[Task]:
        """The tasks whose results it is handed."""
        return [edge.source for edge in self.incoming]

    @property
    def file_sources(self) -> list[Task]:
        return [edge.source for edge in self.incoming if edge.carries_files]

    @property
    def file_targets(self) -> list[Task]:
        return [edge.target for edge in self.outgoing if edge.carries_files]

    @property
    def verified(self) -> bool:
        return self.outcome == "completed" and self.attempts[-1].verified

    @property
    def data(self) -> object:
        """The JSON output of its last report."""
        reports = self.attempts[-1].reports if self.attempts else []
        return reports[-1].data if reports else None

    def status(self, live: bool) -> Status:
        if self.working:
            return "running" if live else "interrupted"
        return self.outcome or "pending"


@dataclass(eq=False, kw_only=True)
class Run(Job):
    resolved: ResolvedRun
    tasks: dict[str, Task] = field(default_factory=dict, repr=False)
    """In the plan's order, without the derived ones."""
    derived: list[Task] = field(default_factory=list, repr=False)
    ready: list[Task] = field(default_factory=list, repr=False)
    """By rank."""
    open: int = 0
    """How many of `tasks` have not ended."""
    halt: RunHalted | None = None
    outcome: Outcome | None = None

    @property
    def unsuccessful(self) -> list[Task]:
        return [task for task in self.tasks.values() if task.outcome in ("failed", "cancelled")]

    @property
    def all_tasks(self) -> list[Task]:
        return [*self.tasks.values(), *self.derived]

    def task(self, id: str) -> Task | None:
        return self.tasks.get(id) or next((task for task in self.derived if task.id == id), None)

    def status(self, live: bool) -> Status:
        return self.outcome or ("running" if live else "interrupted")


def descendants(tasks: list[Task]) -> list[Task]:
    """Everything that needs `tasks`, each after its own dependencies."""
    return sorted(_reach(tasks, lambda task: task.feeds), key=lambda task: task.rank)


def ancestors(task: Task) -> set[Task]:
    return _reach([task], lambda task: task.sources)


def built_on(task: Task) -> set[Task]:
    """The tasks whose changes its worktree starts from, however far upstream."""
    return _reach([task], lambda task: task.file_sources)


def _reach(tasks: list[Task], neighbours: Callable[[Task], list[Task]]) -> set[Task]:
    found: set[Task] = set()
    stack = list(tasks)
    while stack:
        new = [other for other in neighbours(stack.pop()) if other not in found]
        found.update(new)
        stack += new
    return found
