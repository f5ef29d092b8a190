"""The `find` tool."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from teams_tui.schema.tools.base import ToolReply
from teams_tui.tools.base import Effect, Tool, ToolContext, run_read_only
from teams_tui.tools.support.search import Search


class Find(Tool):
    """List the files that match a glob, such as *.py (at any depth) or src/**/*.{ts,tsx}. Skips git-ignored files."""

    tool_name = "find"
    effects = Effect.READS

    pattern: str
    path: str | None = Field(default=None, description="A folder; default the working directory")
    limit: int = Field(default=1000, ge=1, description="The most files to show")

    def paths(self) -> Sequence[str]:
        return [self.path or "."]

    async def run(self, context: ToolContext, paths: Sequence[Path]) -> ToolReply:
        search = Search(context.paths, context.sandbox.secrets)
        return await run_read_only(lambda: search.find(paths[0], self.pattern, self.limit))
