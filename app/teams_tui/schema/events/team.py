"""What happens in a team. Members are named by id here, not by address."""

from typing import Literal

from teams_tui.schema.events.base import Event
from teams_tui.schema.plan import ResolvedTeam

ChannelKind = Literal["public", "direct", "group"]
Settlement = Literal["completed", "exhausted", "quiescent"]
SettlementReason = Literal[
    "all-members-finished",
    "max-turns-reached",
    "errored-members-remain",
    "blocked-members-remain",
    "no-runnable-members",
]
ReleaseReason = Literal["released-by-owner", "member-finished", "member-errored", "item-closed", "item-withdrawn"]
NoticeCode = Literal[
    "COMMAND_FAILED",
    "COMMAND_BATCH_HALTED",
    "COMMAND_BUDGET_EXCEEDED",
    "COMMAND_HELD",
    "CLAIM_ACQUIRED",
    "CLAIM_REJECTED",
    "CLAIM_RELEASED",
    "MEMBER_BLOCKED",
    "MEMBER_ERRORED",
    "MEMBER_FINISHED",
    "POLL_OPENED",
    "POLL_REMINDER",
    "POLL_READY_TO_CLOSE",
    "POLL_FULLY_CAST",
    "POLL_CLOSED",
    "USER_ANSWERED",
    "ITEM_READY",
    "ITEM_WITHDRAWN",
    "BOARD_DONE",
]


class TeamEvent(Event):
    team: str
    link: str = ""
    """The audit chain's hash of this event and all before it in the round."""


class MemberEvent(TeamEvent):
    member: str


class TeamStarted(TeamEvent):
    resolved: ResolvedTeam
    host: str | None = None
    """The address of the task that it does."""


class RoundStarted(TeamEvent):
    index: int
    objective: str
    reporter: str | None = None
    sealed: bool = False
    """Everyone drafts an opening without seeing the others'."""
    continues: bool = False
    """The members' states, claims, groups and polls stay as the last round left them."""


class Posted(TeamEvent):
    """An envelope, stored once however many read it."""

    number: int
    """From 1, and never reused in the team, since unread mail outlives its round."""
    sender: str
    """A member's id, `user` or `runtime`."""
    channel: ChannelKind
    body: str
    to: tuple[str, ...] = ()
    """The recipient of a direct envelope, which may be `user`, or those whom a public one mentions."""
    group: str | None = None
    passive: bool = False
    """It wakes nobody, except those whom it mentions."""
    handoff: bool = False
    code: NoticeCode | None = None
    """Set on the runtime's notices."""
    about: str | None = None
    """The member that a notice tells of."""
    subject: str | None = None
    """The claim, poll or item that a notice tells of."""
    spares: str | None = None
    """A member that knows it already, and so gets no copy."""
    by_leader: bool = False
    """The leader wrote it, in the user's name."""


class Observed(MemberEvent):
    """These envelopes, and the digest, went into the member's prompt."""

    numbers: tuple[int, ...]
    counted: bool = False
    """A peer interrupted a turn under way, which counts as a turn."""


class Bounced(MemberEvent):
    """The member will never read these envelopes."""

    numbers: tuple[int, ...]
    reason: str


class Revealed(TeamEvent):
    """The opening is over, and these members wake to read the drafts."""

    members: tuple[str, ...]


class Flushed(TeamEvent):
    """Nobody else could run, so these members wake to read their passive mail."""

    members: tuple[str, ...]


class MemberWoke(MemberEvent):
    pass


class MemberRested(MemberEvent):
    """Its turn is over."""


class BatchOffered(MemberEvent):
    """The ids of the calls in its latest response, if there are several."""

    calls: tuple[str, ...]


class MemberHeld(MemberEvent):
    pass


class HoldLifted(MemberEvent):
    """It has had its second chance, so the next held member may wake."""


class MemberBlocked(MemberEvent):
    reason: str


class MemberFinished(MemberEvent):
    summary: str


class MemberErrored(MemberEvent):
    error: str
    cancelled: bool = False


class MemberRevived(MemberEvent):
    """The user wrote to it while it was blocked, finished or errored."""


class Claimed(MemberEvent):
    resource: str
    private: bool = False
    """Made by creating the group of that id, and visible only inside it."""


class ClaimReleased(MemberEvent):
    resource: str
    reason: ReleaseReason


class ItemsOffered(MemberEvent):
    """The next envelope wakes it for these items of the board."""

    items: tuple[str, ...]


class GroupCreated(MemberEvent):
    group: str
    name: str
    members: tuple[str, ...]


class PollOpened(MemberEvent):
    """`member` is the initiator. An implicit poll was opened by its first vote."""

    poll: str
    initiator_votes: bool = True
    max_reminders: int = 0
    auto_abstain: bool = False
    implicit: bool = False
    options: tuple[str, ...] = ()
    """Without any, every choice is taken."""


class Voted(MemberEvent):
    poll: str
    choice: str | None
    """None is an abstention."""
    automatic: bool = False


class VoterReminded(MemberEvent):
    poll: str


class PollFilled(TeamEvent):
    """Nobody is missing any more."""

    poll: str


class PollClosed(MemberEvent):
    poll: str
    outcome: Literal["winner", "tie", "no-votes"]
    leaders: tuple[str, ...]
    tally: dict[str, int]
    missing: tuple[str, ...] = ()


class TeamParked(TeamEvent):
    """Nothing can happen until someone answers a blocked member."""


class RoundSettled(TeamEvent):
    """Only the reporter's turn, if there is a reporter, is still to come."""

    settlement: Settlement
    reason: SettlementReason


class ReportEnded(MemberEvent):
    report: str | None = None
    error: str | None = None


class RoundCancelled(TeamEvent):
    reason: str


class RoundEnded(TeamEvent):
    """The last event of every round. No member is working."""
