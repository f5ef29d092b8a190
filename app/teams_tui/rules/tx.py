"""How commands become events, and events become state."""

from functools import cache, singledispatch
from typing import Any

from teams_tui.rules.state import State
from teams_tui.schema.commands.base import Command
from teams_tui.schema.events.base import Event, Record


@singledispatch
def fold(event: Event, state: State) -> None:
    """Change `state` by one event. Events that only the user needs to see have no fold."""


# Every fold is registered on import, and looking one up afresh costs as much as most of them.
_fold_of = cache(fold.dispatch)


def apply(record: Record, state: State) -> None:
    state.seq, state.at, event = record
    _fold_of(type(event))(event, state)


class Tx:
    """The events of one command, which are journaled together. Each is folded as it is emitted."""

    __slots__ = ("now", "records", "state")

    def __init__(self, state: State, now: float) -> None:
        self.state = state
        self.now = now
        self.records: list[Record] = []

    def emit(self, event: Event) -> None:
        record = Record(self.state.seq + 1, self.now, event)
        apply(record, self.state)
        self.records.append(record)


@singledispatch
def handle(command: Command, tx: Tx) -> Any:
    """Emit a command's events and return its reply, or raise UserError."""
    raise NotImplementedError(type(command))
