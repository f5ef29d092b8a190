"""Showing a model an image or a PDF."""

from collections.abc import Collection
from pathlib import Path

from anyio.to_thread import run_sync

from teams_tui.schema.errors import UserError
from teams_tui.schema.images import PDF, media_type_of
from teams_tui.schema.limits import MB
from teams_tui.schema.tools.base import ToolReply
from teams_tui.tools.media.apart import convert
from teams_tui.workspace.disk import open_file

MEDIA_BYTES = 32 * MB


def can_show(media_type: str) -> bool:
    """SVG is text."""
    return media_type == PDF or (media_type.startswith("image/") and "svg" not in media_type)


async def show(
    data: bytes,
    media_type: str,
    what: str,
    secrets: Collection[str],
    first: int | None = None,
    limit: int | None = None,
) -> ToolReply:
    """`what` names it in an error. `first` and `limit` count a PDF's pages."""
    if len(data) > MEDIA_BYTES:
        raise UserError(f"{what} is over {MEDIA_BYTES // MB} MB, which is more than can be shown.")
    if media_type == PDF:
        return await convert("pdfs", what, data=data, first=first or 1, limit=limit, secrets=secrets)
    return await convert("pictures", what, data=data)


async def show_file(
    path: Path, secrets: Collection[str], first: int | None = None, limit: int | None = None
) -> ToolReply:
    def read() -> bytes:
        with open_file(path) as file:
            return file.read(MEDIA_BYTES + 1)

    data = await run_sync(read, abandon_on_cancel=True)
    return await show(data, media_type_of(path.name) or "", path.name, secrets, first, limit)
