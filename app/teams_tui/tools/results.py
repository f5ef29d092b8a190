"""What is done to every tool's result before a model sees it."""

from collections.abc import Collection

from teams_tui.schema.limits import TOOL_RESULT_BYTES
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import cut
from teams_tui.workspace.secrets import mask


def finished(reply: ToolReply, secrets: Collection[str], ending: str = "") -> ToolReply:
    """Masked and bounded, with an `ending` that is never cut."""
    text = cut(mask(reply.text, secrets), TOOL_RESULT_BYTES) + ending
    # A file's name may hold bytes that are not text, and could not be sent to a model.
    return reply.model_copy(update={"text": text.encode(errors="replace").decode()})
