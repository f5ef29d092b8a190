"""The `edit` tool."""

from collections.abc import Sequence
from pathlib import Path

from teams_tui.schema.tools.base import ToolReply
from teams_tui.tools.base import Effect, Tool, ToolContext
from teams_tui.workspace.concurrency import in_thread


class Edit(Tool):
    """Replace one passage of a file. oldText must match exactly, indentation included, and in one place only."""

    tool_name = "edit"
    effects = Effect.WRITES

    path: str
    old_text: str
    new_text: str

    def paths(self) -> Sequence[str]:
        return [self.path]

    async def run(self, context: ToolContext, paths: Sequence[Path]) -> ToolReply:
        line = await in_thread(context.files.edit, paths[0], self.old_text, self.new_text)
        return ToolReply(text=f"Edited {context.paths.show(paths[0])} at line {line}.")
