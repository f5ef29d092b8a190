"""What each member is doing, and what it waits for, as the roster shows it."""

from typing import Literal, NamedTuple

from teams_tui.rules.state import USER
from teams_tui.rules.team.schedule import goes_after
from teams_tui.rules.team.state import Member, MemberState, Team
from teams_tui.schema.truncation import listed

Mark = MemberState | Literal["addressed"]

_ATTENTION: dict[Mark, int] = {
    "blocked": 0,
    "errored": 1,
    "ready": 2,
    "addressed": 2,
    "running": 3,
    "idle": 4,
    "waiting": 4,
    "finished": 5,
}
_WAITS = {"approval": "asks to be allowed: ", "slot": "waits for "}


class Presence(NamedTuple):
    attention: int
    """Lower needs the user more."""
    state: Mark
    detail: str
    """Its question, error or summary, or what it waits for."""


def presence(member: Member) -> Presence:
    team = member.job
    state: Mark = "running" if member.working and team.round.settlement else member.state
    over = team.round.settlement is not None or team.round.cancel_reason is not None
    if state in ("idle", "waiting") and member.id in team.addressed and not over:
        state = "addressed"
    return Presence(_ATTENTION[state], state, _detail(member, state, over))


def _detail(member: Member, state: Mark, over: bool) -> str:
    team = member.job
    if state == "running":
        if member.wait:
            return _WAITS.get(member.wait.on, "") + member.wait.detail
        return "reports" if team.round.settlement else ""
    if member.lifecycle != "active":
        return member.blocked_reason or member.error or member.summary or ""
    if state == "ready":
        if over:
            return "has unread mail"
        peer = goes_after(member)
        if peer:
            return f"goes after {peer.label}"
        return "waits for a free slot" if team.has_turns else "is out of turns"
    if peers := awaited(member):
        return f"waits for {listed([team.name_of(id) for id in peers], most=3)}"
    if not member.turns and not over:
        return "has not been woken yet"
    return "waits for the other drafts" if team.sealed and not over else "waits for mail"


def roster(team: Team) -> list[Member]:
    """By need for attention, then in the plan's order."""
    return sorted(team.members.values(), key=lambda member: presence(member).attention)


def awaited(member: Member) -> list[str]:
    """Those who owe the member an answer, or a vote in a poll of its own."""
    voters = [id for poll in member.job.polls.values() if poll.initiator == member.id for id in poll.missing]
    return [id for id in dict.fromkeys([*member.awaits, *voters]) if id != member.id]


def stall(team: Team) -> dict[str, list[str]]:
    """Who waits for whom, by id, when nobody can go on. A blocked member waits for `user`."""
    if not team.parked and team.round.settlement != "quiescent":
        return {}
    waits = {m.id: [USER] if m.lifecycle == "blocked" else awaited(m) for m in team.members.values() if not m.terminal}
    return {id: others for id, others in waits.items() if others}
