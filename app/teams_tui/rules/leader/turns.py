"""When the leader wakes, and what it hears."""

from teams_tui.rules import notes
from teams_tui.rules.compaction import compact_to
from teams_tui.rules.leader import prompts
from teams_tui.rules.leader.news import deliver_news
from teams_tui.rules.leader.state import Leader, leader_of
from teams_tui.rules.state import Job, Note, State
from teams_tui.rules.team.state import Team
from teams_tui.rules.turns import abort, answer, check_message, current, is_stopping
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import StopAwaiting
from teams_tui.schema.commands.user import ClearLeader, CompactLeader
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import NoteSent, TurnConcluded, TurnStarted
from teams_tui.schema.events.entries import Began, Responded
from teams_tui.schema.events.leader import (
    AwaitBegan,
    AwaitEnded,
    CompactionAsked,
    CompactionFailed,
    ConversationEnded,
    LeaderHeld,
    Unwatched,
    Watched,
)
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.tools.base import ToolReply

REQUESTS_PER_TURN = 100
_IS_YOURS = "The leader is your own agent program."


def advance(tx: Tx) -> None:
    state = tx.state
    if not (leader := leader_of(state)):
        return
    # The user must not have to wait for a foreground run to be heard.
    spoken_to = any(note.sender == "user" for note in leader.notes)
    for awaited in list(leader.awaits.values()):
        if _has_come(awaited, state) or (spoken_to and not awaited.cancelled):
            _stop_awaiting(leader, tx, awaited)
    for id in [id for id in leader.watched if id not in state.active]:
        tx.emit(Unwatched(job=id))
        tx.emit(NoteSent(agent=leader.address, sender="runtime", text=prompts.digest(state.jobs[id], state)))
    if leader.wants_turn:
        tx.emit(TurnStarted(agent=leader.address))


def _has_come(awaited: AwaitBegan, state: State) -> bool:
    job = state.jobs[awaited.job]
    if job.id not in state.active:
        return True
    if awaited.cancelled:
        return not is_stopping(state.find(awaited.cancelled), state)
    if not isinstance(job, Team):
        return False
    return job.parked if awaited.after_seq is None else job.change_seq > awaited.after_seq


def _stop_awaiting(leader: Leader, tx: Tx, awaited: AwaitBegan, *, timed_out: bool = False) -> None:
    tx.emit(AwaitEnded(call_id=awaited.call_id))
    job = tx.state.jobs[awaited.job]
    reply = ToolReply(text=look(leader, tx, job))
    if awaited.cancelled:
        reply = ToolReply(text=prompts.after_cancel(tx.state.find(awaited.cancelled), job, tx.state))
    elif timed_out and awaited.after_seq is not None and not leader.is_mcp:
        reply = ToolReply(text=f"Nothing changed in {job.id} within {awaited.seconds:g} s.", ok=False)
    answer(leader, tx, awaited.call_id, awaited.tool, reply)


def look(leader: Leader, tx: Tx, job: Job) -> str:
    """The job as it stands. The leader will be told of its end, unless this has told it."""
    if job.id in tx.state.active and job.id not in leader.watched:
        tx.emit(Watched(job=job.id))
    elif job.id not in tx.state.active and job.id in leader.watched:
        tx.emit(Unwatched(job=job.id))
    return prompts.digest(job, tx.state)


def stop_awaiting(command: StopAwaiting, tx: Tx) -> None:
    leader = current(command, tx.state)
    if isinstance(leader, Leader) and (awaited := leader.awaits.get(command.call_id)):
        _stop_awaiting(leader, tx, awaited, timed_out=True)


def instructions(leader: Leader, state: State) -> str:
    return prompts.instructions(leader)


def next_input(leader: Leader, tx: Tx) -> str:
    if leader.requests >= REQUESTS_PER_TURN and not leader.notes:
        tx.emit(TurnConcluded(agent=leader.address, error=f"it used {REQUESTS_PER_TURN} replies without answering"))
    if leader.compaction:
        return "" if leader.requests else prompts.write_notes(leader.compaction.focus)
    return "\n\n".join([*deliver_news(tx), *notes.deliver(leader, tx)])


def on_response(leader: Leader, tx: Tx, response: Responded, final: bool) -> None:
    """With work under way the leader may well have nothing to say yet."""
    if final and not (response.text.strip() or leader.ending or leader.notes or tx.state.active):
        tx.emit(TurnConcluded(agent=leader.address, error="its answer was empty"))


def recap(leader: Leader, tx: Tx) -> str:
    return prompts.recap(tx.state)


def close(leader: Leader, tx: Tx) -> None:
    assert leader.ending
    for awaited in list(leader.awaits.values()):
        _stop_awaiting(leader, tx, awaited)
    if leader.compaction and (leader.ending.error or not leader.ending.text.strip()):
        tx.emit(CompactionFailed())
        tx.emit(Noticed(text="The conversation was not compacted, and is as it was."))
    elif leader.compaction:
        compact_to(leader, tx, recap(leader, tx), leader.ending.text)
        tx.emit(ConversationEnded())
    elif leader.ending.error and not leader.ending.cancelled:
        tx.emit(LeaderHeld())
        tx.emit(Noticed(text=f"The leader failed: {leader.ending.error}"))


def clear(command: ClearLeader, tx: Tx) -> None:
    leader = _idle_leader(tx.state)
    tx.emit(Began(agent=leader.address, title="cleared"))
    tx.emit(ConversationEnded(is_cleared=True))


def compact(command: CompactLeader, tx: Tx) -> None:
    check_message(command.focus)
    _idle_leader(tx.state)
    tx.emit(CompactionAsked(focus=command.focus))


def _idle_leader(state: State) -> Leader:
    if not (leader := leader_of(state)) or not leader.turn:
        raise UserError("You have not talked with the leader yet.")
    if leader.is_mcp:
        raise UserError(f"{_IS_YOURS} Do that there.")
    if leader.working:
        raise UserError("The leader is working. Stop it, or let it finish first.")
    return leader


def tell_leader(leader: Leader, tx: Tx, message: Note) -> None:
    tx.emit(NoteSent(agent=leader.address, sender="user", text=message.text, attached=message.attached))
    if leader.is_mcp:
        tx.emit(Noticed(text=f"{_IS_YOURS} It reads this when it next calls `teams-tui mcp` for this session."))


def cancel_leader(leader: Leader, tx: Tx, reason: str) -> None:
    if leader.is_mcp:
        raise UserError(f"{_IS_YOURS} Stop it there.")
    if not leader.working:
        raise UserError("The leader is not working.")
    abort(leader, tx, reason, cancelled=True)


def retry_leader(leader: Leader, tx: Tx, comment: str) -> None:
    if leader.working or not (leader.ending and leader.ending.error):
        raise UserError("The leader has no failed turn to retry.")
    tx.emit(NoteSent(agent=leader.address, sender="user" if comment else "runtime", text=comment or "Go on."))
