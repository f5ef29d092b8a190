"""Rows of cells, in columns as wide as their widest."""

from teams_tui.ui.draw.blocks import Block
from teams_tui.ui.draw.text import Line, Span, cells, clip, fit, plain


def table(rows: list[list[Line]], *, elastic: int = 0) -> Block:
    """The column `elastic` gives way if there is no room for all."""

    def draw(width: int, _: bool) -> list[Line]:
        widths = [max(cells(cell) for cell in column) for column in zip(*rows, strict=True)]
        widths[elastic] = max(widths[elastic] - max(sum(widths) + 2 * (len(widths) - 1) - width, 0), 8)
        spaced = (
            [span for cell, room in zip(row, widths, strict=True) for span in (Span("  "), *fit(cell, room))]
            for row in rows
        )
        return [clip(line[1:], width) for line in spaced]

    return Block(draw, "\n".join("  ".join(map(plain, row)) for row in rows))
