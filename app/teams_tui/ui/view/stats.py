"""The page of `/stats`."""

from teams_tui.ui.draw.blocks import Block, document, remark
from teams_tui.ui.draw.tables import table
from teams_tui.ui.draw.text import Span, one_line

_LEGEND = """\
FIRST TIME  passed its verify without mending, of those that had one
WON         of the races that it ran in
APPLIED     applied or committed, of those that left changes in a worktree"""


def stats_blocks(rows: list[list[str]]) -> list[Block]:
    headings, *figures = rows
    if not figures:
        return document("No model has worked in this project yet.", style="muted")
    cells = [
        [[Span(title, "muted")] for title in headings],
        *([[Span(one_line(text))] for text in row] for row in figures),
    ]
    return [table(cells), remark([], []), *document(_LEGEND, style="muted")]
