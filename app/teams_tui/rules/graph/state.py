"""The state of a run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from pydantic import JsonValue

from teams_tui.rules.state import NO_USAGE, Agent, Changes, Job, State
from teams_tui.schema.plan import INTEGRATION, ResolvedRun, TaskPlan
from teams_tui.schema.usage import Usage

if TYPE_CHECKING:
    from teams_tui.schema.events.graph import AttemptMode, CommandRan, Outcome, Part, Reported, RunHalted

Status: TypeAlias = 'Literal["pending", "running", "waiting", "interrupted"] | Outcome'


class Check(NamedTuple):
    """A command that must pass."""

    command: str
    of: str = ""
    """The task or run whose variables it names, if it names any."""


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
    passed: dict[Check, list[str]] = field(default_factory=dict)
    """The checks that have passed since its agent last worked, with the tree that each pass left if it has several."""
    passed_tree: str = ""
    """That of the last pass."""
    failure: CommandRan | None = None
    """The check that has failed since then."""
    finding: str = ""
    """Which task that was traced to."""
    refused_outputs: int = 0
    diffs: str | None = None
    """What a reviewer or a judge is shown."""
    commit: str | None = None
    """What it left, in a worktree."""
    ended_seq: int = 0
    is_accepted: bool = False
    """The task completed with it."""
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
    written: TaskPlan
    plan: TaskPlan
    """The same, with its expressions filled in once it is decided."""
    kind: str
    takes_turns: bool = True
    """If not, it has no workspace and no slot: it is a gate, or its parts do its work."""
    added_seq: int = 0
    is_derived: bool = False
    """We add it to work on what the other tasks leave, and it starts over when one of them does."""
    incoming: list[Edge] = field(default_factory=list, repr=False)
    outgoing: list[Edge] = field(default_factory=list, repr=False)
    rank: tuple[int, ...] = (0, 0)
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
    is_decided: bool = True
    """Whether its `when` and its other expressions have been evaluated, for the work upstream as it now is."""
    is_held: bool = False
    """It has begun, and waits for its parts or for the user, with no turn of its own under way."""
    is_dropped: bool = False
    question: int | None = None
    """The id of the decision that it waits for."""
    answer: str | None = None
    answered_seq: int = 0
    parent: Task | None = field(default=None, repr=False)
    part: Part | None = None
    """What it is to its parent."""
    parts: list[Task] = field(default_factory=list, repr=False)
    open_parts: int = 0
    item: JsonValue = None
    """Its own, or that of the item that it is a part of."""
    subjects: tuple[Task, ...] = field(default=(), repr=False)
    """Those whose work it examines."""
    returns: int = 0
    """How often its reviews have sent it back since it last ended."""
    winner: Task | None = field(default=None, repr=False)
    is_users_pick: bool = False
    team: Job | None = field(default=None, repr=False)

    @property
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
    def listens(self) -> bool:
        """Whether its work is that of an agent or a team."""
        return self.has_agent or self.kind == "team"

    @property
    def is_stopping(self) -> bool:
        return super().is_stopping or (self.open_parts > 0 and any(part.is_stopping for part in self.parts))

    @property
    def is_item(self) -> bool:
        """Or a part of one."""
        return self.part == "item" or (self.parent is not None and self.parent.is_item)

    @property
    def short_name(self) -> str:
        """Among its parent's parts."""
        return self.id.removeprefix(f"{self.parent.id}.") if self.parent else self.id

    def parts_that_are(self, part: Part, *, since: int = 0) -> list[Task]:
        return [each for each in self.parts if each.part == part and each.added_seq > since]

    @property
    def family(self) -> list[Task]:
        """Its parts, however deep, and then itself."""
        return [*(each for part in self.parts for each in part.family), self]

    @property
    def total_usage(self) -> Usage:
        return sum((part.total_usage for part in self.parts if part.attempts), self.usage)

    @property
    def is_chosen(self) -> bool:
        """Whether its changes are meant to go on. A reviewer's and a losing rival's are not."""
        if not (parent := self.parent):
            return True
        return (self.part == "item" or parent.winner is self) and parent.outcome != "skipped" and parent.is_chosen

    @property
    def has_lost(self) -> bool:
        return self.part == "rival" and self.parent is not None and self.parent.winner not in (None, self)

    @property
    def is_kept(self) -> bool:
        """Whether its changes are part of the run's finished work."""
        return self.outcome == "completed" and self.is_chosen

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
    def followers(self) -> list[Task]:
        """The tasks that must look again if it goes back to work."""
        targets = [edge.target for edge in self.outgoing if not edge.target.is_derived]
        return [*targets, self.parent] if self.parent else targets

    @property
    def file_sources(self) -> list[Task]:
        """The tasks whose changes it starts from. One that takes no turns passes on those that came to it."""
        if self.id == INTEGRATION:
            return [task for task in self.job.workers if task.takes_turns and task.is_kept]
        found, seen, stack = [], set(), self._bringing_files()[::-1]
        while stack:
            if (source := stack.pop()) not in seen:
                seen.add(source)
                if source.takes_turns:
                    found.append(source)
                else:
                    stack += reversed(source._bringing_files())
        return found

    def _bringing_files(self) -> list[Task]:
        """Of those that it does not need, only the completed ones bring files."""
        edges = (edge for edge in self.incoming if edge.carries_files)
        sources = [edge.source for edge in edges if edge.met_when == "completed" or edge.source.outcome == "completed"]
        return [*sources, *self.subjects, *(part for part in self.parts if part.is_kept)]

    @property
    def verified(self) -> bool:
        if self.outcome != "completed" or self.takes_turns:
            return self.outcome == "completed" and self.attempts[-1].verified
        kept = [part for part in self.parts if part.is_kept]
        return bool(kept) and all(part.verified for part in kept)

    @property
    def has_changes(self) -> bool:
        return bool(self.changes and self.changes.files)

    @property
    def in_conversation(self) -> list[Attempt]:
        """The last fresh attempt, and those that went on from it."""
        starts = [index for index, attempt in enumerate(self.attempts) if attempt.mode == "fresh"]
        return self.attempts[max(starts, default=0) :]

    @property
    def data(self) -> JsonValue:
        """The JSON output of its last report. A follow-up that gives none leaves it."""
        if self.kind == "each":
            return [part.data for part in self.parts]
        if self.outcome == "skipped":
            return None
        if self.winner:
            return self.winner.data
        given = (attempt.reports[-1].data for attempt in reversed(self.in_conversation) if attempt.reports)
        return next((data for data in given if data is not None), None)

    def status(self, live: bool) -> Status:
        if self.question:
            return "waiting"
        if self.working or self.is_held:
            return "running" if live else "interrupted"
        return self.outcome or "pending"


