"""The two panes of a diff: its files, and one file's lines under a cursor."""

from collections.abc import Callable

from teams_tui.ui.draw.figures import changed, count
from teams_tui.ui.draw.text import Line, Span, cells, one_line, spread, styled
from teams_tui.ui.screens.page import TextPage
from teams_tui.ui.view.patch import FilePatch
from teams_tui.ui.view.patch_rows import PatchRows, Row
from teams_tui.ui.widgets.log import Position
from teams_tui.ui.widgets.rows import Rows

_ROWS_OF_CONTEXT = 2


class FileList(Rows[FilePatch]):
    def __init__(self, show: Callable[[FilePatch], None]) -> None:
        super().__init__()
        self._show = show
        self.about: Line = []
        self.marked: set[FilePatch] = set()
        self.comments_on: Callable[[FilePatch], int] = lambda _: 0

    def caption(self) -> Line:
        return [self.titled("Changes"), Span(" · ", "muted"), *self.about]

    def note(self) -> Line:
        total, files = changed([file.change for file in self.items]), count(len(self.items), "file")
        marked = [Span(f"{len(self.marked)} marked of ", "accent")] if self.marked else []
        return [*marked, Span(f"{files} ", "muted"), *total] if total else []

    def pick(self, item: FilePatch) -> None:
        super().pick(item)
        self._show(item)

    def turn_to(self, sought: str, way: int) -> bool:
        """Show the next other file that holds `sought`."""
        at, items = self.index or 0, self.items
        for file in (items[(at + way * distance) % len(items)] for distance in range(1, len(items))):
            if sought in file.text.lower() and any(sought in line.text.lower() for line in file.lines):
                self.pick(file)
                return True
        return False

    def row(self, item: FilePatch, width: int) -> Line:
        comments = self.comments_on(item)
        figures = [*([Span(f"{comments}✎ ", "warning")] if comments else []), *changed([item.change])]
        mark = [Span("● ", "accent") if item in self.marked else Span("○ ", "muted")] if self.marked else []
        folder, slash, name = one_line(item.change.path).rpartition("/")
        # The name says more than the folder, so the folder gives way.
        if (room := width - cells(figures + mark) - len(name) - 2) < len(folder):
            folder = "…" + folder[len(folder) - max(room - 1, 0) :]
        return spread([*mark, Span(folder + slash if slash else "", "muted"), Span(name)], figures, width)


class PatchPage(TextPage):
    """The cursor stays in sight: it moves the view, and the view moves it."""

    def __init__(self) -> None:
        super().__init__("Diff")
        self._cursor = 0

    @property
    def rows(self) -> PatchRows | None:
        return self.blocks if isinstance(self.blocks, PatchRows) else None

    @property
    def at_cursor(self) -> Row | None:
        return self.rows.row(self._cursor) if self.rows else None

    def show_rows(self, rows: PatchRows) -> None:
        """Another file starts at its first change. The same one keeps its line."""
        row = self.at_cursor if self.rows and self.rows.file is rows.file else None
        line = row.line if row else next((line for line in rows.file.lines if line.sign != " "), None)
        self._cursor = rows.index_of(line) if line else 0
        self.show(rows, Position(max(self._cursor - self.inner_height // 3, 0), 0) if row else None)

    def content(self, width: int, height: int) -> list[Line]:
        lines = super().content(width, height)
        rows = self.rows
        if not rows or not (in_sight := [place.block for place in self.places if rows.row(place.block)]):
            return lines
        self._cursor = min(max(self._cursor, in_sight[0]), in_sight[-1])
        return [
            _under_cursor(line) if place.block == self._cursor else line
            for place, line in zip(self.places, lines, strict=True)
        ]

    def action_move(self, lines: int) -> None:
        rows = self.rows
        if not rows or abs(lines) > 1:
            self._cursor += lines
            super().action_move(lines)
            return
        further = range(self._cursor + lines, len(rows) if lines > 0 else -1, lines)
        self._cursor = next((index for index in further if rows.row(index)), self._cursor)
        wanted = min(max(self._cursor + lines * _ROWS_OF_CONTEXT, 0), len(rows) - 1)
        # A row may be wrapped into many lines, and the last one may not fit on the page.
        while (places := self.window_places()) and (places[-1].block < wanted or places[0].block > wanted):
            self.slide(1 if places[-1].block < wanted else -1)
            if self.window_places() == places:
                break
        if self._cursor not in further:
            self.slide(lines)
        self.paint()

    def jump(self, fraction: float) -> None:
        super().jump(fraction)
        self._cursor = int(fraction * len(self.blocks))

    async def seek(self, step: int) -> bool:
        found = await super().seek(step)
        self._cursor = self.hit.block if found and self.hit else self._cursor
        return found

    def clicked(self, x: int, y: int, times: int) -> None:
        if self.rows and 1 <= y <= len(self.places) and self.rows.row(index := self.places[y - 1].block):
            self._cursor = index
            self.paint()
            if times > 1:
                self.app.call_next(self.run_action, "screen.comment")


def _under_cursor(line: Line) -> Line:
    """After the margin comes the line's number."""
    return [Span("▌", "accent"), *styled(line[1:2], "bold text"), *line[2:]]
