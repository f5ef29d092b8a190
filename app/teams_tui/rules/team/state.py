"""The state of a team. It keeps an envelope only while someone has yet to read it."""

from __future__ import annotations

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from teams_tui.rules.state import USER, Agent, Job
from teams_tui.schema.plan import MemberPlan, ResolvedTeam

if TYPE_CHECKING:
    from teams_tui.schema.events.board import BoardItem
    from teams_tui.schema.events.team import PollClosed, PollOpened, Posted, Settlement, SettlementReason

Lifecycle = Literal["active", "blocked", "finished", "errored"]
MemberState = Literal["idle", "ready", "running", "waiting", "blocked", "finished", "errored"]
Status = Literal["running", "cancelling", "settled", "cancelled", "interrupted"]
MilestoneKind = Literal[
    "blocked", "finished", "errored", "revived", "parked", "poll-closed", "round-started", "cancelling", "round-ended"
]

NO_LINK = "0" * 64
ALONE = 0
"""The cause of a flush wake, which makes nobody a peer."""
PATH = "path:"
ITEM = "item:"
"""Before an item's id, it is the claim of whoever has taken that."""


@dataclass(eq=False, kw_only=True)
class Member(Agent):
    job: Team = field(repr=False)
    plan: MemberPlan
    lifecycle: Lifecycle = "active"
    blocked_reason: str | None = None
    summary: str | None = None
    error: str | None = None
    cancelled: bool = False
    """Its error is that the user cancelled it."""
    turns: int = 0
    """In this round."""
    mailbox: dict[int, Posted] = field(default_factory=dict, repr=False)
    """Unread envelopes by number, oldest first."""
    waking_mail: set[int] = field(default_factory=set)
    """The numbers of those that interrupt it."""
    roused: int | None = None
    """The cause for which the reveal or a flush wakes it without an interrupt."""
    causes: frozenset[int] = frozenset()
    """What woke it for this turn. Members that share a cause are peers of one wake."""
    as_of: int = 0
    """The number of the oldest envelope that it is acting on. A claim that a peer has won since then is lost to it."""
    interrupted_by: dict[str, int] = field(default_factory=dict)
    """The peers that have written to it in the middle of this turn, each with its last envelope's number."""
    roused_at: int = 0
    """How many envelopes had been posted when it was roused."""
    flushes: int = 0
    """Flush wakes since its last interrupt."""
    first_woke: int = 0
    """How many envelopes had been posted when its first turn of the round began."""
    has_assignment: bool = False
    """Whether this turn has had its wake prompt."""
    digest_seq: int = 0
    """The session's sequence number when it last read the digest; 0 if it has not in this round."""
    read_user: bool = False
    """Whether it has read something in this turn that the user wrote after the team's start."""
    second_try: bool = False
    """This turn follows a hold."""
    batch: tuple[str, ...] = ()
    awaits: dict[str, int] = field(default_factory=dict)
    """The peers that have not answered its last directed message, with that envelope's number."""
    spoke_to: tuple[str, ...] = ()
    """Whom its latest message addressed: member ids or `user`, a group's id, or nobody if it was for all."""
    offer: int | None = None
    """The number of the last envelope that woke it for ready items."""
    passed: set[str] = field(default_factory=set)
    """The items that it has been woken for since it last took one."""
    left: set[str] = field(default_factory=set)
    """Those that it has taken and released."""
    notes_read: str = ""
    """The team's notes as it last saw them."""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id})" if self.name in self.job.shared_names else self.name

    @property
    def terminal(self) -> bool:
        return self.lifecycle in ("finished", "errored")

    @property
    def state(self) -> MemberState:
        if self.lifecycle != "active":
            return self.lifecycle
        if self.working:
            return "running"
        if self.id in self.job.ready:
            return "ready"
        return "waiting" if self.turns else "idle"

    @property
    def next_causes(self) -> frozenset[int]:
        return frozenset((*self.waking_mail, self.roused) if self.roused else self.waking_mail)

    @property
    def user_waits(self) -> bool:
        """Whether it has yet to read something that the user wrote after the team's start."""
        return any(intervenes(self.mailbox[number]) for number in self.waking_mail)


class Origin(NamedTuple):
    """Who made a claim, group or poll, at which sequence number of the session, and in which wake."""

    member: str
    seq: int
    causes: frozenset[int]


class Claim(NamedTuple):
    origin: Origin
    audience: tuple[str, ...] | None = None
    """Who may see it, if not everyone."""

    @property
    def owner(self) -> str:
        return self.origin.member

    def visible_to(self, member: Member) -> bool:
        return self.audience is None or member.id in self.audience


class Win(NamedTuple):
    """The last time that a resource was claimed in public. It outlasts the claim."""

    origin: Origin
    posted: int
    """How many envelopes had been posted by then."""


@dataclass(eq=False)
class Item:
    """One on the board."""

    now: BoardItem
    seq: int
    author: str
    """Of its last change, which had that sequence number."""
    origin: Origin | None
    """None if the user added it."""


class Channel(NamedTuple):
    """A group of members with a channel of its own."""

    origin: Origin
    name: str
    members: tuple[str, ...]


