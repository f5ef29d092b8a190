"""What any engine needs to know to act as one agent."""

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.endpoint import ModelEndpoint
from teams_tui.schema.roles import CodingTool
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.tools.base import ToolSpec


class AgentSpec(FrozenModel):
    agent: str
    instructions: str
    coding_tools: tuple[CodingTool, ...]
    core_tools: tuple[ToolSpec, ...]
    """The tools that the core answers."""
    sandbox: SandboxSpec
    model: str | None
    endpoint: ModelEndpoint | None
    """Only for the built-in engine."""
    stall_seconds: float
