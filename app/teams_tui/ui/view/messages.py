"""How things that were said look in the chat."""

import re

from teams_tui.ui.draw.blocks import Block, body
from teams_tui.ui.draw.text import Line, Span, cells, clip, plain, spread, wrap

FOLDED = 10
QUEUED = Span("queued", "warning")
DELIVERED = Span("delivered", "muted")
BOUNCED = Span("bounced", "error")
_HEADING = re.compile(r"^=== (.+) ===\n", re.MULTILINE)


def for_people(prompt: str) -> str:
    """The start of what a model was told, with its headings run into the text."""
    return _HEADING.sub(lambda match: f"{match[1].capitalize()}: ", prompt[:4_000].replace("\n\n", "\n"))


def bubble(head: Line, lines: list[Line], width: int, receipt: Span | None = None) -> list[Line]:
    """The bar has the colour of the head's first span, which names the speaker."""
    bar = Span("▎ ", head[0].style)
    heads = wrap(head, width - 2)
    if receipt:
        if cells([*heads[-1], receipt]) >= width - 2:
            heads = [*heads, []]
        heads = [*heads[:-1], spread(heads[-1], [receipt], width - 2)]
    return [[], *([bar, *line] for line in heads + lines)]


def aside(line: Line, topics: tuple[str, ...] = ()) -> Block:
    """One quiet line, however long."""
    line = [Span("· ", "muted"), *(span if span.style else Span(span.text, "muted") for span in line)]
    return Block(lambda width, _: [clip(line, width)], plain(line), topics=topics)


class ChatMessage:
    """With a `style` the text is shown as it is, and otherwise as Markdown."""

    __slots__ = ("block", "head", "most", "receipt", "style", "text")

    def __init__(
        self, head: Line, text: str, topics: tuple[str, ...], *, style: str | None = None, most: int | None = FOLDED
    ) -> None:
        self.head, self.text, self.style, self.most = head, text, style, most
        self.receipt: Span | None = None
        self.block = Block(self._draw, f"{plain(head)}\n{text}", apart=True, topics=topics)

    def stamp(self, receipt: Span) -> None:
        self.receipt = receipt
        self.block.version += 1

    def _draw(self, width: int, unfolded: bool) -> list[Line]:
        lines = body(self.text, width - 2, None if unfolded else self.most, style=self.style)
        return bubble(self.head, lines, width, self.receipt)
