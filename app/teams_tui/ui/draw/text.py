"""Styled lines, measured in terminal cells. Outside text comes in through `clean` or `one_line`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from teams_tui.schema.printable import printable

LONGEST_LINE = 4_000
_BRIEF = 400

_WORD = re.compile(r"[^ ]+ *| +")


class Span(NamedTuple):
    text: str
    style: str = ""
    """Names from `styles.Palette`, separated by spaces. Later ones win."""
    action: str = ""
    """What a click on it does."""


Line = list[Span]


def clean(text: str, *, tabs: bool = False) -> str:
    text = printable(text)
    return text if tabs else text.expandtabs(4)


def one_line(text: str) -> str:
    """The start of `text` as one line."""
    line = " ".join(clean(text[:_BRIEF]).split())
    return f"{line}…" if len(text) > _BRIEF else line


def split(text: str) -> Iterator[str]:
    """The clean lines of `text`, each of bounded length."""
    for line in text.split("\n"):
        extra = len(line) - LONGEST_LINE
        yield clean(line) if extra <= 0 else f"{clean(line[:LONGEST_LINE])}… {extra:,} more characters"


def plain(line: Line) -> str:
    return "".join([span.text for span in line])


def cells(line: Line) -> int:
    return sum([len(text) if text.isascii() else cell_len(text) for text, _, _ in line])


def clip(line: Line, width: int) -> Line:
    """At most `width` cells, ending in an ellipsis if anything was lost."""
    if cells(line) <= width:
        return line
    kept, room = [], width - 1
    for span in line if width > 0 else ():
        if (size := cell_len(span.text)) > room:
            kept.append(span._replace(text=set_cell_size(span.text, room) + "…"))
            break
        kept.append(span)
        room -= size
    return kept


def fit(line: Line, width: int, *, right: bool = False) -> Line:
    """Exactly `width` cells."""
    if (room := width - cells(line)) <= 0:
        return clip(line, width) if room else line
    return [Span(" " * room), *line] if right else [*line, Span(" " * room)]


def spread(left: Line, right: Line, width: int) -> Line:
    """`left` and `right` at the two ends of a line. `left` gives way first."""
    right = clip([Span(" "), *right], width) if right else right
    return fit(left, width - cells(right)) + right


def join(parts: list[Line], separator: str = " · ") -> Line:
    return [span for part in parts if part for span in (Span(separator, "muted"), *part)][1:]


def between(line: Line, start: int, end: int) -> Line:
    """The characters from `start` up to `end`."""
    found = []
    for span in line:
        if text := span.text[max(start, 0) : max(end, 0)]:
            found.append(Span(text, span.style, span.action))
        start, end = start - len(span.text), end - len(span.text)
    return found


def styled(line: Line, style: str) -> Line:
    return [Span(span.text, f"{span.style} {style}", span.action) for span in line]


def marked(line: Line, start: int, end: int, style: str) -> Line:
    return between(line, 0, start) + styled(between(line, start, end), style) + between(line, end, len(plain(line)))


def index_at(text: str, column: int) -> int:
    """How many characters of `text` lie left of `column`."""
    return len(chop_cells(text, column)[0]) if text and column > 0 else 0


def wrap(line: Line, width: int) -> list[Line]:
    """Break at spaces where possible."""
    text, width = plain(line), max(width, 2)
    if cell_len(text) <= width:
        return [line]
    starts, used = [0], 0
    for match in _WORD.finditer(text):
        word, at = match[0].rstrip(" "), match.start()
        size = cell_len(word)
        if used + size > width:
            if used:
                starts.append(at)
            *full, last = chop_cells(word, width) or [""]
            for part in full:
                starts.append(at := at + len(part))
            used, size = 0, cell_len(last)
        used += size + len(match[0]) - len(word)
    ends = [*starts[1:], len(text)]
    return [between(line, a, a + len(text[a:b].rstrip(" "))) for a, b in zip(starts, ends, strict=True)]


def hang(lead: Line, lines: list[Line]) -> list[Line]:
    """`lead` before the first line, and as much space before the others."""
    space = [Span(" " * cells(lead))]
    return [(space if index else lead) + line for index, line in enumerate(lines)]


def item(lead: Line, line: Line, width: int) -> list[Line]:
    return hang(lead, wrap(line, width - cells(lead)))


def verbatim(text: str, width: int, style: str = "") -> list[Line]:
    return [part for line in split(text) for part in wrap([Span(line, style)], width)]
