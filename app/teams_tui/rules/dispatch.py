"""The rules as a whole: commands become events, and events become state."""

from collections.abc import Iterable
from typing import Any

from teams_tui.rules import limits, questions
from teams_tui.rules.agent_kinds import job_kind
from teams_tui.rules.leader import turns as leader
from teams_tui.rules.leader.news import NEWS
from teams_tui.rules.state import State
from teams_tui.rules.tables import FOLDS, HANDLERS
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.base import Command
from teams_tui.schema.events.agent import WaitEnded
from teams_tui.schema.events.base import Record


def begin(state: State, now: float) -> Tx:
    return Tx(state, now, apply)


def execute(command: Command, tx: Tx) -> Any:
    """Carry out a command and all that follows from it. A UserError refuses it, and comes before any event."""
    reply = HANDLERS[type(command)](command, tx)
    advance(tx)
    return reply


def advance(tx: Tx) -> None:
    """Start whatever can start. Those already in a turn go first, then older jobs."""
    state = tx.state
    if not state.live:
        return
    if state.approvals and not state.attended:
        questions.dismiss_all(tx)
    if state.waiting:
        limits.release_moved(tx)
    spent = state.budget.reached(state.usage)
    for agent in list(state.waiting.values()):
        on = agent.wait and agent.wait.on
        if (on == "budget" and not spent) or (on == "slot" and (not agent.job or state.has_slot(for_user=True))):
            tx.emit(WaitEnded(agent=agent.address))
    for job in list(state.active.values()):
        job_kind(job).advance(job, tx)
    leader.advance(tx)


def apply(record: Record, state: State) -> None:
    state.seq, state.at, event = record
    if fold := FOLDS[type(event)]:
        fold(event, state)
    if (tell := NEWS.get(type(event))) and (news := tell(event, state)):
        state.news.append(news)


def replay(records: Iterable[Record]) -> State:
    state = State()
    for record in records:
        apply(record, state)
    return state
