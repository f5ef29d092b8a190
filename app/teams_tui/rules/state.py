"""A session's state. Only folding an event may change it.

The state modules name events in annotations only, so that the console's first frame need not wait for their types.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from teams_tui.rules.stopwatch import Stopwatch
from teams_tui.schema.errors import UserError
from teams_tui.schema.model_choice import NO_CHOICE, ModelChoice
from teams_tui.schema.plan import Access
from teams_tui.schema.roles import Role
from teams_tui.schema.truncation import listed
from teams_tui.schema.usage import Budget, Usage

if TYPE_CHECKING:
    from teams_tui.schema.events.agent import ContextMeasured, WaitsOn
    from teams_tui.schema.events.branches import BranchChecked, Committed, FixRequested, Pushed
    from teams_tui.schema.events.changes import (
        Change,
        ChangesApplied,
        ChangesSetAside,
        ChangesUndone,
        MovedRef,
        OwnCommit,
        WriteBegan,
        WriteEnded,
    )
    from teams_tui.schema.events.session import ApprovalAsked, SessionKind

LEADER = "leader"
USER = "user"
RUNTIME = "runtime"
NO_USAGE = Usage()


class AgentProfile(NamedTuple):
    """What an agent is and may do. Without a role it has every coding tool that its access allows."""

    role: Role | None
    choice: ModelChoice
    cwd: str
    access: Access
    paths: tuple[str, ...] = (".",)
    network: bool = False


class Ending(NamedTuple):
    text: str = ""
    error: str | None = None
    aborted: bool = False
    cancelled: bool = False


class Wait(NamedTuple):
    on: WaitsOn
    detail: str
    until: float | None = None


class Note(NamedTuple):
    sender: Literal["user", "leader", "runtime"]
    text: str
    attached: str = ""

    @property
    def whole(self) -> str:
        return f"{self.text}\n\n{self.attached}" if self.attached else self.text


class News(NamedTuple):
    """A line for the leader's next request."""

    text: str
    unless_watched: str | None = None
    """The job whose start or end it tells of, which the leader may learn by itself."""


@dataclass(eq=False, kw_only=True)
class Agent:
    """A task, a member or the leader. A turn is one stretch of its work; for a task, one attempt."""

    address: str
    id: str
    name: str
    job: Job | None
    profile: AgentProfile
    turn: int = 0
    working: bool = False
    """Stays true when the session stops mid-turn, which is how a resumed session knows where to go on."""
    ending: Ending | None = None
    """How the current or last turn came out."""
    wait: Wait | None = None
    refusal: str | None = None
    """Why its last request for approval was not granted."""
    edited_plan: str = ""
    """What the user made of the last plan that it showed them."""
    clock: Stopwatch = field(default_factory=Stopwatch)
    requests: int = 0
    """In this turn."""
    calls: set[str] = field(default_factory=set)
    """The ids of the calls taken since its last response."""
    notes: list[Note] = field(default_factory=list)
    attached_images: list[str] = field(default_factory=list)
    """The names of those in the user's messages to it."""
    told: list[str] = field(default_factory=list)
    """What the user has written to it, which compaction must keep."""
    usage: Usage = NO_USAGE
    in_flight: Usage | None = None
    """The estimated cost of its request under way."""
    context: ContextMeasured | None = None
    adjusted_effort: str | None = None
    """What its model uses in place of the effort that was asked for. Empty for none."""
    paused_on: ModelChoice | None = None
    """What it ran on when it last found a quota spent."""
    pid: int | None = None
    conversation: int = 0
    """How many of its conversations have ended between turns."""

    @property
    def label(self) -> str:
        """What it is called on screen."""
        return self.id

    @property
    def effort(self) -> str | None:
        return self.profile.choice.effort if self.adjusted_effort is None else self.adjusted_effort

    @property
    def works_for(self) -> Agent:
        """Itself or, for a member, the task that its team does, if any."""
        return self.job.host if self.job and self.job.host else self

    @property
    def is_stopping(self) -> bool:
        return self.working and self.ending is not None and self.ending.aborted

    @property
    def has_unread(self) -> bool:
        """Whether, having said its last word, it must read something first."""
        return bool(self.notes)


@dataclass(eq=False, kw_only=True)
class Job:
    """A run or a team."""

    id: str
    title: str
    cwd: str
    worktree: bool
    setup: str | None
    copy_ignored: tuple[str, ...] = ()
    clock: Stopwatch = field(default_factory=Stopwatch)
    usage: Usage = NO_USAGE
    branch: Branch | None = None
    ended_seq: int = 0
    discarded_seq: int = 0
    host: Agent | None = field(default=None, repr=False)
    """For a team, the task that it does. Its files and its outcome are that task's."""

    @property
    def is_halted(self) -> bool:
        """Whether it has been told to stop."""
        raise NotImplementedError


@dataclass(eq=False)
class Branch:
    """A job's work as commits in the user's repository."""

    committed: Committed
    """The latest."""
    seq: int
    subjects: list[str]
    base: str | None
    checked: BranchChecked | None = None
    pushed: Pushed | None = None
    fixes: list[FixRequested] = field(default_factory=list)
    held: str | None = None
    """The tip with a fix to CI's files that the user has been told of."""
    holds: dict[str, int] = field(default_factory=dict)
    """For each owner whose work it has, the sequence number up to which it does."""


Target = Agent | Job


def job_of(target: Target) -> Job | None:
    return target if isinstance(target, Job) else target.job


