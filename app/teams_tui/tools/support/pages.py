"""Fitting lines into one tool result."""

from collections.abc import Collection, Iterable

from teams_tui.schema.limits import TOOL_RESULT_BYTES
from teams_tui.schema.truncation import size
from teams_tui.workspace.secrets import mask

# What is left is for a closing note.
PAGE_BYTES = TOOL_RESULT_BYTES - 1024


def page(lines: Iterable[str], limit: int | None = None) -> tuple[list[str], bool]:
    """The first lines, as many as fit and at most `limit`, and whether more follow."""
    taken: list[str] = []
    room = PAGE_BYTES
    for line in lines:
        room -= size(line) + 1
        if room < 0 or len(taken) == limit:
            return taken, True
        taken.append(line)
    return taken, False


def excerpt(line: str, secrets: Collection[str], width: int, start: int = 0) -> str:
    """`width` characters of `line`, masked, with a mark at each end that was cut."""
    before = "[…]" if start else ""
    after = "[… line cut]" if len(line) > start + width else ""
    return before + mask(line, secrets, start, start + width) + after
