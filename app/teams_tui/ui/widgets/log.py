"""A scrolling view of blocks."""

import asyncio
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from textual import events
from textual.cache import LRUCache

from teams_tui.ui import keys
from teams_tui.ui.draw.blocks import Block
from teams_tui.ui.draw.text import Line, Span, index_at, marked, plain
from teams_tui.ui.widgets.pane import Pane

_SEARCHED_AT_ONCE = 2_000
_COUNTED_BLOCKS, _COUNTED_CHARACTERS = 150, 12_000


class Position(NamedTuple):
    block: int
    line: int


Point = tuple[Position, int]
"""A place, and a character's index in that line."""

START = Position(0, 0)


def _opened(lines: Iterator[tuple[Position, Line]]) -> Iterator[tuple[Position, Line]]:
    """Blocks bring the space that sets them apart, which the first of all does not need."""
    return ((place, line) for place, line in lines if line or place != START)


class Log(Pane):
    """Its position is a line within a block, so nothing out of sight is ever wrapped or counted."""

    BINDINGS = keys.bindings(keys.LOG)
    STREAMS = True

    def __init__(self, *, id: str | None = None, follows: bool = True) -> None:
        super().__init__(id=id)
        self.blocks: Sequence[Block] = ()
        self._follows = follows
        self.top: Position | None = None if follows else START
        """None while the view follows the tail."""
        self.turn_page: Callable[[str, int], bool] = lambda sought, way: False
        """Asked when a search reaches an end. It may show other blocks, which must hold what is sought."""
        self._width = 80
        self.places: list[Position] = []
        self._at_end = True
        self._wrapped: LRUCache[tuple[Block, int, int, bool], list[Line]] = LRUCache(400)
        self._all_unfolded = False
        self._flipped: set[int] = set()
        self.hit: Position | None = None
        self._grip: Point | None = None
        self._marked: tuple[Point, Point] | None = None

    def show(self, blocks: Sequence[Block], top: Position | None = None) -> None:
        self.blocks, self.top = blocks, top or (None if self._follows else START)
        self.hit = self._marked = self._grip = None
        self.places = []
        self._flipped.clear()

    def blank(self, width: int, height: int) -> list[Line]:
        """What to show while there is nothing."""
        return []

    def _lines(self, index: int) -> list[Line]:
        block = self.blocks[index]
        unfolded = self._all_unfolded != (index in self._flipped)
        if block.live:
            return block.draw(self._width, unfolded)
        key = (block, block.version, self._width, unfolded)
        if (lines := self._wrapped.get(key)) is None:
            lines = self._wrapped[key] = block.draw(self._width, unfolded)
        return lines

    def _down(self, start: Position) -> Iterator[tuple[Position, Line]]:
        for index in range(start.block, len(self.blocks)):
            lines = self._lines(index)
            for number in range(min(start.line, max(len(lines) - 1, 0)) if index == start.block else 0, len(lines)):
                yield Position(index, number), lines[number]

    def _up(self, before: Position) -> Iterator[tuple[Position, Line]]:
        for index in range(min(before.block, len(self.blocks) - 1), -1, -1):
            lines = self._lines(index)
            for number in reversed(range(min(before.line, len(lines)) if index == before.block else len(lines))):
                yield Position(index, number), lines[number]

    def _window(self, height: int) -> list[tuple[Position, Line]]:
        window = list(islice(_opened(self._down(self.top)), height + 1)) if self.top else []
        self._at_end = len(window) <= height
        if len(window) < height:
            return list(islice(_opened(self._up(Position(len(self.blocks), 0))), height))[::-1]
        return window[:height]

    def window_places(self) -> list[Position]:
        """What would be in sight if it were drawn now."""
        return [place for place, _ in self._window(self.inner_height)]

    def content(self, width: int, height: int) -> list[Line]:
        self._width = width - 2
        window = self._window(height)
        self.places = [place for place, _ in window]
        lines = [self._with_mark(place, line) for place, line in window] or self.blank(self._width, height)[:height]
        return [[Span(" "), *line] for line in lines]

    def extent(self) -> tuple[float, float]:
        if not self.places or self.places[-1].block >= len(self.blocks):
            return 0, 1

        def fraction(place: Position) -> float:
            return (place.block + place.line / (len(self._lines(place.block)) or 1)) / len(self.blocks)

        first = self.places[0]
        start = fraction(first) if any(line for _, line in islice(self._up(first), 2)) else 0
        return start, 1 if self._at_end else fraction(self.places[-1])

    def lines_in_sight(self) -> tuple[int, int, int] | None:
        """The first, the last and the total, unless there is too much text to wrap it all."""
        blocks = self.blocks
        if len(blocks) > _COUNTED_BLOCKS or sum(len(block.text) for block in blocks) > _COUNTED_CHARACTERS:
            return None
        sizes = [len(self._lines(index)) for index in range(len(blocks))]
        unseen = int(not any(self._lines(0)[:1]) and sizes[0] > 0)
        above = sum(sizes[: self.places[0].block]) + self.places[0].line - unseen
        return above + 1, above + len(self.places), sum(sizes) - unseen

    def note(self) -> Line:
        return [Span("↓ newest", "warning", "edge(1)")] if self._follows and not self._at_end else []

    def slide(self, lines: int) -> None:
        height = self.inner_height
        if not (window := self._window(height)):
            return
        top = window[0][0]
        walk = islice(self._down(top), lines + 1) if lines > 0 else islice(self._up(top), -lines)
        self.top = [top, *(place for place, _ in walk)][-1]
        self._window(height)
        if self._at_end and self._follows:
            self.top = None

    def jump(self, fraction: float) -> None:
        self.top = None if fraction >= 1 and self._follows else Position(int(fraction * len(self.blocks)), 0)

    async def seek(self, step: int) -> bool:
        blocks, sought = self.blocks, self.sought
        if not self.places:
            return False
        # A new search starts at the end that is being read: the newest of a log, the top of a page.
        way = (step or 1) * (-1 if self._follows else 1)
        edge = self.places[-1]._replace(line=self.places[-1].line + 1) if way < 0 else self.places[0]
        origin = self.hit if step and self.hit else edge._replace(line=edge.line - (way > 0))
        for distance in range(len(blocks) + 1):
            if distance % _SEARCHED_AT_ONCE == _SEARCHED_AT_ONCE - 1:
                await asyncio.sleep(0)
                if blocks is not self.blocks:
                    return True
            index = origin.block + way * distance
            if index in (-1, len(blocks)) and self.turn_page(sought, way):
                self.hit = Position(0, -1) if way > 0 else Position(len(self.blocks) - 1, sys.maxsize)
                return await self.seek(step or 1)
            index %= len(blocks)
            if sought in blocks[index].text.lower():
                hits = [hit for hit in self._hits(index)[::way] if distance or (hit - origin.line) * way > 0]
                if hits:
                    self.hit = self.top = Position(index, hits[0])
                    self.top = [self.hit, *(at for at, _ in islice(self._up(self.hit), self.inner_height // 3))][-1]
                    return True
        return False

    def _hits(self, index: int) -> list[int]:
        if not self._all_unfolded:
            self._flipped.add(index)
        # A phrase that was wrapped is on no single line.
        return [number for number, line in enumerate(self._lines(index)) if self.sought in plain(line).lower()] or [0]

    def action_unfold(self) -> None:
        self._all_unfolded = not self._all_unfolded
        self._flipped.clear()
        self.paint()

    def clicked(self, x: int, y: int, times: int) -> None:
        if not self._marked and 1 <= y <= len(self.places) and x < self.size.width - 1:
            index = self.places[y - 1].block
            before = self._lines(index)
            self._flipped ^= {index}
            if self._lines(index) != before:
                self.top = self.places[0]
            self.paint()

    def _point(self, event: events.MouseEvent) -> Point:
        place = self.places[max(0, min(event.y - 1, len(self.places) - 1))]
        _, line = next(self._down(place), (place, []))
        return place, index_at(plain(line), event.x - 2)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._marked = None
        if self.places and event.x < self.size.width - 1:
            self._grip = self._point(event)
            self.capture_mouse()
        self.paint()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._grip and self.places and (point := self._point(event)) != self._grip:
            self.top = self.top or self.places[0]
            self._marked = (min(point, self._grip), max(point, self._grip))
            if beyond := (event.y > self.inner_height) - (event.y < 1):
                self.slide(beyond)
            self.paint()

    def on_mouse_up(self) -> None:
        if self._grip and self._marked:
            self.action_copy()
        self._grip = None

    def _marked_in(self, place: Position, line: Line) -> tuple[int, int]:
        assert self._marked
        (first, start), (last, end) = self._marked
        return start if place == first else 0, end + 1 if place == last else len(plain(line))

    def _with_mark(self, place: Position, line: Line) -> Line:
        if self._marked and self._marked[0][0] <= place <= self._marked[1][0]:
            return marked(line, *self._marked_in(place, line), "text reverse")
        return line

    def copied(self) -> str:
        if not self._marked:
            return "\n".join(block.text for block in self.blocks if block.text)
        parts = []
        for place, line in self._down(self._marked[0][0]):
            if place > self._marked[1][0]:
                break
            parts.append(plain(line)[slice(*self._marked_in(place, line))].removeprefix("▎ ").rstrip())
        return "\n".join(parts)

    def forget(self) -> bool:
        had, self._marked, self.hit = self._marked is not None, None, None
        return super().forget() or had
