"""The state of a run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from teams_tui.rules.state import NO_USAGE, Agent, Changes, Job
from teams_tui.schema.plan import INTEGRATION, ResolvedRun, TaskPlan
from teams_tui.schema.usage import Usage

if TYPE_CHECKING:
    from teams_tui.schema.events.graph import AttemptMode, CommandRan, Outcome, Reported, RunHalted

Status: TypeAlias = 'Literal["pending", "running", "interrupted"] | Outcome'


@dataclass(eq=False)
class Attempt:
    started: float
    seq: int = 0
    mode: AttemptMode = "fresh"
    usage_before: Usage = NO_USAGE
    ended: float | None = None
    has_assignment: bool = False
    reports: list[Reported] = field(default_factory=list)
    commands: list[CommandRan] = field(default_factory=list)
    is_edited: bool = False
    """The user is done with its files."""
    passed: list[tuple[str, str]] = field(default_factory=list)
    """The checks that have passed since its agent last worked, each with the tree that it left if it has several."""
    failure: CommandRan | None = None
    """The check that has failed since then."""
    finding: str = ""
    """Which task that was traced to."""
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
    """We add it to work on what the other tasks leave, and it starts over when one of them does."""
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
    next_mode: AttemptMode = "fresh"
    has_conversation: bool = False
    is_outdated: bool = False
    """A task that it builds on has gone back to work since its attempt began."""
    changes: Changes | None = field(default=None, repr=False)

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
        """Of those that it does not need, only the completed ones bring files."""
        edges = (edge for edge in self.incoming if edge.carries_files)
        return [edge.source for edge in edges if edge.met_when == "completed" or edge.source.outcome == "completed"]

    @property
    def file_targets(self) -> list[Task]:
        return [edge.target for edge in self.outgoing if edge.carries_files]

    @property
    def verified(self) -> bool:
        return self.outcome == "completed" and self.attempts[-1].verified

    @property
    def has_changes(self) -> bool:
        return bool(self.changes and self.changes.files)

    @property
    def in_conversation(self) -> list[Attempt]:
        """The last fresh attempt, and those that went on from it."""
        starts = [index for index, attempt in enumerate(self.attempts) if attempt.mode == "fresh"]
        return self.attempts[max(starts, default=0) :]

    @property
    def data(self) -> object:
        """The JSON output of its last report. A follow-up that gives none leaves it."""
        given = (attempt.reports[-1].data for attempt in reversed(self.in_conversation) if attempt.reports)
        return next((data for data in given if data is not None), None)

    def status(self, live: bool) -> Status:
        if self.working:
            return "running" if live else "interrupted"
        return self.outcome or "pending"


@dataclass(eq=False, kw_only=True)
class Run(Job):
    resolved: ResolvedRun
    earlier: Job | None = field(default=None, repr=False)
    """The one whose work it starts from."""
    tasks: dict[str, Task] = field(default_factory=dict, repr=False)
    """In the plan's order, without the derived ones."""
    derived: list[Task] = field(default_factory=list, repr=False)
    ready: list[Task] = field(default_factory=list, repr=False)
    """By rank."""
    open: int = 0
    """How many of `tasks` have not ended."""
    halt: RunHalted | None = None
    outcome: Outcome | None = None
    proven: set[tuple[str, str]] = field(default_factory=set)
    """Each check that has passed, with the tree on which it did."""

    @property
    def is_halted(self) -> bool:
        return self.halt is not None

    @property
    def integration(self) -> Task | None:
        return self.task(INTEGRATION)

    @property
    def unsuccessful(self) -> list[Task]:
        """The integration counts only by itself, since it runs again after any other."""
        for tasks in (self.tasks.values(), filter(None, [self.integration])):
            if found := [task for task in tasks if task.outcome in ("failed", "cancelled")]:
                return found
        return []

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
