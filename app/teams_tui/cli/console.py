"""Opens the console on a session."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Self

from teams_tui.api.location import Location, current_branch
from teams_tui.cli import startup
from teams_tui.config.themes import load_themes
from teams_tui.rules.state import State
from teams_tui.session.client import SessionClient
from teams_tui.ui.app import ConsoleApp
from teams_tui.ui.options import ConsoleOptions, Opening, Switch


async def show_console(
    source: SessionClient | Opening,
    location: Location,
    *,
    banner: str = "",
    attached: bool = False,
    shown: Callable[[], None] = lambda: None,
) -> Switch | None:
    def after_start() -> None:
        startup.end()
        shown()

    def found() -> str:
        from teams_tui.api.doctor import as_text, ways_to_a_model

        return as_text(ways_to_a_model(location.context), location)

    def open_editor(folder: Path, file: Path) -> None:
        from teams_tui.api import editing

        editing.open_editor(context, folder, file)

    def open_shell(folder: Path) -> None:
        from teams_tui.api import editing

        editing.open_shell(context, folder)

    def copy(text: str) -> bool:
        from teams_tui.api import clipboard

        return clipboard.copy(context, text)

    context = location.context
    themes, problems = load_themes(context.home.themes)
    options = ConsoleOptions(
        themes=themes,
        theme=context.settings.theme or "dark",
        keys=context.settings.keys,
        banner=banner,
        attached=attached,
        past=lambda: location.sessions.listings(),
        welcome=found,
        open_editor=open_editor,
        open_shell=open_shell,
        copy=copy,
        branch=lambda: current_branch(location.project),
        problems=tuple(problems),
        shown=after_start,
    )
    return await ConsoleApp(source, options).show()


class EarlyConsole:
    """A console that is up before its session is open. Entering returns once it asks for its client."""

    def __init__(self, state: State, location: Location) -> None:
        self.shown, self._asked = asyncio.Event(), asyncio.Event()
        self._client: asyncio.Future[SessionClient] = asyncio.Future()
        self._task = asyncio.create_task(show_console(Opening(state, self._ask), location, shown=self.shown.set))
        # If it fails first, `watch` raises why.
        self._task.add_done_callback(lambda _: self._asked.set())

    async def _ask(self) -> SessionClient:
        self._asked.set()
        return await self._client

    async def __aenter__(self) -> Self:
        await self._asked.wait()
        return self

    async def watch(self, client: SessionClient) -> Switch | None:
        """Ends when the console has, even if cancelled, so the session outlives it."""
        if not self._client.cancelled():
            self._client.set_result(client)
        return await self._task

    async def __aexit__(self, *_: object) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
