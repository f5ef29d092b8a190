"""One file's patch as rows to draw: in one column or two, with who wrote each hunk and the user's comments."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple, overload

from teams_tui.schema.printable import spell_out
from teams_tui.ui.draw.blocks import Block
from teams_tui.ui.draw.highlight import highlight
from teams_tui.ui.draw.text import LONGEST_LINE, Line, Span, clean, fit, item, join, one_line, spread, styled, wrap
from teams_tui.ui.view.patch import FilePatch, Hunk, PatchLine

_HIGHLIGHTED_AT_ONCE = 40
_STYLES = {"+": ("added", "success"), "-": ("removed", "error")}


class Row(NamedTuple):
    hunk: Hunk
    old: PatchLine | None = None
    new: PatchLine | None = None
    """With neither, the row is the hunk's heading."""

    @property
    def line(self) -> PatchLine | None:
        """The one that a comment here is about."""
        return next((line for line in (self.new, self.old) if line and line.sign != "\\"), None)


class Remarks(NamedTuple):
    """What is drawn beside the patch itself."""

    authors: Callable[[Hunk], list[Span]]
    comment: Callable[[PatchLine], str | None]


class PatchRows(Sequence[Block]):
    """A block is made when it is first asked for. The file's notes come first."""

    def __init__(self, file: FilePatch, remarks: Remarks, *, side_by_side: bool) -> None:
        self.file = file
        self.side_by_side = side_by_side
        self._remarks = remarks
        self._rows: list[Row | str] = [*file.notes]
        for hunk in file.hunks:
            pairs = hunk.pairs() if side_by_side else ((None, line) for line in hunk.lines)
            self._rows += [Row(hunk), *(Row(hunk, *pair) for pair in pairs)]
        last = file.lines[-1] if file.lines else None
        self._digits = max(len(str(max(last.old, last.new))) if last else 0, 4)
        self._blocks: dict[int, Block] = {}
        self._code: dict[int, list[Line]] = {}

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Block: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Block]: ...
    def __getitem__(self, index: int | slice) -> Block | Sequence[Block]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        if index not in self._blocks:
            row = self._rows[index]
            self._blocks[index] = Block(partial(self._draw, row), row if isinstance(row, str) else _text(row))
        return self._blocks[index]

    def row(self, index: int) -> Row | None:
        """None for a note or a heading."""
        row = self._rows[index] if 0 <= index < len(self._rows) else None
        return row if isinstance(row, Row) and row.line else None

    def index_of(self, line: PatchLine) -> int:
        return next(at for at, row in enumerate(self._rows) if isinstance(row, Row) and line in (row.old, row.new))

    def redraw(self) -> None:
        for block in self._blocks.values():
            block.version += 1

    def _draw(self, row: Row | str, width: int, _: bool) -> list[Line]:
        if isinstance(row, str):
            return wrap([Span(one_line(row), "muted italic")], width)
        if not row.old and not row.new:
            place = [Span(f"line {row.hunk.start}  ", "accent"), Span(one_line(row.hunk.context), "muted")]
            return [[], spread(place, join([[name] for name in self._remarks.authors(row.hunk)], ", "), width)]
        if self.side_by_side:
            half = (width - 1) // 2
            left, right = self._side(row.old, half, is_old=True), self._side(row.new, width - half - 1, is_old=False)
            pairs = zip_longest(left, right, fillvalue=list[Span]())
            lines = [[*fit(one, half), Span("│", "border"), *other] for one, other in pairs]
        else:
            lines = self._side(row.new, width, is_old=bool(row.new and row.new.sign == "-"))
        for comment in filter(
            None, (self._remarks.comment(line) for line in dict.fromkeys([row.old, row.new]) if line)
        ):
            lines += item([Span(" " * self._digits + " ▎ ", "warning")], [Span(clean(comment), "warning")], width)
        return lines

    def _side(self, line: PatchLine | None, width: int, *, is_old: bool) -> list[Line]:
        if not line:
            return []
        if line.sign == "\\":
            return [fit([Span(" " * (self._digits + 3) + one_line(line.text), "muted italic")], width)]
        ground, style = _STYLES.get(line.sign, ("", "muted"))
        lead, lines = f"{line.old if is_old else line.new:>{self._digits}} {line.sign} ", []
        for part in wrap(self._highlighted(line), width - len(lead)):
            lines.append(styled(fit([Span(lead, style), *part], width), ground))
            lead = " " * len(lead)
        return lines

    def _highlighted(self, line: PatchLine) -> Line:
        chunk, offset = divmod(line.place, _HIGHLIGHTED_AT_ONCE)
        if chunk not in self._code:
            lines = self.file.lines[line.place - offset : line.place - offset + _HIGHLIGHTED_AT_ONCE]
            name = "file." + self.file.change.path.rpartition(".")[2]
            self._code[chunk] = list(highlight([_visible(each.text) for each in lines], name))
        return self._code[chunk][offset]


def _visible(text: str) -> str:
    """What is about to be applied must not be able to hide anything."""
    return spell_out(text[:LONGEST_LINE].removesuffix("\r").expandtabs(4)) + ("…" if len(text) > LONGEST_LINE else "")


def _text(row: Row) -> str:
    lines = dict.fromkeys(filter(None, [row.old, row.new]))
    return "\n".join(line.sign + line.text for line in lines) or f"@@ line {row.hunk.start} @@ {row.hunk.context}"
