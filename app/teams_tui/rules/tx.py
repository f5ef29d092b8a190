"""A transaction: the events of one command, which are journaled together."""

from collections.abc import Callable

from teams_tui.rules.state import State
from teams_tui.schema.events.base import Event, Record


class Tx:
    """Each event is folded into the state as it is emitted. `dispatch.begin` makes one."""

    __slots__ = ("_apply", "now", "records", "state")

    def __init__(self, state: State, now: float, apply: Callable[[Record, State], None]) -> None:
        self.state = state
        self.now = now
        self.records: list[Record] = []
        self._apply = apply

    def emit(self, event: Event) -> None:
        record = Record(self.state.seq + 1, self.now, event)
        self._apply(record, self.state)
        self.records.append(record)
