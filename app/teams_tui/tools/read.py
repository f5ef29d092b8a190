"""The `read` tool."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from teams_tui.schema.images import media_type_of
from teams_tui.schema.tools.base import ToolReply
from teams_tui.tools.base import Effect, Tool, ToolContext, run_read_only
from teams_tui.tools.media.showing import show_file


class Read(Tool):
    """Read a text file, image or PDF. Each line comes after its number and a tab, which are not part of the file."""

    tool_name = "read"
    effects = Effect.READS

    path: str
    offset: int | None = Field(default=None, ge=0, description="The first line to show, counted from 1")
    limit: int | None = Field(default=None, ge=1, description="How many lines to show")

    def paths(self) -> Sequence[str]:
        return [self.path]

    async def run(self, context: ToolContext, paths: Sequence[Path]) -> ToolReply:
        if media_type_of(paths[0].name):
            return await show_file(paths[0], context.sandbox.secrets, self.offset, self.limit)
        return await run_read_only(lambda: context.files.read(paths[0], self.offset, self.limit))
