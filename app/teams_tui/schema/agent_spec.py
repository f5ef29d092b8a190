"""What any engine needs to know to act as one agent."""

from pydantic import Field

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.endpoint import ModelEndpoint
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.sandbox_spec import Backend
from teams_tui.schema.tools.base import ToolSpec


class WorkspaceInfo(FrozenModel):
    """What a machine tells of a workspace, for the model and for starting an engine's own process."""

    cwd: str
    folders: tuple[str, ...]
    """The top of the workspace and the user's checkout."""
    may_write: bool
    network: bool
    backend: Backend
    environment: dict[str, str] = Field(repr=False)
    """What commands get."""
    secrets: frozenset[str] = Field(repr=False)
    process_mark: str
    """A process that carries it does not outlive the session."""


class AgentSpec(FrozenModel):
    agent: str
    role_prompt: str
    project_instructions: str
    workspace_tools: tuple[ToolSpec, ...]
    connected_tools: tuple[ToolSpec, ...]
    """Those of MCP servers, and the search."""
    may_search: bool
    """Whether its role has `web_search`, for which an outside program uses a tool of its own."""
    core_tools: tuple[ToolSpec, ...]
    """The tools that the core answers."""
    workspace: WorkspaceInfo
    choice: ModelChoice
    endpoint: ModelEndpoint | None
    """Only for the built-in engine."""
    stall_seconds: float
    session_folder: str
    """Where its images are stored."""
    must_answer: bool = False
    """Its last reply is its result, so that cannot be empty."""

    def system_prompt(self, note: str = "") -> str:
        place = f"Your working directory is {self.workspace.cwd}. {note}".rstrip()
        return "\n\n".join(filter(None, [self.role_prompt, self.project_instructions, place]))
