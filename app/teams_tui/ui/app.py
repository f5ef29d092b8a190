"""The console. It shows a session, and passes on the user's commands."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

import textual.screen
from textual import events
from textual.app import App
from textual.screen import Screen
from textual.worker import WorkerFailed

from teams_tui.rules.graph.state import Run
from teams_tui.rules.state import Job, State, Target, job_of
from teams_tui.rules.team.state import Team
from teams_tui.schema.commands.base import UserCommand
from teams_tui.schema.errors import UserError
from teams_tui.schema.theme import Theme
from teams_tui.session.client import SessionClient
from teams_tui.ui import keys, slash
from teams_tui.ui.draw.figures import count
from teams_tui.ui.draw.styles import Palette, textual_theme
from teams_tui.ui.draw.text import Line, clean, one_line
from teams_tui.ui.options import ConsoleOptions, Opening, Switch
from teams_tui.ui.screens.base import Painted
from teams_tui.ui.screens.main import Main
from teams_tui.ui.view.shape import tree
from teams_tui.ui.widgets.lines import Lines

if TYPE_CHECKING:
    from teams_tui.ui.view.session_view import SessionView

T = TypeVar("T")

_LONGEST_TOAST = 1_200
_LONGEST_COPY = 1_000_000

# Streams are paced here, so Textual's own 60 frames a second would only hold back a key that follows a frame.
textual.screen.UPDATE_PERIOD = 1 / 200  # type: ignore[misc]


class Console(App[Switch | None]):
    CSS_PATH = "console.tcss"
    TITLE = "teams-tui"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = keys.bindings(keys.GLOBAL)

    def __init__(self, source: SessionClient | Opening, options: ConsoleOptions) -> None:
        colourless = bool(os.environ.get("NO_COLOR"))
        super().__init__(ansi_color=True if colourless else None)
        self._source, self.options = source, options
        self.state: State = source.state
        self._takes_text, self._joined = asyncio.Event(), asyncio.Event()
        self.main = Main()
        self.selected: Target | None = None
        self._farewell: Screen[bool | None] | None = None
        self._themes = {name: Theme() if colourless else theme for name, theme in options.themes.items()}
        self._themes.setdefault(ConsoleOptions.theme, Theme())
        for name, theme in self._themes.items():
            self.register_theme(textual_theme(name, theme))
        self.theme = options.theme if options.theme in self._themes else ConsoleOptions.theme
        self.palette = self._palette()
        self.stylesheet.set_variables(self.get_css_variables())
        self._styled_as = self.theme

    def refresh_css(self, animate: bool = True) -> None:
        # Textual would parse all styles a second time for the theme that they were first parsed with.
        if self._styled_as != self.theme:
            self._styled_as = self.theme
            super().refresh_css(animate)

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
        """Called when the main screen is mounted, and not yet drawn."""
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

        self.state, self._following = client.state, Following(self, client)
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

    def _fatal_error(self) -> None:
        # Textual would print a traceback with every local variable. The caller says what went wrong instead.
        self.panic()

    async def run_async(self, **options: Any) -> Switch | None:
        try:
            result = await super().run_async(**options)
        finally:
            # When cancelled, Textual may return before its thread has written what restores the terminal.
            if self._driver:
                self._driver.close()
        if error := self._exception:
            raise error.error if isinstance(error, WorkerFailed) else error
        return result

    def _greet(self) -> None:
        from teams_tui.ui.screens.welcome import greet

        self.start(greet(self))

    @property
    def view(self) -> "SessionView":
        return self._following.view

    @property
    def now(self) -> float:
        return self.options.clock()

    @property
    def moment(self) -> int:
        """Changes when a long page is worth making again: with each event, but at most once a second under load."""
        return int(self.now) if self.state.working and self.state.live else -self.state.seq

    def paint(self, *, whole: bool = True) -> None:
        for screen in self.screen_stack:
            if isinstance(screen, Painted) and screen.is_mounted and screen.is_current:
                screen.paint(whole=whole)

    def _palette(self) -> Palette:
        return Palette(self._themes[self.theme], lambda: (a.id for a in self.state.agents.values() if a.job))

    def set_theme(self, theme: str) -> None:
        self.theme = theme
        self.palette = self._palette()
        for screen in self.screen_stack:
            for widget in screen.query(Lines):
                widget.refresh()

    def select(self, target: Target) -> None:
        self.selected = target
        self.paint()

    def select_job(self, id: str) -> None:
        """Select its first task or member."""
        job = self.state.jobs.get(id)
        if isinstance(job, Run):
            self.selected = next(iter(tree(job)))
        elif isinstance(job, Team):
            self.selected = next(iter(job.members.values()))
        self._following.paint_soon()

    @property
    def selected_job(self) -> Job | None:
        """For the leader, the newest."""
        job = job_of(self.selected) if self.selected else None
        return job or next(reversed(self.state.jobs.values()), None)

    async def send(self, command: UserCommand) -> str:
        await self._joined.wait()
        reply = await self._following.client.send(command)
        self.paint()
        return reply

    def command(self, command: UserCommand) -> None:
        """Send without waiting, and show the reply if there is one."""

        async def send() -> None:
            if reply := await self.send(command):
                self.toast(reply)

        self.start(send())

    def start(self, job: Awaitable[object]) -> None:
        async def work() -> None:
            with self.reporting():
                await job

        self.run_worker(work())

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.toast(str(error), error=True)

    def toast(self, text: str, *, error: bool = False) -> None:
        shown = clean(text[:_LONGEST_TOAST]) + "…" * (len(text) > _LONGEST_TOAST)
        # One at a time, since a pile of them would hide the panes. Both steps go through the same queue.
        self.call_later(self.clear_notifications)
        self.notify(shown, severity="error" if error else "information", timeout=8 if error else 3, markup=False)

    def ring(self, text: str) -> None:
        """A bell, and a desktop notification in terminals that know OSC 9."""
        self.bell()
        if self._driver and not self.is_headless:
            self._driver.write(f"\x1b]9;teams-tui: {one_line(text)}\x1b\\")

    def copy(self, text: str) -> None:
        if kept := text[-_LONGEST_COPY:]:
            self.copy_to_clipboard(clean(kept, tabs=True))
            self.toast(f"Copied {'the last ' * (kept != text)}{count(len(kept.splitlines()), 'line')}.")

    def key(self, id: str) -> str:
        return keys.shown(id, self.options.keys)[0]

    def key_from_here(self, id: str) -> str:
        """What to press for a key of the main screen, from where the user is."""
        return f"{self.key('leave-prompt')} " * (self.focused is self.main.prompt) + self.key(id)

    async def ask(self, screen: Screen[T]) -> T:
        return await self.push_screen_wait(screen)

    async def confirm(self, question: str, explanation: str, yes: str) -> bool:
        from teams_tui.ui.screens.dialogs import Confirm

        return bool(await self.ask(Confirm(question, explanation, yes)))

    async def choose(
        self,
        title: str,
        choices: Mapping[str, Line],
        current: str | None = None,
        preview: Callable[[str], None] | None = None,
    ) -> str | None:
        from teams_tui.ui.screens.dialogs import Picker

        return await self.ask(Picker(title, choices, current, preview))

    def leave(self, result: Switch | None) -> None:
        state = self.state
        if state.live and (state.working or state.active) and not self.options.attached:
            afterwards = "" if self.options.banner else ", and “teams-tui resume” continues it"
            loss = f"Work is in progress. It stops now{afterwards}."
        elif self.main.prompt.text.strip():
            loss = "What you have typed has not been sent."
        else:
            self.exit(result)
            return
        from teams_tui.ui.screens.dialogs import Confirm

        self._farewell = Confirm("Leave this session?" if result else "Quit?", loss, "leave" if result else "quit")
        self.push_screen(self._farewell, lambda yes: self.exit(result) if yes else None)

    def action_leave(self) -> None:
        if self.screen is self._farewell:
            self.exit()
        else:
            self.leave(None)

    async def action_quit(self) -> None:
        self.action_leave()

    def action_palette(self) -> None:
        from teams_tui.ui.screens.palette import open_palette

        if self.screen is self.main:
            self.start(open_palette(self))

    def action_slash(self, name: str) -> None:
        if slash.COMMANDS[name].needs_argument:
            self.main.begin_typing(f"/{name} ")
        else:
            self.start(slash.run(self, name, ""))

    async def action_press(self, id: str) -> None:
        await self.run_action(keys.BY_ID[id].action, self.focused or self.screen)