@dataclass(eq=False)
class Changes:
    """What a task, run or team did to files."""

    base: str = ""
    head: str | None = None
    conflicts: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    ever_conflicted: set[str] = field(default_factory=set)
    path: str | None = None
    """Its worktree, while that exists."""
    set_up: bool = False
    is_displaced: bool = False
    """Its commit builds on a rival that is no longer the winner."""
    error: str | None = None
    ref: str | None = None
    commit: str | None = None
    files: tuple[Change, ...] = ()
    had_files: bool = False
    """It has changed some, if only to take that back."""
    start_tree: str = ""
    """What its last worktree began with."""
    tree: str = ""
    unresolved: tuple[str, ...] = ()
    own_commits: list[tuple[int, tuple[OwnCommit, ...]]] = field(default_factory=list)
    """Those of each worktree in which commits were made, with the sequence number of its last save."""
    saved_seq: int = 0
    """When its commit last changed."""
    applied: list[tuple[int, ChangesApplied]] = field(default_factory=list)
    writing: dict[str, WriteBegan] = field(default_factory=dict)
    """In place: the writes under way, by id."""
    writes: list[tuple[int, WriteEnded]] = field(default_factory=list)
    """In place: the writes that changed something, each with its sequence number."""
    lost_refs: list[MovedRef] = field(default_factory=list)
    set_aside: ChangesSetAside | None = None
    set_aside_seq: int = 0
    packages: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The dependency folders that it changed in its worktree, each with the packages that it added."""

    @property
    def changed_seq(self) -> int:
        """When its files last changed, in a worktree or in place."""
        return self.writes[-1][0] if self.writes else self.saved_seq


class UndoRecord(NamedTuple):
    seq: int
    at: float
    event: ChangesUndone
    applies: list[tuple[int, ChangesApplied]]
    """Those that it took out."""
    left: tuple[str, ...] = ()
    """The files that a redo has skipped, if it has been partly redone."""


@dataclass(eq=False)
class State:
    id: str = ""
    kind: SessionKind = "leader"
    project: str = ""
    cwd: str = ""
    branch: str | None = None
    salt: str = ""
    format: int = 2
    started: float = 0.0
    seq: int = 0
    at: float = 0.0
    """The time of the event being folded, or of the last one."""
    live: bool = False
    launch_seq: int = 0
    """The sequence number at which a process last took the session up."""
    stop_reason: str | None = None
    attended: bool = False
    choice: ModelChoice = NO_CHOICE
    payer: str = ""
    max_agents: int = 8
    has_max_cost: bool = False
    budget: Budget = field(default_factory=Budget)
    usage: Usage = NO_USAGE
    agents: dict[str, Agent] = field(default_factory=dict)
    jobs: dict[str, Job] = field(default_factory=dict)
    active: dict[str, Job] = field(default_factory=dict)
    """The jobs that have not ended, oldest first."""
    working: dict[str, Agent] = field(default_factory=dict)
    waiting: dict[str, Agent] = field(default_factory=dict)
    slots: set[str] = field(default_factory=set)
    approvals: dict[int, ApprovalAsked] = field(default_factory=dict)
    allowed: list[str] = field(default_factory=list)
    """Command prefixes approved for this launch."""
    prefixes: list[str] = field(default_factory=list)
    """Those that the user approved for this session when asked."""
    granted: set[tuple[str, str]] = field(default_factory=set)
    """Other requests approved for this session, as kind and subject."""
    answers: dict[str, str] = field(default_factory=dict)
    """Those given in advance for this launch, by their tasks' addresses."""
    moves: list[tuple[int, ModelChoice, ModelChoice]] = field(default_factory=list)
    """Each time that the work on one model went on with another."""
    changes: dict[str, Changes] = field(default_factory=dict)
    undos: list[UndoRecord] = field(default_factory=list)
    """Those that have not been redone, oldest first."""
    news: list[News] = field(default_factory=list)
    shell_command: str | None = None
    """The user's own, while it runs."""

    @property
    def own_jobs(self) -> list[Job]:
        """Without the teams that do a run's task."""
        return [job for job in self.jobs.values() if not job.host]

    def has_slot(self, *, for_user: bool = False) -> bool:
        """An agent that the user writes to may pass the cap by one."""
        return len(self.slots) < self.max_agents + for_user

    def next_id(self, kind: str) -> str:
        return f"{kind}_{1 + sum(id.startswith(kind) for id in self.jobs)}"

    def activate(self, job: Job) -> None:
        self.jobs[job.id] = self.active[job.id] = job
        job.clock = Stopwatch(since=self.at)

    def deactivate(self, job: Job) -> None:
        del self.active[job.id]
        job.clock.stop(self.at)
        job.ended_seq = self.seq

    def find_job(self, id: str) -> Job:
        if id not in self.jobs:
            raise UserError(f"This session has no {id!r}. It has: {listed(list(self.jobs)) or 'no run or team yet'}.")
        return self.jobs[id]

    def find(self, name: str) -> Target:
        """By address or job id, else by an id or name that only one agent has; those in active jobs go first."""
        if found := self.agents.get(name) or self.jobs.get(name):
            return found
        agents = self.agents.values()
        matches = [a for a in agents if a.id == name]
        matches = matches or [a for a in agents if name == a.name or (a.job and name == f"{a.job.id}/{a.name}")]
        matches = [a for a in matches if a.job and a.job.id in self.active] or matches
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise UserError(f"{name!r} could mean {listed([a.address for a in matches])}.")
        ids = [agent.label for agent in agents]
        raise UserError(f"Nobody is called {name!r}. There are: {listed(ids) or 'no agents yet'}.")
