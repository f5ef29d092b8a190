"""How a member steps back: it waits, blocks, finishes or errors."""

from collections.abc import Callable

from teams_tui.rules.team.chain import record
from teams_tui.rules.team.claims import release_all
from teams_tui.rules.team.mail import announce, bounce_unread, is_directed, notify, quoted
from teams_tui.rules.team.polls import check_quorums
from teams_tui.rules.team.state import Member, intervenes
from teams_tui.rules.team.tool_helpers import Held, end_turn, require
from teams_tui.rules.tx import Tx
from teams_tui.schema.events.team import MemberBlocked, MemberErrored, MemberFinished, Posted
from teams_tui.schema.tools.team import TeamBlock, TeamFinish, TeamWait


def _hold_for(member: Member, matters: Callable[[Posted], bool], undone: str) -> None:
    if any(matters(member.mailbox[number]) for number in member.waking_mail):
        raise Held(f"You have not {undone}: a message for you has arrived. Read it, then decide again.")


def wait(tool: TeamWait, member: Member, tx: Tx) -> str:
    end_turn(member, tx)
    return "Waiting."


def block(tool: TeamBlock, member: Member, tx: Tx) -> str:
    require(tool.reason, "reason")
    _hold_for(member, intervenes, "blocked")
    team = member.job
    record(tx, MemberBlocked(team=team.id, member=member.id, reason=tool.reason))
    text = f"{member.id} waits for the user: {quoted(tool.reason)}"
    announce(team, tx, "MEMBER_BLOCKED", text, passive=True, about=member.id)
    end_turn(member, tx)
    return "Blocked until the user answers."


def finish(tool: TeamFinish, member: Member, tx: Tx) -> str:
    _hold_for(member, lambda envelope: is_directed(envelope, member), "finished")
    team = member.job
    stranded = [peer for peer in team.shuffled if member.id in peer.awaits and not peer.terminal]
    record(tx, MemberFinished(team=team.id, member=member.id, summary=tool.summary))
    for peer in stranded:
        notify(
            peer, tx, "MEMBER_FINISHED", f"{member.id} finished without answering you.", passive=True, about=member.id
        )
    release_all(member, tx, "member-finished")
    check_quorums(team, tx)
    end_turn(member, tx)
    return "Finished."


def fail(member: Member, tx: Tx, error: str, *, cancelled: bool) -> None:
    team = member.job
    record(tx, MemberErrored(team=team.id, member=member.id, error=error, cancelled=cancelled))
    bounce_unread(member, tx, f"{member.id} {'was cancelled' if cancelled else 'errored'} before reading it")
    release_all(member, tx, "member-errored")
    announce(team, tx, "MEMBER_ERRORED", f"{member.id} has stopped: {quoted(error)}", about=member.id)
    check_quorums(team, tx)