@dataclass(eq=False, kw_only=True)
class Run(Job):
    resolved: ResolvedRun
    earlier: Job | None = field(default=None, repr=False)
    """The one whose work it starts from."""
    tasks: dict[str, Task] = field(default_factory=dict, repr=False)
    """In the plan's order, without the derived ones."""
    parts: dict[str, Task] = field(default_factory=dict, repr=False)
    """Their items, rivals, reviewers and judges."""
    derived: list[Task] = field(default_factory=list, repr=False)
    due: dict[Task, None] = field(default_factory=dict, repr=False)
    """Those about which the rules have something to decide."""
    started_seq: int = 0
    amendments: int = 0
    copies: int = 0
    """How many items and rivals it has."""
    ready: list[Task] = field(default_factory=list, repr=False)
    """By rank."""
    open: int = 0
    """How many of `tasks` and `parts` have not ended."""
    halt: RunHalted | None = None
    outcome: Outcome | None = None
    proven: set[tuple[Check, str]] = field(default_factory=set)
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
    def workers(self) -> list[Task]:
        """All but the derived ones, each after its parts."""
        return [each for task in self.tasks.values() for each in task.family] if self.parts else [*self.tasks.values()]

    @property
    def all_tasks(self) -> list[Task]:
        return [*self.workers, *self.derived]

    def task(self, id: str) -> Task | None:
        return self.tasks.get(id) or self.parts.get(id) or next((task for task in self.derived if task.id == id), None)

    def status(self, live: bool) -> Status:
        return self.outcome or ("running" if live else "interrupted")


def descendants(tasks: list[Task]) -> list[Task]:
    """Everything that needs `tasks`, each after its own dependencies."""
    return sorted(_reach(tasks, lambda task: task.feeds), key=lambda task: task.rank)


def downstream(tasks: list[Task]) -> list[Task]:
    """Everything that follows `tasks` in any way, each after what it follows."""
    return sorted(_reach(tasks, lambda task: task.followers), key=lambda task: task.rank)


def ancestors(task: Task) -> set[Task]:
    return _reach([task], lambda task: [*task.sources, *task.subjects])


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


def run_in(state: State, id: str) -> Run:
    run = state.jobs[id]
    assert isinstance(run, Run)
    return run


def task_in(state: State, address: str) -> Task:
    task = state.agents[address]
    assert isinstance(task, Task)
    return task
