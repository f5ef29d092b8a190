"""What a server returns, as text and images."""

import base64
import json
from collections.abc import Collection

from mcp import types

from teams_tui.schema.errors import UserError
from teams_tui.schema.images import MOST_IMAGES
from teams_tui.schema.tools.base import ToolReply
from teams_tui.tools.media.showing import can_show, show


async def reply_of(result: types.CallToolResult, secrets: Collection[str]) -> ToolReply:
    texts: list[str] = []
    files: list[ToolReply] = []
    for block in result.content:
        match block:
            case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
                texts.append(text)
            case types.ResourceLink():
                texts.append(f"[Link: {block.name}, {block.uri}]")
            case (
                types.ImageContent(data=data, mime_type=media_type)
                | types.AudioContent(data=data, mime_type=media_type)
                | types.EmbeddedResource(resource=types.BlobResourceContents(blob=data, mime_type=media_type))
            ):
                has_room = sum(len(file.images) for file in files) < MOST_IMAGES
                files.append(await _file(data, media_type or "", secrets) if has_room else _left_out("one more file"))
    if not texts and result.structured_content is not None:
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    # Images go first, so that their marks are not what is cut from a long result.
    text = "\n".join([*(file.text for file in files), *texts]) or "[No output.]"
    return ToolReply(text=text, ok=not result.is_error, images=tuple(image for file in files for image in file.images))


async def _file(encoded: str, media_type: str, secrets: Collection[str]) -> ToolReply:
    """The call has had its effects, so a file that cannot be shown does not fail it."""
    try:
        data = base64.b64decode(encoded)
        if can_show(media_type):
            return await show(data, media_type, "a file that", secrets)
    except (UserError, ValueError) as error:
        return _left_out(str(error).removesuffix("."))
    if media_type.startswith("text/"):
        return ToolReply(text=data.decode(errors="replace"))
    return _left_out(f"{len(data):,} bytes of {media_type or 'data'}")


def _left_out(what: str) -> ToolReply:
    return ToolReply(text=f"[Not shown: {what}.]")
