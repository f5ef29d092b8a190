"""What every screen and widget may ask of the console. `app.py` puts the screens into it."""

import asyncio
import os
import sys
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from textual.app import App, SuspendNotSupported
from textual.screen import Screen
from textual.widget import Widget

from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import Job, State, Target, job_of
from teams_tui.rules.team.state import Team
from teams_tui.schema.commands.base import UserCommand
from teams_tui.schema.errors import UserError
from teams_tui.schema.theme import Theme
from teams_tui.schema.truncation import cut
from teams_tui.ui import keys
from teams_tui.ui.draw.figures import count
from teams_tui.ui.draw.styles import Palette, textual_theme
from teams_tui.ui.draw.text import Line, clean, one_line
from teams_tui.ui.options import ConsoleOptions, Switch
from teams_tui.ui.terminal import Terminal
from teams_tui.ui.view.shape import tree

if TYPE_CHECKING:
    from teams_tui.schema.commands.user import LineComment
    from teams_tui.ui.view.session_view import SessionView

T = TypeVar("T")
LineKey = tuple[str, str, int]
"""Whose diff, which file, and which of its lines."""

_LONGEST_TOAST = 1_200
_LONGEST_COPY = 1_000_000


class Console(App[Switch | None]):
    def __init__(self, state: State, options: ConsoleOptions) -> None:
        colourless = bool(os.environ.get("NO_COLOR"))
        super().__init__(Terminal, ansi_color=True if colourless else None)
        self.state, self.options = state, options
        self.selected: Target | None = None
        self.unfolded: set[Task] = set()
        """The tasks all of whose parts are shown."""
        self.selected_seq = 0
        """When the user made the selection. 0 for one that we made for them."""
        self.comments: defaultdict[str, dict[LineKey, LineComment]] = defaultdict(dict)
        """Those not sent yet, by job."""
        self.branch = state.branch
        """The one that the user's files are on now."""
        self._is_suspended = False
        self._themes = {name: Theme() if colourless else theme for name, theme in options.themes.items()}
        self._themes.setdefault(ConsoleOptions.theme, Theme())
        for name, theme in self._themes.items():
            self.register_theme(textual_theme(name, theme))
        self.theme = options.theme if options.theme in self._themes else ConsoleOptions.theme
        self.palette = self._palette()
        self.stylesheet.set_variables(self.get_css_variables())
        self._styled_as = self.theme

    @property
    def view(self) -> "SessionView":
        raise NotImplementedError

    @property
    def is_typing(self) -> bool:
        """Whether the prompt has the focus."""
        raise NotImplementedError

    @property
    def is_untouched(self) -> bool:
        """Whether the user has yet to type or open anything."""
        raise NotImplementedError

    async def take_up(self) -> None:
        """Before the main screen is first drawn."""
        raise NotImplementedError

    async def send(self, command: UserCommand) -> str:
        raise NotImplementedError

    def paint(self, *, whole: bool = True) -> None:
        raise NotImplementedError

    def paint_soon(self) -> None:
        raise NotImplementedError

    def leave(self, result: Switch | None) -> None:
        """After asking, if that would lose something."""
        raise NotImplementedError

    def is_main(self, screen: object) -> bool:
        return screen is self.screen_stack[0]

    def refresh_css(self, animate: bool = True) -> None:
        # Textual would parse all styles a second time for the theme that they were first parsed with.
        if self._styled_as != self.theme:
            self._styled_as = self.theme
            super().refresh_css(animate)

    @property
    def now(self) -> float:
        return self.options.clock()

    @property
    def moment(self) -> int:
        """Changes when a long page is worth making again: with each event, but at most once a second under load."""
        return int(self.now) if self.state.working and self.state.live else -self.state.seq

    def _palette(self) -> Palette:
        return Palette(self._themes[self.theme], lambda: (a.id for a in self.state.agents.values() if a.job))

    def set_theme(self, theme: str) -> None:
        self.theme = theme
        self.palette = self._palette()
        for screen in self.screen_stack:
            for widget in screen.walk_children(Widget):
                widget.refresh()

    def select(self, target: Target) -> None:
        self.selected, self.selected_seq = target, self.state.seq
        self.paint()

    def select_job(self, id: str) -> None:
        """Select its first task or member."""
        job, self.selected_seq = self.state.jobs.get(id), 0
        if isinstance(job, Run):
            self.selected = next(iter(tree(job)))
        elif isinstance(job, Team):
            self.selected = next(iter(job.members.values()))
        self.paint_soon()

    @property
    def selected_job(self) -> Job | None:
        """For the leader, the newest."""
        job = job_of(self.selected) if self.selected else None
        return job or next(reversed(self.state.jobs.values()), None)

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
        shown = clean(cut(text, _LONGEST_TOAST, "…"))
        # One at a time, since a pile of them would hide the panes. Both steps go through the same queue.
        self.call_later(self.clear_notifications)
        self.notify(shown, severity="error" if error else "information", timeout=8 if error else 3, markup=False)

    def ring(self, text: str) -> None:
        """A bell, and a desktop notification in terminals that know OSC 9."""
        if self._is_suspended:
            return
        self.bell()
        # Textual draws on this stream too, a whole frame at a time.
        if sys.__stderr__ and not self.is_headless:
            print(f"\x1b]9;teams-tui: {one_line(text)}\x1b\\", end="", file=sys.__stderr__, flush=True)

    async def hand_over_terminal(self, program: Callable[[], None]) -> None:
        """The session goes on meanwhile, and nothing is drawn."""
        failure = None
        self._is_suspended = True
        try:
            with self.batch_update(), self.suspend():
                try:
                    await asyncio.to_thread(program)
                except UserError as error:  # Textual takes the terminal back only if this block ends well.
                    failure = error
        except SuspendNotSupported:
            failure = UserError("This terminal cannot be handed to another program.")
        finally:
            self._is_suspended = False
        if failure:
            raise failure

    def copy(self, text: str) -> None:
        async def copy(kept: str, lines: str) -> None:
            self.copy_to_clipboard(kept)
            if await asyncio.to_thread(self.options.copy, kept):
                self.toast(f"Copied {lines}.")
            else:
                self.toast(f"Sent {lines} to the terminal's clipboard, if it has one.")

        if kept := text[-_LONGEST_COPY:]:
            lines = count(len(kept.splitlines()), "line")
            self.start(copy(clean(kept, tabs=True), lines if kept == text else f"the last {lines}"))

    def key(self, id: str) -> str:
        return keys.shown(id, self.options.keys)[0]

    def key_from_here(self, id: str) -> str:
        """What to press for a key of the main screen, from where the user is."""
        return f"{self.key('leave-prompt')} {self.key(id)}" if self.is_typing else self.key(id)

    async def ask(self, screen: Screen[T]) -> T:
        return await self.push_screen_wait(screen)

    async def confirm(self, question: str, explanation: str, yes: str) -> bool:
        from teams_tui.ui.screens.dialogs import Confirm

        return bool(await self.ask(Confirm(self.palette, question, explanation, yes)))

    async def ask_text(self, title: str, hint: str, value: str = "") -> str | None:
        from teams_tui.ui.screens.dialogs import TextDialog

        return await self.ask(TextDialog(self.palette, title, hint, value))

    async def choose(
        self,
        title: str,
        choices: Mapping[str, Line],
        current: str | None = None,
        preview: Callable[[str], None] | None = None,
    ) -> str | None:
        from teams_tui.ui.screens.dialogs import Picker

        return await self.ask(Picker(self.palette, title, choices, current, preview))
