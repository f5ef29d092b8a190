"""The rules as a whole. Importing a part registers its folds, handlers and conduct."""

from collections.abc import Iterable
from typing import Any

from teams_tui.rules import approvals, changes, conduct, notes, session, turns
from teams_tui.rules.graph import attempts, control, folds, schedule
from teams_tui.rules.leader import calls
from teams_tui.rules.leader import turns as leader
from teams_tui.rules.state import State
from teams_tui.rules.team import parts as team
from teams_tui.rules.tx import Tx, apply, handle
from teams_tui.schema.commands.base import Command
from teams_tui.schema.events.agent import WaitEnded
from teams_tui.schema.events.base import Record

PARTS = (calls, approvals, notes, session, turns, changes, attempts, control, folds, schedule, team)


def execute(command: Command, tx: Tx) -> Any:
    """Carry out a command and all that follows from it."""
    reply = handle(command, tx)
    advance(tx)
    return reply


def advance(tx: Tx) -> None:
    """Start whatever can start. Those already in a turn go first, then older jobs."""
    state = tx.state
    if not state.live:
        return
    spent = state.budget.reached(state.usage)
    for agent in list(state.waiting.values()):
        on = agent.wait and agent.wait.on
        if (on == "budget" and not spent) or (on == "slot" and (not agent.job or state.has_slot(for_user=True))):
            tx.emit(WaitEnded(agent=agent.address))
    for job in list(state.active.values()):
        conduct.advance(job, tx)
    leader.advance(tx)


def replay(records: Iterable[Record]) -> State:
    state = State()
    for record in records:
        apply(record, state)
    return state
