"""The `write` tool."""

from collections.abc import Sequence
from pathlib import Path

from teams_tui.schema.tools.base import ToolReply
from teams_tui.tools.base import Effect, Tool, ToolContext
from teams_tui.workspace.concurrency import in_thread


class Write(Tool):
    """Create a file, with its folders, or replace all of one. To change part of a file, use edit."""

    tool_name = "write"
    effects = Effect.WRITES

    path: str
    content: str

    def paths(self) -> Sequence[str]:
        return [self.path]

    async def run(self, context: ToolContext, paths: Sequence[Path]) -> ToolReply:
        await in_thread(context.files.write, paths[0], self.content)
        return ToolReply(text=f"Wrote {context.paths.show(paths[0])}.")
