"""An agent file, once read."""

from typing import Literal

from teams_tui.schema.base import Model

CodingTool = Literal["read", "write", "edit", "bash", "grep", "find", "ls"]
Scope = Literal["ephemeral", "project", "user", "bundled"]


class Role(Model):
    name: str
    description: str = ""
    prompt: str
    tools: tuple[CodingTool, ...]
    model: str | None = None
    engine: str | None = None
    scope: Scope
    source: str
