"""Opens the console on a door."""

from collections.abc import Callable

from teams_tui.config.context import Context
from teams_tui.config.themes import load_themes
from teams_tui.journal.shelf import Shelf
from teams_tui.session.door import Door
from teams_tui.ui.app import Console
from teams_tui.ui.options import ConsoleOptions, Switch

from . import startup
from .doctor import welcome


async def show_console(
    door: Door, context: Context, *, banner: str = "", attached: bool = False, shown: Callable[[], None] = lambda: None
) -> Switch | None:
    def after_first_frame() -> None:
        startup.end()
        shown()

    themes, problems = load_themes(context.home.themes)
    state = door.state
    options = ConsoleOptions(
        themes=themes,
        theme=context.settings.theme or "dark",
        keys=context.settings.keys,
        banner=banner,
        attached=attached,
        past=Shelf(context.home.sessions(context.project)).listings,
        welcome="" if state.model or state.engine or state.groups else welcome(context),
        problems=tuple(problems),
        shown=after_first_frame,
    )
    switch: Switch | None = await Console(door, options).run_async()
    return switch
