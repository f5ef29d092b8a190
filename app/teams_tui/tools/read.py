"""The `read` tool."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from teams_tui.schema.tools.base import ToolReply
from teams_tui.tools.base import Effect, Tool, ToolContext, run_read_only


class Read(Tool):
    """Read a text file. Each line comes after its number and a tab, which are not part of the file."""

    tool_name = "read"
    effects = Effect.READS

    path: str
    offset: int | None = Field(default=None, ge=0, description="The first line to show, counted from 1")
    limit: int | None = Field(default=None, ge=1, description="How many lines to show")

    def paths(self) -> Sequence[str]:
        return [self.path]

    async def run(self, context: ToolContext, paths: Sequence[Path]) -> ToolReply:
        return await run_read_only(lambda: context.files.read(paths[0], self.offset, self.limit))