@dataclass(eq=False)
class Poll:
    origin: Origin
    opened: PollOpened
    electorate: list[Member] = field(repr=False)
    responses: dict[str, str | None] = field(default_factory=dict)
    """Each voter's choice, or None for an abstention."""
    automatic: set[str] = field(default_factory=set)
    reminders: Counter[str] = field(default_factory=Counter)
    filled: bool = False

    @property
    def id(self) -> str:
        return self.opened.poll

    @property
    def initiator(self) -> str:
        return self.opened.member

    @property
    def tally(self) -> dict[str, int]:
        """Votes by choice, the most first."""
        return dict(Counter(choice for choice in self.responses.values() if choice is not None).most_common())

    @property
    def abstained(self) -> list[str]:
        return [id for id, choice in self.responses.items() if choice is None]

    @property
    def missing(self) -> list[str]:
        return [voter.id for voter in self.electorate if not voter.terminal and voter.id not in self.responses]


@dataclass(eq=False)
class Round:
    index: int = 0
    objective: str = ""
    named_reporter: str | None = None
    report_prompt: str | None = None
    first_number: int = 1
    """Envelopes with lower numbers were carried over from earlier rounds."""
    turns: int = 0
    messages: int = 0
    interventions: int = 0
    audit_count: int = 0
    audit_head: str = NO_LINK
    settlement: Settlement | None = None
    reason: SettlementReason | None = None
    report: str | None = None
    report_error: str | None = None
    cancel_reason: str | None = None
    cancelled_at: float | None = None
    ended: bool = False


class Milestone(NamedTuple):
    """A change that matters to a leader. `subject` is a member's or a poll's id."""

    seq: int
    kind: MilestoneKind
    subject: str | None


@dataclass(eq=False, kw_only=True)
class Team(Job):
    resolved: ResolvedTeam = field(repr=False)
    max_turns: int
    members: dict[str, Member] = field(default_factory=dict, repr=False)
    """By id, in the plan's order."""
    shared_names: frozenset[str] = frozenset()
    """Those that several members have."""
    shuffled: list[Member] = field(default_factory=list, repr=False)
    """The order in which one envelope wakes them, so that a place in the plan gives no head start."""
    round: Round = field(default_factory=Round)
    past: deque[Round] = field(default_factory=lambda: deque(maxlen=16))
    posted: int = 0
    ready: dict[str, Member] = field(default_factory=dict, repr=False)
    """Those waiting for a turn, longest first."""
    urgent: dict[str, Member] = field(default_factory=dict, repr=False)
    """The ready members that the user has written to."""
    running: dict[str, Member] = field(default_factory=dict, repr=False)
    blocked: dict[str, Member] = field(default_factory=dict, repr=False)
    held: list[Member] = field(default_factory=list, repr=False)
    lifecycle_changed: dict[str, int] = field(default_factory=dict)
    """The session's sequence number at each member's last change of standing, oldest first."""
    sealed: bool = False
    drafting: set[str] = field(default_factory=set)
    """While sealed, those whose first turn has not ended."""
    claims: dict[str, Claim] = field(default_factory=dict)
    wins: dict[str, Win] = field(default_factory=dict)
    """Oldest first."""
    channels: dict[str, Channel] = field(default_factory=dict)
    polls: dict[str, Poll] = field(default_factory=dict)
    """The open ones."""
    closed_polls: dict[str, PollClosed] = field(default_factory=dict)
    volunteer: str | None = None
    """The latest holder of the claim `reporter`."""
    addressed: tuple[str, ...] = ()
    """The parties to the members' latest message that was not public."""
    board: dict[str, Item] = field(default_factory=dict)
    notes: str = ""
    user_edit_seq: int = 0
    """When the user last changed the board or the notes."""
    parked: bool = False
    change_seq: int = 0
    """Rises with each milestone, across rounds."""
    milestones: deque[Milestone] = field(default_factory=lambda: deque(maxlen=32))

    @property
    def round_id(self) -> str:
        return f"{self.id}.{self.round.index}"

    @property
    def sequential(self) -> bool:
        return self.resolved.plan.waves == "sequential"

    @property
    def is_halted(self) -> bool:
        return self.round.cancel_reason is not None

    @property
    def has_board(self) -> bool:
        return any(member.access == "write" for member in self.resolved.plan.members)

    def name_of(self, id: str) -> str:
        """For people. What is no member's id stays as it is."""
        return self.members[id].label if id in self.members else id

    def party(self, id: str) -> str:
        """The same for a sender or a reader, who may be the user."""
        return "you" if id == USER else self.name_of(id)

    @property
    def reporter(self) -> Member | None:
        id = self.round.named_reporter or self.volunteer
        return self.members[id] if id else None

    @property
    def has_turns(self) -> bool:
        return self.round.turns < self.max_turns

    def status(self, live: bool) -> Status:
        cancelled = self.round.cancel_reason is not None
        if self.round.ended:
            return "cancelled" if cancelled else "settled"
        if not live:
            return "interrupted"
        return "cancelling" if cancelled else "running"


def intervenes(envelope: Posted) -> bool:
    """The team's initial message comes from the user too, but is no intervention."""
    return envelope.sender == USER and envelope.number > 1
