"""The `ls` tool."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from teams_tui.schema.tools.base import ToolReply
from teams_tui.tools.base import Effect, Tool, ToolContext, run_read_only
from teams_tui.tools.support.search import Search


class Ls(Tool):
    """List a folder, hidden entries included. Folders end in a slash."""

    tool_name = "ls"
    effects = Effect.READS

    path: str | None = Field(default=None, description="Default the working directory")
    limit: int = Field(default=1000, ge=1, description="The most entries to show")

    def paths(self) -> Sequence[str]:
        return [self.path or "."]

    async def run(self, context: ToolContext, paths: Sequence[Path]) -> ToolReply:
        search = Search(context.paths, context.sandbox.secrets)
        return await run_read_only(lambda: search.ls(paths[0], self.limit))
