"""Claims give a resource one owner. They are advisory, except that one on a path binds the file tools."""

from pathlib import PurePosixPath

from teams_tui.rules.state import RUNTIME, State
from teams_tui.rules.team.chain import record
from teams_tui.rules.team.mail import notify, post, quoted
from teams_tui.rules.team.state import ITEM, PATH, Claim, Member, Team, Win
from teams_tui.rules.team.tool_helpers import end_turn, hold_if_peer_acted, origin, require
from teams_tui.rules.tx import Tx
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.team import Claimed, ClaimReleased, NoticeCode, ReleaseReason
from teams_tui.schema.tools.team import TeamClaim, TeamRelease

_REPORTER = "reporter"


def unavailable(resource: str) -> str:
    return f"{quoted(resource)} is unavailable."


def _path(resource: str) -> PurePosixPath:
    """`src`, `./src/` and `src/**` are all ways to write the same folder."""
    path = PurePosixPath(resource.removeprefix(PATH).strip())
    return path.parent if path.name in ("*", "**") else path


def _others_paths(member: Member) -> list[tuple[str, PurePosixPath]]:
    claims = member.job.claims
    return [(name, _path(name)) for name in claims if name.startswith(PATH) and claims[name].owner != member.id]


def _rival(member: Member, resource: str) -> str | None:
    """Someone else's claim that stands in the way. Overlapping paths would lock both owners out."""
    if claim := member.job.claims.get(resource):
        return None if claim.owner == member.id else resource
    if not resource.startswith(PATH):
        return None
    mine = _path(resource)
    if mine.is_absolute() or ".." in mine.parts or "*" in str(mine):
        raise UserError("Name a file or folder relative to your working directory, without `..` or globs.")
    overlapping = (
        n for n, theirs in _others_paths(member) if mine.is_relative_to(theirs) or theirs.is_relative_to(mine)
    )
    return next(overlapping, None)


def claim(tool: TeamClaim, member: Member, tx: Tx) -> str:
    team, resource = member.job, tool.resource
    require(resource, "resource")
    if resource.startswith(ITEM) and resource.removeprefix(ITEM) in team.board:
        raise UserError("That is an item of the board. Take it with team_board.")
    code: NoticeCode = "CLAIM_REJECTED"
    owner = None
    if (rival := _rival(member, resource)) is not None:
        owner = team.claims[rival].owner if team.claims[rival].visible_to(member) else None
        text = f"{quoted(rival)} is owned by {owner}." if owner else unavailable(resource)
    elif resource not in team.claims and (poll := team.polls.get(resource)) and poll.initiator != member.id:
        owner = poll.initiator
        text = f"{quoted(resource)} is a poll that {owner} has opened."
    elif owner := beaten_by(member, resource):
        text = f"{quoted(resource)} went to {owner}, who was quicker. {owner} has since released it."
    else:
        if resource not in team.claims:
            if not resource.startswith(PATH):
                hold_if_peer_acted(member, tx, resource)
            record(tx, Claimed(team=team.id, member=member.id, resource=resource))
        code, text = "CLAIM_ACQUIRED", f"{quoted(resource)} is owned by you, {member.id}."
    notify(member, tx, code, text, subject=resource, about=owner)
    end_turn(member, tx)
    return text


def beaten_by(member: Member, resource: str) -> str | None:
    """The peer that has won and released the resource since this member was woken. One wake has one winner."""
    win = member.job.wins.get(resource)
    if not win or resource in member.job.claims or win.origin.member == member.id:
        return None
    is_handed_over = member.interrupted_by.get(win.origin.member, 0) > win.posted
    return win.origin.member if win.posted >= member.as_of and not is_handed_over else None


def release(tool: TeamRelease, member: Member, tx: Tx) -> str:
    if not (claim := member.job.claims.get(tool.resource)) or claim.owner != member.id:
        raise UserError(f"You have no claim on {quoted(tool.resource)}.")
    give_up(member, tx, tool.resource, "released-by-owner")
    return "Released."


def release_all(member: Member, tx: Tx, reason: ReleaseReason) -> None:
    for resource in [name for name, claim in member.job.claims.items() if claim.owner == member.id]:
        give_up(member, tx, resource, reason)


def give_up(member: Member, tx: Tx, resource: str, reason: ReleaseReason) -> None:
    team = member.job
    group = None if team.claims[resource].audience is None else resource
    record(tx, ClaimReleased(team=team.id, member=member.id, resource=resource, reason=reason))
    text = f"{member.id} no longer owns {quoted(resource)} ({reason})."
    fields = {"group": group, "passive": True, "code": "CLAIM_RELEASED", "about": member.id, "subject": resource}
    post(team, tx, RUNTIME, "group" if group else "public", text, **fields)


def on_claimed(event: Claimed, team: Team, state: State) -> None:
    audience = team.channels[event.resource].members if event.private else None
    team.claims[event.resource] = Claim(origin(team.members[event.member], state.seq), audience)
    if event.resource.startswith(ITEM):
        team.members[event.member].passed, team.members[event.member].offer = set(), None
    elif not event.private:
        team.wins.pop(event.resource, None)
        team.wins[event.resource] = Win(team.claims[event.resource].origin, team.posted)
    if event.resource == _REPORTER and not event.private:
        team.volunteer = event.member


def on_claim_released(event: ClaimReleased, team: Team, state: State) -> None:
    claim = team.claims.pop(event.resource)
    if event.resource == _REPORTER and claim.audience is None and event.reason != "member-finished":
        team.volunteer = None
    if event.resource.startswith(ITEM):
        id = event.resource.removeprefix(ITEM)
        team.members[event.member].left.add(id)
        for member in team.shuffled:
            member.passed.discard(id)


def why_not_write(member: Member, path: str) -> str | None:
    for name, claimed in _others_paths(member):
        if PurePosixPath(path).is_relative_to(claimed):
            owner = member.job.claims[name].owner
            return f"{owner} has claimed {quoted(name)}. Ask {owner} to make the change or to release the claim."
    return None
