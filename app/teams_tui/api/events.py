"""What happens in a session, as a program follows it."""

from dataclasses import dataclass, field
from typing import Any, Self

from teams_tui.api import progress
from teams_tui.rules.state import State
from teams_tui.schema.base import FrozenModel
from teams_tui.schema.events.base import Delta, Record
from teams_tui.schema.events.stored import STORED_NAMES

STREAMED = "Streamed"


@dataclass(frozen=True)
class Event:
    type: str
    """Its name in the journal, such as `TaskEnded`, or `Streamed` for a piece of a reply."""
    at: float
    agent: str | None
    """The address of the task, member or leader that it is about."""
    text: str | None
    """A line for people, if it is worth one. For `Streamed`, the piece itself."""
    _fields: FrozenModel | Delta = field(repr=False)

    @property
    def data(self) -> dict[str, Any]:
        return self._fields._asdict() if isinstance(self._fields, Delta) else self._fields.model_dump(mode="json")

    @classmethod
    def of(cls, update: Record | Delta, state: State) -> Self:
        if isinstance(update, Delta):
            return cls(STREAMED, state.at, update.agent, update.text, update)
        event = update.event
        name = STORED_NAMES[type(event)].partition("/")[0]
        return cls(name, update.at, getattr(event, "agent", None), progress.line(event, state), event)

    def to_json(self) -> dict[str, Any]:
        return {"at": self.at, "type": self.type, **self.data}
