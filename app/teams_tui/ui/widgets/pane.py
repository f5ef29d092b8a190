"""A framed region that can be scrolled and searched."""

from textual import events

from teams_tui.ui import keys
from teams_tui.ui.draw.text import Line, Span, cells, clip, fit, marked, one_line, plain
from teams_tui.ui.widgets.lines import Lines

_WHEEL = 3


class Pane(Lines, can_focus=True):
    """The frame holds the title, a note and the scroll thumb, so none of them takes a line or a column."""

    BINDINGS = keys.bindings(keys.PANE)

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.sought = ""
        self._dragging_thumb = False

    def caption(self) -> Line:
        raise NotImplementedError

    def note(self) -> Line:
        """For the lower edge."""
        return []

    def content(self, width: int, height: int) -> list[Line]:
        """At most `height` lines, for the inside with its margins."""
        raise NotImplementedError

    def extent(self) -> tuple[float, float]:
        """Where the part last drawn starts and ends, as fractions of the whole."""
        raise NotImplementedError

    def slide(self, lines: int) -> None:
        """Move the view."""
        raise NotImplementedError

    def jump(self, fraction: float) -> None:
        raise NotImplementedError

    async def seek(self, step: int) -> bool:
        """Go to the next place, in the direction of `step`, that holds what is sought."""
        raise NotImplementedError

    def copied(self) -> str:
        raise NotImplementedError

    @property
    def inner_height(self) -> int:
        return max(self.size.height - 2, 1)

    def draw(self, width: int, height: int) -> list[Line]:
        if width < 8 or height < 3:
            return []
        style, inner = "accent" if self.has_focus else "border", height - 2
        lines = self.content(width - 2, inner)
        start, end = self.extent()
        size = max(1, round((end - start) * inner)) if end - start < 1 else 0
        first = inner - size if end >= 1 else min(int(start * inner), inner - size)
        side, thumb = Span("│", style), Span("┃", "accent" if self.has_focus else "muted")
        rows = [
            [side, *fit(self._lit(line), width - 2), thumb if first <= y < first + size else side]
            for y, line in enumerate(lines + [[]] * (inner - len(lines)))
        ]
        title = clip([Span(" "), *self.caption(), Span(" ")], width - 4)
        note = [Span(f"/{one_line(self.sought)}", "warning", "seek(1)")] if self.sought else self.note()
        note = clip([Span(" "), *note, Span(" ")], width - 4) if note else []
        top = [Span("╭─", style), *title, Span("─" * (width - 3 - cells(title)) + "╮", style)]
        bottom = [Span("╰" + "─" * (width - 3 - cells(note)), style), *note, Span("─╯", style)]
        return [top, *rows, bottom]

    def titled(self, name: str) -> Span:
        zoom = "screen.zoom" if self.console.is_main(self.screen) else ""
        return Span(name, "bold accent" if self.has_focus else "bold muted", zoom)

    def _lit(self, line: Line) -> Line:
        if self.sought:
            text, at = plain(line).lower(), 0
            while (at := text.find(self.sought, at)) >= 0:
                line = marked(line, at, at := at + len(self.sought), "warning reverse")
        return line

    def watch_has_focus(self, _has_focus: bool) -> None:
        # Textual's own watcher would restyle the widget, which no rule here needs.
        self.paint()

    def action_move(self, lines: int) -> None:
        self.slide(lines)
        self.paint()

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.inner_height - 1, 1))

    def action_edge(self, fraction: int) -> None:
        self.jump(fraction)
        self.paint()

    async def action_search(self) -> None:
        from teams_tui.ui.screens.dialogs import TextDialog

        async def find(text: str | None) -> None:
            self.sought = (text or "").lower()
            await self.action_seek(0)

        await self.app.push_screen(TextDialog(self.console.palette, "Search", "Text to find in this pane"), find)

    async def action_seek(self, step: int) -> None:
        if self.sought and not await self.seek(step):
            self.console.toast(f"“{self.sought}” is not in this pane.")
            self.sought = ""
        self.paint()

    def action_copy(self) -> None:
        self.console.copy(self.copied())

    def forget(self) -> bool:
        """Drop the search, and say whether there was anything to drop."""
        had, self.sought = bool(self.sought), ""
        self.paint()
        return had

    def on_mouse_scroll_down(self) -> None:
        self.slide(_WHEEL)
        self.paint()

    def on_mouse_scroll_up(self) -> None:
        self.slide(-_WHEEL)
        self.paint()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.x == self.size.width - 1:
            self._dragging_thumb = True
            self.capture_mouse()
            self._drag(event.y)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._dragging_thumb:
            self._drag(event.y)

    def on_mouse_up(self) -> None:
        self._dragging_thumb = False
        self.release_mouse()

    def _drag(self, y: int) -> None:
        self.jump(min(max((y - 1) / max(self.inner_height - 1, 1), 0), 1))
        self.paint()
