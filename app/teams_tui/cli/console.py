"""Opens the console on a door."""

import asyncio
from collections.abc import Callable
from typing import Self

from teams_tui.cli import startup
from teams_tui.config.context import Context
from teams_tui.config.themes import load_themes
from teams_tui.rules.state import State
from teams_tui.schema.listing import Listing
from teams_tui.session.client import SessionClient
from teams_tui.ui.app import Console
from teams_tui.ui.options import ConsoleOptions, Opening, Switch


async def show_console(
    source: SessionClient | Opening,
    context: Context,
    *,
    banner: str = "",
    attached: bool = False,
    shown: Callable[[], None] = lambda: None,
) -> Switch | None:
    def after_start() -> None:
        startup.end()
        shown()

    def past() -> list[Listing]:
        from teams_tui.journal.session_store import SessionStore

        return SessionStore(context.home.sessions(context.project)).listings()

    def found() -> str:
        from teams_tui.cli.commands.doctor import welcome

        return welcome(context)

    themes, problems = load_themes(context.home.themes)
    options = ConsoleOptions(
        themes=themes,
        theme=context.settings.theme or "dark",
        keys=context.settings.keys,
        banner=banner,
        attached=attached,
        past=past,
        welcome=found,
        problems=tuple(problems),
        shown=after_start,
    )
    switch: Switch | None = await Console(source, options).run_async()
    return switch


class EarlyConsole:
    """A console that is up before its session is open. Entering returns once it asks for its door."""

    def __init__(self, state: State, context: Context) -> None:
        self.shown, self._asked = asyncio.Event(), asyncio.Event()
        self._client: asyncio.Future[SessionClient] = asyncio.Future()
        self._task = asyncio.create_task(show_console(Opening(state, self._ask), context, shown=self.shown.set))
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
