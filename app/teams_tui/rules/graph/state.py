"""The state of a run."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias

from teams_tui.rules.state import NO_USAGE, Agent, Job
from teams_tui.schema.plan import SUMMARY, ResolvedRun, TaskPlan
from teams_tui.schema.usage import Usage

if TYPE_CHECKING:
    from teams_tui.schema.events.graph import CommandRan, Outcome, Reported, RunHalted

Status: TypeAlias = 'Literal["pending", "running", "interrupted"] | Outcome'


@dataclass(eq=False)
class Attempt:
    started: float
    usage_before: Usage = NO_USAGE
    ended: float | None = None
    briefed: bool = False
    reports: list[Reported] = field(default_factory=list)
    commands: list[CommandRan] = field(default_factory=list)
    verified: bool = False
    outcome: Outcome | None = None
    result: str | None = None
    error: str | None = None


@dataclass(eq=False, kw_only=True)
class Task(Agent):
    job: Run
    plan: TaskPlan
    needs: list[Task] = field(default_factory=list, repr=False)
    feeds: list[Task] = field(default_factory=list, repr=False)
    rank: tuple[int, int] = (0, 0)
    """Lower starts first: the longest remaining chain, then the plan's order."""
    unmet: int = 0
    """How many of its dependencies have not completed."""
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
    def must_verify(self) -> bool:
        """It says that it is done, and its `verify` command has yet to agree."""
        claims = self.working and self.ending is not None and self.ending.error is None
        return claims and self.plan.verify is not None and not self.attempts[-1].verified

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
    """In the plan's order, without the summary."""
    summary: Task | None = None
    summarized: bool = False
    """Whether the summary was started after the last retry."""
    ready: list[Task] = field(default_factory=list, repr=False)
    """By rank."""
    open: int = 0
    """How many of `tasks` have not ended."""
    halt: RunHalted | None = None
    outcome: Outcome | None = None

    @property
    def unsuccessful(self) -> list[Task]:
        return [task for task in self.tasks.values() if task.outcome in ("failed", "cancelled")]

    def task(self, id: str) -> Task | None:
        return self.summary if id == SUMMARY and self.summary else self.tasks.get(id)

    def status(self, live: bool) -> Status:
        return self.outcome or ("running" if live else "interrupted")


def descendants(tasks: list[Task]) -> list[Task]:
    """Everything that depends on `tasks`, each after its own dependencies."""
    return sorted(_reach(tasks, upstream=False), key=lambda task: task.rank)


def ancestors(task: Task) -> set[Task]:
    return _reach([task], upstream=True)


def _reach(tasks: list[Task], *, upstream: bool) -> set[Task]:
    found: set[Task] = set()
    stack = list(tasks)
    while stack:
        task = stack.pop()
        new = [other for other in (task.needs if upstream else task.feeds) if other not in found]
        found.update(new)
        stack += new
    return found
