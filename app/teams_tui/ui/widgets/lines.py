"""The base of everything that the console draws itself."""

from itertools import zip_longest
from typing import cast

from rich.cells import cell_len
from rich.segment import Segment
from textual import events
from textual.cache import LRUCache
from textual.geometry import NULL_SIZE, Region
from textual.strip import Strip
from textual.widget import Widget

from teams_tui.ui.console import Console
from teams_tui.ui.draw.text import Line, Span, fit


class ConsoleWidget(Widget):
    @property
    def console(self) -> Console:
        return cast(Console, self.app)


class Lines(ConsoleWidget):
    """Draws a list of lines, and sends the terminal only those that changed."""

    ALLOW_SELECT = False
    STREAMS = False
    """Whether it shows streamed text, and so is painted every frame."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._drawn: list[Line] = []
        self._drawn_for = NULL_SIZE
        self._strips: LRUCache[tuple[Span, ...], Strip] = LRUCache(200)
        self._look = ("", 0)

    def draw(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def paint(self) -> None:
        size = self.size
        if not size:
            self._drawn_for = NULL_SIZE
            return
        before, self._drawn, self._drawn_for = self._drawn, self.draw(*size), size
        if changed := [y for y, (old, new) in enumerate(zip_longest(before, self._drawn)) if old != new]:
            self.refresh(*(Region(0, y, size.width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._drawn_for != (size := self.size):
            self._drawn, self._drawn_for = self.draw(*size), size
        # These widgets have no border or padding, so Textual's own pass over each line would add nothing but time.
        if (look := (self.app.theme, size.width)) != self._look:
            self._look = look
            self._strips.clear()
        strips = [self._strip(tuple(self._drawn[y]) if y < len(self._drawn) else ()) for y in crop.line_range]
        return strips if crop.width == size.width else [strip.crop(crop.x, crop.right) for strip in strips]

    def _strip(self, line: tuple[Span, ...]) -> Strip:
        """Kept by content, so that a line that only moved is not made again."""
        if (strip := self._strips.get(line)) is None:
            palette, width = self.console.palette, self._drawn_for.width
            strip = Strip([Segment(span.text, palette[span.style]) for span in fit(list(line), width)], width)
            for filter in self.get_line_filters():
                strip = strip.apply_filter(filter, self.background_colors[1])
            self._strips[line] = strip
        return strip

    def _span_at(self, x: int, y: int) -> Span | None:
        for span in self._drawn[y] if 0 <= y < len(self._drawn) else ():
            if (x := x - cell_len(span.text)) < 0:
                return span
        return None

    async def on_click(self, event: events.Click) -> None:
        if not (at := event.get_content_offset(self)):
            return
        if (span := self._span_at(*at)) and span.action:
            await self.run_action(span.action)
        else:
            self.clicked(at.x, at.y, event.chain)

    def clicked(self, x: int, y: int, times: int) -> None:
        """A click on a place that has no action of its own."""
