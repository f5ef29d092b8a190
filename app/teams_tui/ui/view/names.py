"""What agents, jobs and tool calls are called on screen."""

from __future__ import annotations

import json
from functools import lru_cache
from typing import TYPE_CHECKING

from teams_tui.rules.state import LEADER, USER, Agent, State, Target
from teams_tui.ui.draw.styles import id_style
from teams_tui.ui.draw.text import Span, one_line

if TYPE_CHECKING:
    from teams_tui.schema.events.entries import Call

_TELLING = ("command", "pattern", "path", "file_path", "subject", "resource", "choice", "reason", "summary", "body")
_LONGEST_PARSED = 200_000


def address(target: Target) -> str:
    return target.address if isinstance(target, Agent) else target.id


def who(id: str, name: str | None = None) -> Span:
    """By default an agent goes by its id."""
    if id == USER:
        return Span("You", "bold")
    return Span(one_line(name or id), "bold accent" if id == LEADER else f"bold {id_style(id)}")


def named(address: str, state: State) -> Span:
    """For an agent's address or a job's id."""
    if agent := state.agents.get(address):
        return who(agent.id, agent.label)
    return Span(one_line(address), "bold accent" if address == LEADER else "bold")


def arguments(call: Call) -> dict[str, object]:
    try:
        found = json.loads(call.arguments) if len(call.arguments) < _LONGEST_PARSED else None
    except (ValueError, RecursionError):
        found = None
    return found if isinstance(found, dict) else {}


@lru_cache(64)
def gist(call: Call) -> str:
    """The argument that says most about a call."""
    given = arguments(call)
    if isinstance(parts := given.get("tasks") or given.get("members"), list):
        return one_line(", ".join(str(part.get("id", "?")) for part in parts if isinstance(part, dict)))
    values = [given.get(name) for name in _TELLING] + list(given.values())
    return one_line(next((value for value in values if isinstance(value, str) and value), ""))
