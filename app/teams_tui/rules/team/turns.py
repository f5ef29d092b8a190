"""The course of a member's turn."""

from teams_tui.rules.state import USER, State
from teams_tui.rules.team import prompts
from teams_tui.rules.team.chain import record
from teams_tui.rules.team.lifecycle import fail
from teams_tui.rules.team.mail import notify, post, readable
from teams_tui.rules.team.state import Member
from teams_tui.rules.team.tables import TOOL_HANDLERS
from teams_tui.rules.team.tool_helpers import Held, end_turn
from teams_tui.rules.turns import check_message
from teams_tui.rules.tx import Tx
from teams_tui.schema.events import team as ev
from teams_tui.schema.events.agent import TurnConcluded
from teams_tui.schema.events.entries import Call, Responded
from teams_tui.schema.tools.base import ToolReply, ToolSchema
from teams_tui.schema.tools.team import MEMBER_TOOLS, WRITING_TEAM_TOOLS, TeamBlock, TeamFinish, TeamWait

_COMMANDS_A_RESPONSE = 16
REQUESTS_A_TURN = 100
_REPORT_SECONDS = 300
_LAST_WORDS = {TeamWait.tool_name, TeamBlock.tool_name, TeamFinish.tool_name}
_SETTLED = ToolReply(text="TEAM_SETTLED: the round is over and nothing was done. Answer with your report.", ok=False)


def instructions(member: Member, state: State) -> str:
    return prompts.instructions(member)


def tools(member: Member) -> dict[str, type[ToolSchema]]:
    return WRITING_TEAM_TOOLS if member.job.has_board else MEMBER_TOOLS


def time_limit(member: Member) -> float | None:
    seconds = member.job.resolved.plan.turn_timeout_ms / 1000
    if member.ending:
        return None
    return min(seconds, _REPORT_SECONDS) if member.job.round.settlement else seconds


def next_input(member: Member, tx: Tx) -> str:
    team = member.job
    if member.requests:
        _lift_hold(member, tx)
    if member.requests >= REQUESTS_A_TURN:
        _cut_short(member, tx)
        return ""
    whole = member.digest_seq <= tx.state.launch_seq
    is_behind = whole or member.digest_seq < team.user_edit_seq
    if member.has_assignment and not member.waking_mail and not is_behind:
        return ""
    mail, counted = readable(member), False
    if member.has_assignment:
        senders = {envelope.sender for envelope in mail if envelope.number in member.waking_mail}
        by_peer = not senders.isdisjoint(team.members)
        counted = by_peer and team.has_turns
        if not senders or (by_peer and not counted and USER not in senders):
            mail = []
        if not mail and not is_behind:
            return ""
    text = prompts.wake(member, tx.state, mail, whole=whole)
    numbers = tuple([envelope.number for envelope in mail])
    record(tx, ev.Observed(team=team.id, member=member.id, numbers=numbers, counted=counted))
    return text


def _cut_short(member: Member, tx: Tx) -> None:
    text = f"The turn was ended after {REQUESTS_A_TURN} model requests."
    if member.job.round.settlement:
        tx.emit(TurnConcluded(agent=member.address, error=text))
        return
    # Passive, so that the limit on flushes stops a member that only goes round in circles.
    notify(member, tx, "COMMAND_BUDGET_EXCEEDED", text, passive=True)
    end_turn(member, tx)


def _lift_hold(member: Member, tx: Tx) -> None:
    if member.second_try and member in member.job.held:
        record(tx, ev.HoldLifted(team=member.job.id, member=member.id))


def recap(member: Member, tx: Tx) -> str:
    return prompts.wake(member, tx.state, [], whole=True)


def on_response(member: Member, tx: Tx, response: Responded, final: bool) -> None:
    team = member.job
    if team.round.settlement:
        return
    batch = tuple(call.id for call in response.calls) if len(response.calls) > 1 else ()
    if batch != member.batch:
        record(tx, ev.BatchOffered(team=team.id, member=member.id, calls=batch))
    if member.read_user and response.text.strip() and (final or any(c.name in _LAST_WORDS for c in response.calls)):
        post(team, tx, member.id, "direct", response.text, to=(USER,))


def call(member: Member, tx: Tx, tool: ToolSchema, call_id: str) -> ToolReply | None:
    if member.job.round.settlement:
        return _SETTLED
    # An outside engine does not say where one response ends, so its whole turn has to count as one.
    most = _COMMANDS_A_RESPONSE if member.profile.choice.is_built_in else REQUESTS_A_TURN
    if len(member.calls) > most:
        text = f"Too many commands at once: {most} were applied and {1 + _calls_after(member, call_id)} dropped."
        notify(member, tx, "COMMAND_BUDGET_EXCEEDED", text)
        end_turn(member, tx)
        return ToolReply(text=text, ok=False)
    for value in vars(tool).values():
        if isinstance(value, str):
            check_message(value)
    try:
        return ToolReply(text=TOOL_HANDLERS[type(tool)](tool, member, tx))
    except Held as held:
        _halt(member, tx, tool.tool_name, call_id)
        return ToolReply(text=str(held), ok=False)


def on_refusal(member: Member, tx: Tx, call: Call, reason: str) -> None:
    if call.name in tools(member) and not member.job.round.settlement:
        notify(member, tx, "COMMAND_FAILED", f"{call.name}: {reason}")
        _halt(member, tx, call.name, call.id)


def _halt(member: Member, tx: Tx, name: str, call_id: str) -> None:
    if discarded := _calls_after(member, call_id):
        notify(member, tx, "COMMAND_BATCH_HALTED", f"Calls after {name} that were not run: {discarded}.")
    end_turn(member, tx)


def _calls_after(member: Member, call_id: str) -> int:
    return len(member.batch) - 1 - member.batch.index(call_id) if call_id in member.batch else 0


def close(member: Member, tx: Tx) -> None:
    assert member.ending
    team, (text, error, _, cancelled) = member.job, member.ending
    _lift_hold(member, tx)
    record(tx, ev.MemberRested(team=team.id, member=member.id))
    if team.round.cancel_reason is not None:
        return
    if team.round.settlement:
        error = error or (None if text.strip() else "the reporter's answer was blank")
        record(tx, ev.ReportEnded(team=team.id, member=member.id, report=None if error else text, error=error))
    elif error and not member.terminal:
        fail(member, tx, error, cancelled=cancelled)
