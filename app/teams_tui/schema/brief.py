"""What any engine needs to know to act as one agent."""

from teams_tui.schema.base import Model
from teams_tui.schema.confinement import Confinement
from teams_tui.schema.endpoint import Endpoint
from teams_tui.schema.roles import CodingTool
from teams_tui.schema.tools.base import ToolSpec


class Brief(Model):
    agent: str
    instructions: str
    coding_tools: tuple[CodingTool, ...]
    core_tools: tuple[ToolSpec, ...]
    """The tools that the core answers."""
    confinement: Confinement
    model: str | None
    endpoint: Endpoint | None
    """Only for the built-in engine."""
    stall_seconds: float
