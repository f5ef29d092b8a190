"""What the rules can do with a task that is held. None of these needs a driver or a slot."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from pydantic import JsonValue

from teams_tui.rules.graph.state import Task

if TYPE_CHECKING:
    from teams_tui.schema.events.graph import Outcome, Part


class AddParts(NamedTuple):
    part: Part
    names: tuple[str, ...]
    items: tuple[JsonValue, ...] = ()


class Decide(NamedTuple):
    """Ask the user."""

    question: str
    options: tuple[str, ...]
    details: str = ""


class Crown(NamedTuple):
    winner: Task
    by_user: bool = False


class Return(NamedTuple):
    """It goes back to its author."""

    note: str


class End(NamedTuple):
    outcome: Outcome
    result: str | None = None
    error: str | None = None


Move = AddParts | Decide | Crown | Return | End
