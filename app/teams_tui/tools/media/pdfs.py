"""A PDF as text and images, which needs nothing of a provider and reads the same on every engine."""

from collections.abc import Collection

import pypdfium2

from teams_tui.schema.errors import UserError
from teams_tui.schema.images import Image, mark
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import cut, size
from teams_tui.tools.media.pictures import LONGEST_EDGE, fitted
from teams_tui.tools.support.pages import PAGE_BYTES
from teams_tui.workspace.secrets import mask

_PAGES_DRAWN = 5
_HEADING_BYTES = 100


def convert(data: bytes, first: int, limit: int | None, secrets: Collection[str]) -> ToolReply:
    """The text of as many pages as fit in a result, and an image of the first few."""
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        raise UserError("needs a password." if "password" in str(error) else "is not a PDF, or is damaged.") from None
    count = len(document)
    if first > count:
        raise UserError(f"ends with page {count}. Give a smaller offset.")
    document.init_forms()
    parts: list[str] = []
    images: list[Image] = []
    room = PAGE_BYTES
    for number in range(first, count + 1)[:limit]:
        page, is_drawn = document[number - 1], len(parts) < _PAGES_DRAWN
        written = page.get_textpage().get_text_bounded().replace("\r\n", "\n").strip()
        text = mask(written, secrets)
        room -= size(text) + _HEADING_BYTES
        # A scanned page has no text, and must wait for a call in which it is drawn.
        if parts and (room < 0 or not (text or is_drawn)):
            break
        shown = "(only its text)"
        # An image cannot be masked.
        if is_drawn and text == written:
            images.append(fitted(page.render(scale=LONGEST_EDGE / max(page.get_size())).to_pil())[0])
            shown = mark(images[-1].name)
        parts.append(f"--- Page {number} of {count} {shown} ---\n{cut(text, PAGE_BYTES)}".strip())
    if (following := first + len(parts)) <= count:
        parts.append(f"[More follows. Read on with offset={following}, which counts pages here.]")
    return ToolReply(text="\n\n".join(parts), images=tuple(images))
