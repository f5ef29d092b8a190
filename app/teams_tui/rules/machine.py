"""The rules as a whole. Importing a part registers its folds, handlers and conduct."""

from collections.abc import Iterable
from typing import Any

from teams_tui.schema.commands.base import Command
from teams_tui.schema.events.agent import WaitEnded
from teams_tui.schema.events.base import Record

from . import approvals, conduct, notes, session, turns, work
from .graph import attempts, control, folds, schedule
from .leader import calls
from .leader import turns as leader
from .state import State
from .team import parts as team
from .tx import Tx, apply, handle

PARTS = (calls, approvals, notes, session, turns, work, attempts, control, folds, schedule, team)


def execute(command: Command, tx: Tx) -> Any:
    """Carry out a command and all that follows from it."""
    reply = handle(command, tx)
    advance(tx)
    return reply


def advance(tx: Tx) -> None:
    """Start whatever can start. Those already in a turn go first, then older groups."""
    state = tx.state
    if not state.live:
        return
    spent = state.budget.reached(state.usage)
    for agent in list(state.waiting.values()):
        on = agent.wait and agent.wait.on
        if (on == "budget" and not spent) or (on == "slot" and (not agent.group or state.has_slot(for_user=True))):
            tx.emit(WaitEnded(agent=agent.address))
    for group in list(state.active.values()):
        conduct.advance(group, tx)
    leader.advance(tx)


def replay(records: Iterable[Record]) -> State:
    state = State()
    for record in records:
        apply(record, state)
    return state
