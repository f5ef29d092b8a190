"""The `grep` tool."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from teams_tui.schema.tools.base import ToolReply
from teams_tui.tools.base import Effect, Tool, ToolContext, run_read_only
from teams_tui.tools.support.search import Query, Search


class Grep(Tool):
    """Find the lines that match a regular expression, as path:line:text. Skips binary and git-ignored files."""

    tool_name = "grep"
    effects = Effect.READS

    pattern: str
    path: str | None = Field(default=None, description="A file or folder; default the working directory")
    glob: str | None = Field(default=None, description="Only files that match, such as *.py or src/**/*.{ts,tsx}")
    ignore_case: bool = False
    literal: bool = Field(default=False, description="Take the pattern as plain text")
    context: int = Field(default=0, ge=0, description="Lines to show around each match")
    limit: int = Field(default=100, ge=1, description="The most matches to show")

    def paths(self) -> Sequence[str]:
        return [self.path or "."]

    async def run(self, context: ToolContext, paths: Sequence[Path]) -> ToolReply:
        search = Search(context.paths, context.sandbox.secrets)
        query = Query(self.pattern, self.glob, self.ignore_case, self.literal, self.context, self.limit)
        return await run_read_only(lambda: search.grep(paths[0], query))
