"""What the user and the leader can do to a team: start, write to, cancel and retry."""

from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import USER, Note
from teams_tui.rules.team.chain import record
from teams_tui.rules.team.lifecycle import fail
from teams_tui.rules.team.mail import announce, post, quoted
from teams_tui.rules.team.state import Member, Team
from teams_tui.rules.turns import abort, check_message
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import StartTeam
from teams_tui.schema.errors import UserError
from teams_tui.schema.events import team as ev
from teams_tui.schema.events.session import Noticed

_GO_ON = "Go on from where you were stopped."


def start_team(command: StartTeam, tx: Tx, *, by_leader: bool = False, host: str | None = None) -> str:
    id, plan = tx.state.next_id("team"), command.resolved.plan
    record(tx, ev.TeamStarted(team=id, resolved=command.resolved, host=host))
    team = tx.state.jobs[id]
    assert isinstance(team, Team)
    starter = team.members.get(plan.start_member_id or "")
    record(
        tx, ev.RoundStarted(team=id, index=1, objective=plan.objective, reporter=plan.reporter_id, sealed=not starter)
    )
    _write(team, tx, starter, plan.initial_message or plan.objective, by_leader=by_leader)
    for notice in command.resolved.notices:
        tx.emit(Noticed(text=notice))
    return id


def _write(team: Team, tx: Tx, member: Member | None, text: str, *, by_leader: bool = False) -> None:
    post(team, tx, USER, "direct" if member else "public", text, to=(member.id,) if member else (), by_leader=by_leader)


def revive(members: list[Member], tx: Tx) -> None:
    for member in members:
        if member.lifecycle != "active":
            record(tx, ev.MemberRevived(team=member.job.id, member=member.id))


def require_listening(team: Team) -> None:
    if team.round.ended:
        if (host := team.host) and not (isinstance(host, Task) and host.team is team and host.wait):
            raise UserError(f"{team.id} did the task {host.address}. Write to that.")
        return
    if team.round.cancel_reason is not None:
        raise UserError(f"{team.id} is still stopping. Write again in a moment.")
    if team.round.settlement:
        raise UserError(f"{team.id} has settled and is writing its report. Write again once that is done.")


def take_up(team: Team, tx: Tx) -> None:
    """If the round has ended, go on with the same work in a new one, which has a new turn budget."""
    require_listening(team)
    if (last := team.round).ended:
        index, reporter = last.index + 1, last.named_reporter
        record(
            tx, ev.RoundStarted(team=team.id, index=index, objective=last.objective, reporter=reporter, continues=True)
        )


def _open(team: Team, tx: Tx, member: Member | None, text: str) -> None:
    """After the round's end, an answer to a blocked member takes the work up. Any other message is a new objective."""
    require_listening(team)
    answers = member.lifecycle == "blocked" if member else bool(team.blocked)
    if team.round.ended and not answers:
        index, reporter = team.round.index + 1, member.id if member else team.resolved.plan.reporter_id
        record(tx, ev.RoundStarted(team=team.id, index=index, objective=text, reporter=reporter, sealed=not member))
    else:
        take_up(team, tx)


def tell_member(member: Member, tx: Tx, message: Note) -> None:
    """The whole team has read a blocked member's question, so it reads the answer too."""
    team, question = member.job, member.blocked_reason
    _open(team, tx, member, message.text)
    revive([member], tx)
    _write(team, tx, member, message.whole, by_leader=message.sender == "leader")
    if question:
        text = f"{member.id} had asked {quoted(question)}. The user answered:\n{message.text}"
        announce(team, tx, "USER_ANSWERED", text, passive=True, about=member.id, spares=member.id)


def tell_team(team: Team, tx: Tx, message: Note) -> None:
    _open(team, tx, None, message.text)
    # Writing to everyone should not undo a cancel, or run into the same error again, while others can listen.
    revive([member for member in team.shuffled if member.lifecycle != "errored"] or team.shuffled, tx)
    _write(team, tx, None, message.whole)


def prompt_member(member: Member, tx: Tx, text: str) -> None:
    """The leader's message. Unlike the user's, it revives nobody in a live round."""
    if not text.strip():
        raise UserError("The message is empty.")
    check_message(text)
    require_listening(member.job)
    if member.terminal and not member.job.round.ended:
        raise UserError(f"{member.id} has {member.lifecycle}. Prompt another member, or wait for the round to end.")
    tell_member(member, tx, Note("leader", text))


def cancel_member(member: Member, tx: Tx, reason: str) -> None:
    round = member.job.round
    if member.working and (round.settlement or not member.terminal):
        abort(member, tx, reason, cancelled=True)
    elif member.terminal:
        raise UserError(f"{member.label} has already {member.lifecycle}.")
    elif round.settlement or round.cancel_reason is not None:
        raise UserError(f"{member.label} is not working: its round is over.")
    else:
        fail(member, tx, reason, cancelled=True)


def cancel_team(team: Team, tx: Tx, reason: str) -> None:
    if team.round.cancel_reason is not None:
        return
    if team.round.ended:
        raise UserError(f"{team.id} has already settled.")
    record(tx, ev.RoundCancelled(team=team.id, reason=reason))
    for member in team.running.values():
        abort(member, tx, reason, cancelled=True)


def retry_member(member: Member, tx: Tx, comment: str) -> None:
    if member.lifecycle != "errored":
        raise UserError(f"{member.label} has not errored. To give it more to do, write to it.")
    take_up(member.job, tx)
    revive([member], tx)
    _write(member.job, tx, member, comment or _GO_ON)


def retry_team(team: Team, tx: Tx, comment: str) -> None:
    round = team.round
    cut_short = round.ended and (round.cancel_reason is not None or round.settlement == "exhausted")
    members = [m for m in team.shuffled if m.lifecycle == "errored" or (cut_short and m.lifecycle == "active")]
    if not members:
        raise UserError(f"No member of {team.id} has errored or was cut short. To give one more to do, write to it.")
    take_up(team, tx)
    revive(members, tx)
    for member in members:
        _write(team, tx, member, comment or _GO_ON)
