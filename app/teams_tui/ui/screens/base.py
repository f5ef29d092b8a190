"""What all of the console's screens share."""

from typing import ClassVar, TypeVar

from textual.binding import BindingType
from textual.screen import Screen

from teams_tui.ui.widgets.lines import ConsoleWidget, Lines
from teams_tui.ui.widgets.rows import Rows

T = TypeVar("T")


class Painted(Screen[T], ConsoleWidget, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [("tab", "pane(1)"), ("shift+tab", "pane(-1)")]

    def gather(self) -> None:
        """Bring the widgets up to date with the session."""

    def paint(self, *, whole: bool = True) -> None:
        """Unless `whole`, only streamed text has changed."""
        if whole:
            self.gather()
        for widget in self.walk_children(Lines):
            if whole or widget.STREAMS:
                widget.paint()

    def action_pane(self, step: int) -> None:
        if isinstance(pane := self.focus_next() if step > 0 else self.focus_previous(), Rows):
            pane.take_cursor()

    def on_screen_resume(self) -> None:
        self.paint()

    def on_descendant_focus(self) -> None:
        self.paint()

    def on_resize(self) -> None:
        self.paint()
