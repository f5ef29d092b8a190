"""Choosing another model or engine for agents whose quota is spent."""

from teams_tui.schema.commands.user import ListEngines, ListModels, MoveOn
from teams_tui.schema.model_choice import ENGINES
from teams_tui.ui.console import Console
from teams_tui.ui.draw.text import Span, one_line

_BY_NAME = "/"


async def choose_other(console: Console, agent: str) -> MoveOn | None:
    spent = console.state.agents[agent].profile.choice
    models = [name for name in (await console.send(ListModels())).splitlines() if name != spent.model]
    engines = [name for name in (await console.send(ListEngines())).splitlines() if name != spent.engine]
    choices = {name: [Span(one_line(name))] for name in models}
    choices |= {name: [Span(one_line(name)), Span("  engine", "muted")] for name in engines}
    chosen = await console.choose("Go on with", choices | {_BY_NAME: [Span("Another, by name", "muted")]})
    if chosen == _BY_NAME:
        chosen = await console.ask_text("Go on with", "PROVIDER/NAME, or an engine and its model")
    if not chosen or not chosen.strip():
        return None
    first, _, rest = chosen.strip().partition(" ")
    if first in (*ENGINES, *engines, spent.engine):
        return MoveOn(agent=agent, engine=first, model=rest)
    return MoveOn(agent=agent, model=first)
