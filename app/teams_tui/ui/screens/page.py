"""A page of text over the whole screen."""

from collections.abc import Callable

from textual.app import ComposeResult

from teams_tui.ui import keys
from teams_tui.ui.draw.blocks import Block
from teams_tui.ui.draw.text import Line, Span
from teams_tui.ui.panes.bars import Footer, Header
from teams_tui.ui.screens.base import Painted
from teams_tui.ui.widgets.log import Log
from teams_tui.ui.widgets.pane import Pane


class TextPage(Log):
    """A log that is read from the top."""

    def __init__(self, title: str, about: Line | None = None) -> None:
        super().__init__(follows=False)
        self._title, self.about = title, about

    def caption(self) -> Line:
        return [self.titled(self._title), *([Span(" · ", "muted"), *self.about] if self.about else [])]

    def note(self) -> Line:
        start, end = self.extent()
        if end - start >= 1:
            return []
        lines = self.lines_in_sight()
        where = "lines {}–{} of {}".format(*lines) if lines else f"{start:.0%}–{end:.0%}"
        return [Span(f"{where} · ↓ more" if end < 1 else where, "muted", "page(1)")]


class Overlay(Painted[None]):
    """A screen that is opened from the main one, and closed again."""

    BINDINGS = keys.bindings(keys.PAGE)

    def action_close(self) -> None:
        if not (isinstance(self.focused, Pane) and self.focused.forget()):
            self.leave()

    def leave(self) -> None:
        if self.is_active:
            self.dismiss()


class Page(Overlay):
    def __init__(self, title: str, blocks: Callable[[], list[Block]], about: Line | None = None) -> None:
        super().__init__()
        self._page, self._blocks = TextPage(title, about), blocks
        self._made_at: object = None

    def compose(self) -> ComposeResult:
        yield Header()
        yield self._page
        yield Footer(lambda: ["search", "copy", "unfold", "close"])

    def gather(self) -> None:
        if self._made_at != self.console.moment:
            self._made_at, self._page.blocks = self.console.moment, self._blocks()
