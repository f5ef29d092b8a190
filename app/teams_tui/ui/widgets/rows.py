"""A list with a cursor."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from teams_tui.ui.draw.text import Line, Span, fit, plain, styled
from teams_tui.ui.widgets.pane import Pane

T = TypeVar("T")
_UNCLIPPED = 300


class Rows(Pane, Generic[T]):
    """The cursor is on an item, not a position, so it stays put while rows come and go."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.items: Sequence[T] = ()
        self._top = 0
        self._current: T | None = None
        self._in_sight: T | None = None
        self._scrolled_away = False

    def row(self, item: T, width: int) -> Line:
        raise NotImplementedError

    def blank(self) -> Line:
        """What to show while there are no items."""
        return []

    @property
    def current(self) -> T | None:
        return self._current

    def pick(self, item: T) -> None:
        self._current = item
        self.paint()

    def take_cursor(self) -> None:
        """The user came here with Tab."""

    def enter(self) -> None:
        """A row was clicked twice."""

    @property
    def index(self) -> int | None:
        current = self.current
        return self.items.index(current) if current is not None and current in self.items else None

    def content(self, width: int, height: int) -> list[Line]:
        index = self.index
        if self._in_sight != self.current:
            self._in_sight, self._scrolled_away = self.current, False
        if index is not None and not self._scrolled_away:
            # One row of context keeps a heading above its first row in sight.
            self._top = max(min(self._top, index - 1), index - height + 1)
        self._top = max(0, min(self._top, len(self.items) - height))
        lines = []
        for at, item in enumerate(self.items[self._top : self._top + height], self._top):
            line = fit(self.row(item, width - 2), width - 1)
            lines.append(self._under_cursor(line) if at == index else [Span(" "), *line])
        return lines or [[Span(" "), *self.blank()]]

    def _under_cursor(self, line: Line) -> Line:
        """It is lit only where the keys would move it."""
        return styled([Span("▌", "accent"), *line], "selection") if self.has_focus else [Span("▌", "muted"), *line]

    def extent(self) -> tuple[float, float]:
        total = len(self.items) or 1
        return self._top / total, min((self._top + self.inner_height) / total, 1)

    def slide(self, lines: int) -> None:
        self._top += lines
        self._scrolled_away = True

    def jump(self, fraction: float) -> None:
        self._go(round(fraction * (len(self.items) - 1)))

    def action_move(self, lines: int) -> None:
        index = self.index
        self._go(0 if index is None else index + lines)

    def _go(self, index: int) -> None:
        if self.items:
            self._scrolled_away = False
            self.pick(self.items[max(0, min(index, len(self.items) - 1))])

    async def seek(self, step: int) -> bool:
        start, total = (self.index or 0) + step, len(self.items)
        for distance in range(total):
            index = (start + distance * (step or 1)) % total
            if self.sought in plain(self.row(self.items[index], _UNCLIPPED)).lower():
                self._go(index)
                return True
        return False

    def copied(self) -> str:
        return "" if self.current is None else " ".join(plain(self.row(self.current, _UNCLIPPED)).split())

    def clicked(self, x: int, y: int, times: int) -> None:
        if times > 1:
            self.enter()
        elif 1 <= y <= self.inner_height and x < self.size.width - 1 and self._top + y <= len(self.items):
            self._go(self._top + y - 1)
            self._in_sight = self.current
