"""The tools that a task has besides its coding tools."""

from typing import Literal

from pydantic import Field, JsonValue

from teams_tui.schema.events.graph import ReportStatus
from teams_tui.schema.fields import Names, Text
from teams_tui.schema.limits import MAX_OPTIONS
from teams_tui.schema.tools.base import ToolSchema


class Report(ToolSchema):
    """Report to the leader. Status `completed` or `failed` ends your task, with `body` as its result."""

    tool_name = "teammate_message"
    subject: str
    body: str
    status: ReportStatus = "in_progress"
    data: JsonValue = Field(None, description="Optional JSON output, such as an array to fan out over")


class ReadResult(ToolSchema):
    """Read a task's stored result, diff or verify output, one page at a time."""

    tool_name = "teammate_result"
    node_id: str | None = Field(None, description="The task's id. For the leader, none means the whole run or team")
    run_id: str | None = Field(None, description="Default: your own run, or the newest")
    part: Literal["result", "diff", "verify"] = "result"
    offset: int = Field(0, ge=0, description="In characters")


class AskUser(ToolSchema):
    """Ask the user what only they can decide, and wait."""

    tool_name = "ask_user"
    question: Text = Field(max_length=8_000)
    options: Names = Field((), max_length=MAX_OPTIONS)
