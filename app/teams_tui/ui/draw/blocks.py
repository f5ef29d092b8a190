"""The unit of a log: something that is wrapped into lines only when it comes into sight."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from teams_tui.ui.draw.figures import count
from teams_tui.ui.draw.text import Line, Span, item, split, verbatim, wrap

Draw = Callable[[int, bool], list[Line]]
"""Takes the width, and whether the block is unfolded."""

LONGEST_BODY = 64_000
_LINES_A_BLOCK = 50


@dataclass(eq=False, slots=True)
class Block:
    draw: Draw
    text: str = ""
    """What is searched and copied."""
    live: bool = False
    """Drawn afresh for every frame."""
    version: int = 0
    """Raised when `draw` would give something new."""
    apart: bool = False
    """It starts with a blank line, and wants one after it."""
    topics: tuple[str, ...] = ()
    """The agents, groups and channels that it concerns."""


_SPACE = Block(lambda width, unfolded: [[]])


def add(log: list[Block], block: Block) -> None:
    """Put a block in a log whose last block is live, and stays last."""
    if len(log) > 1 and log[-2].apart and not block.apart:
        log.insert(-1, _SPACE)
    log.insert(-1, block)


def prose(text: str, width: int) -> list[Line]:
    # Imported here so that the first frame does not wait for the parser.
    from teams_tui.ui.draw.markdown import markdown

    return markdown(text, width)


def body(text: str, width: int, most: int | None, *, style: str | None = None) -> list[Line]:
    """Markdown, or with an `ink` the text as it is. It is folded to `most` lines, and bounded in any case."""
    text = text.strip("\n")
    limit = (most + 2) * (width + 1) * 2 if most else LONGEST_BODY
    lines = prose(text[:limit], width) if style is None else verbatim(text[:limit], width, style)
    if most and (len(lines) > most + 1 or len(text) > limit):
        return [*lines[:most], [Span("… more", "muted italic")]]
    if len(text) > limit:
        return [*lines, [Span(f"… {count(len(text) - limit, 'more character')}", "muted italic")]]
    return lines if text else []


def remark(lead: Line, line: Line, topics: tuple[str, ...] = ()) -> Block:
    """One line, wrapped beside its lead."""
    return Block(lambda width, _: item(lead, line, width), "".join(span.text for span in lead + line), topics=topics)


def heading(title: str) -> Block:
    return Block(lambda width, _: [[], *wrap([Span(title, "bold accent")], width)], f"\n{title}")


@lru_cache(8)
def document(text: str, *, style: str | None = None) -> list[Block]:
    """A text of any length, whole: Markdown, or with an `ink` as it is."""
    from teams_tui.ui.draw.markdown import draw_piece, pieces

    def block(part: str) -> Block:
        return Block(lambda width, _: draw_piece(part, width) if style is None else verbatim(part, width, style), part)

    if style is None:
        return [block(piece) for piece in pieces(text)]
    lines = list(split(text.rstrip("\n")))
    return [block("\n".join(lines[at : at + _LINES_A_BLOCK])) for at in range(0, len(lines), _LINES_A_BLOCK)]
