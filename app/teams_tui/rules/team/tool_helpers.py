"""What all of a member's team commands share."""

from typing import NoReturn

from teams_tui.rules.team.chain import record
from teams_tui.rules.team.mail import notify, quoted
from teams_tui.rules.team.state import Member, Origin
from teams_tui.rules.tx import Tx
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import TurnConcluded
from teams_tui.schema.events.team import MemberHeld


class Held(Exception):
    """The command was not carried out, because the member must first read something."""


def end_turn(member: Member, tx: Tx) -> None:
    tx.emit(TurnConcluded(agent=member.address))


def require(text: str, parameter: str) -> None:
    if not text.strip():
        raise UserError(f"`{parameter}` cannot be blank.")


def origin(member: Member, seq: int) -> Origin:
    return Origin(member.id, seq, member.causes)


def hold_if_peer_acted(member: Member, tx: Tx, name: str) -> None:
    """Peers of one wake think at once, so each may be about to set up what another just has, under another name."""
    team = member.job
    visible = [
        *(("claim", id, win.origin) for id, win in team.wins.items()),
        *(("group", id, channel.origin) for id, channel in team.channels.items() if member.id in channel.members),
        *(("poll", id, poll.origin) for id, poll in team.polls.items()),
    ]
    for kind, id, made in visible:
        if id != name and is_unseen_by(member, made):
            hold(member, tx, quoted(name), made, kind, id)


def is_unseen_by(member: Member, made: Origin) -> bool:
    """Whether it is a peer's, of the same wake, and this member has yet to be told."""
    if member.job.sequential or member.second_try or made.member == member.id:
        return False
    return made.seq > member.digest_seq and bool(made.causes & member.causes)


def hold(member: Member, tx: Tx, attempt: str, made: Origin, kind: str, id: str) -> NoReturn:
    record(tx, MemberHeld(team=member.job.id, member=member.id))
    text = (
        f"{attempt} was not made: {made.member}, woken with you, has just made the {kind} {quoted(id)}. "
        "Repeat your command only if it is still needed."
    )
    notify(member, tx, "COMMAND_HELD", text, about=made.member, subject=id)
    raise Held(text)
