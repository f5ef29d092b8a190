"""What agents, jobs and tool calls are called on screen."""

from __future__ import annotations

import re

from teams_tui.rules.state import LEADER, USER, Agent, State, Target
from teams_tui.rules.team.state import ITEM, PATH, Team
from teams_tui.ui.draw.styles import id_style
from teams_tui.ui.draw.text import Span, one_line

_SAID_WITHOUT = re.compile(r"^claude-|-\d{4}-?\d\d-?\d\d$|[-:]latest$")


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


def member_named(id: str, team: Team) -> Span:
    return who(id, team.name_of(id))


def claim_words(resource: str) -> str:
    return one_line(resource.removeprefix(ITEM).removeprefix(PATH))


def short_model(agent: Agent) -> str:
    """As people say it: without the provider, the family that they all share, or a date. Then its effort."""
    choice = agent.profile.choice
    model = _SAID_WITHOUT.sub("", (choice.model or "").rpartition("/")[2])
    return one_line(" ".join(filter(None, [None if choice.is_built_in else choice.engine, model, agent.effort])))
