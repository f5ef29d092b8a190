"""The console as a whole: its screens, its link to the session, and how it ends."""

import asyncio
import io
import sys
from importlib import import_module
from typing import TYPE_CHECKING

import rich.console
from textual import events
from textual.screen import Screen

from teams_tui.schema.commands.base import UserCommand
from teams_tui.session.client import SessionClient
from teams_tui.ui import keys, slash
from teams_tui.ui.console import Console
from teams_tui.ui.options import ConsoleOptions, Opening, Switch
from teams_tui.ui.screens.base import Painted
from teams_tui.ui.screens.main import Main
from teams_tui.ui.view.needs import needs
from teams_tui.ui.widgets.pane import Pane

if TYPE_CHECKING:
    from teams_tui.ui.view.session_view import SessionView


class ConsoleApp(Console):
    CSS_PATH = "console.tcss"
    TITLE = "teams-tui"
    # `action_palette` opens it, under a key that the user can change, and only over the main screen.
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = keys.bindings(keys.GLOBAL)

    def __init__(self, source: SessionClient | Opening, options: ConsoleOptions) -> None:
        super().__init__(source.state, options)
        self.main = Main()
        self._source = source
        self._takes_text, self._joined = asyncio.Event(), asyncio.Event()
        self._farewell: Screen[bool | None] | None = None
        self._fault: BaseException | None = None
        # After a fault Textual would print every local variable. `show` raises the error instead.
        self.error_console = rich.console.Console(file=io.StringIO())

    async def show(self, *, headless: bool = False) -> Switch | None:
        """Until the user leaves. Even if this is cancelled, the terminal is restored before it returns."""
        running = asyncio.create_task(self.run_async(headless=headless))
        try:
            result = await asyncio.shield(running)
        except asyncio.CancelledError:
            import anyio

            self._takes_text.set()
            self._joined.set()
            self.exit()
            with anyio.CancelScope(shield=True):
                await running
            raise
        if self.return_code:
            raise self._fault or RuntimeError("the console failed")
        return result

    def bell(self) -> None:
        """Textual rings it while it handles a fault, which is the one moment at which that can be had."""
        if self.return_code:
            self._fault = self._fault or sys.exception()
        super().bell()

    def get_default_screen(self) -> Main:
        return self.main

    def on_mount(self) -> None:
        self.set_keymap(dict(self.options.keys))
        problems = [f"keys: no binding is called {id!r}." for id in self.options.keys if id not in keys.BY_ID]
        if self.options.theme not in self._themes:
            problems.append(f"There is no theme {self.options.theme!r}. There are: {', '.join(self._themes)}.")
        if text := "\n".join([*self.options.problems, *problems]):
            self.toast(text, error=True)

    async def take_up(self) -> None:
        self._takes_text.set()
        if isinstance(source := self._source, Opening):
            # Not through the app's own queue, where a key may already be waiting for this very thing.
            self.main.call_after_refresh(lambda: self.run_worker(self._open(source)))
        else:
            await self._join(source)

    async def _open(self, opening: Opening) -> None:
        try:
            await asyncio.to_thread(import_module, "teams_tui.ui.following")
            await self._join(await opening.client())
        finally:
            # After a fault, a key that waits must not keep the console from closing.
            self._joined.set()

    async def _join(self, client: SessionClient) -> None:
        from teams_tui.ui.following import Following

        self.state, self._following = client.state, Following(self, self.main, client)
        await self._following.start()
        self._joined.set()
        self.call_after_refresh(self.options.shown)
        if self.state.kind == "leader":
            self.call_after_refresh(self._greet)

    async def on_event(self, event: events.Event) -> None:
        """While a session opens, text can be typed. Other input may need it, and waits with all that follows."""
        if isinstance(self._source, Opening) and isinstance(event, events.InputEvent | events.Paste):
            typed = isinstance(event, events.Key) and (event.is_printable or event.key == "backspace")
            await (self._takes_text if typed else self._joined).wait()
        await super().on_event(event)

    def _greet(self) -> None:
        from teams_tui.ui.screens.welcome import greet

        self.start(greet(self))

    @property
    def view(self) -> "SessionView":
        return self._following.view

    @property
    def is_typing(self) -> bool:
        return self.focused is self.main.prompt

    @property
    def is_untouched(self) -> bool:
        return not self.main.prompt.is_used and self.screen is self.main

    def paint_soon(self) -> None:
        self._following.paint_soon()

    def paint(self, *, whole: bool = True) -> None:
        for screen in self.screen_stack:
            if isinstance(screen, Painted) and screen.is_mounted and screen.is_current:
                screen.paint(whole=whole)

    async def send(self, command: UserCommand) -> str:
        await self._joined.wait()
        reply = await self._following.client.send(command)
        self.paint()
        return reply

    def leave(self, result: Switch | None) -> None:
        state = self.state
        if state.live and (state.working or state.active) and not self.options.attached:
            afterwards = "" if self.options.banner else ", and “teams-tui resume” continues it"
            loss = f"Work is in progress. It stops now{afterwards}."
        elif any(self.comments.values()):
            loss = "Your comments on the changes have not been sent."
        elif self.main.prompt.text.strip():
            loss = "What you have typed has not been sent."
        else:
            self.exit(result)
            return
        from teams_tui.ui.screens.dialogs import Confirm

        self._farewell = Confirm(
            self.palette, "Leave this session?" if result else "Quit?", loss, "leave" if result else "quit"
        )
        self.push_screen(self._farewell, lambda yes: self.exit(result) if yes else None)

    def action_leave(self) -> None:
        if self.screen is self._farewell:
            self.exit()
        else:
            self.leave(None)

    async def action_quit(self) -> None:
        self.action_leave()

    def action_palette(self) -> None:
        from teams_tui.ui.screens.palette import command_palette

        if self.screen is self.main:
            self.push_screen(command_palette())

    def action_respond(self) -> None:
        from teams_tui.ui.screens.approvals import Approvals

        if not needs(self.state):
            self.toast("Nobody needs you.")
        elif not any(isinstance(screen, Approvals) for screen in self.screen_stack):
            self.push_screen(Approvals())

    def action_slash(self, name: str) -> None:
        if slash.COMMANDS[name].needs_argument:
            self.main.begin_typing(f"/{name} ")
        else:
            self.start(slash.run(self, name, ""))

    async def action_press(self, id: str) -> None:
        await self.run_action(keys.BY_ID[id].action, self.focused or self.screen)

    async def action_press_in_pane(self, id: str) -> None:
        """For a key of the panes, though the prompt may have the focus."""
        pane = self.main.focused if isinstance(self.main.focused, Pane) else self.main.panes.chat
        await self.run_action(keys.BY_ID[id].action, pane)
