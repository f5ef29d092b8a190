"""The user's settings file, and a project's defaults."""

import re
import shlex
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.endpoint import Api
from teams_tui.schema.fields import (
    AnyText,
    Name,
    OptionalName,
    OptionalText,
    Positive,
    ShellCommand,
    Text,
    as_keyword,
    as_list,
    as_text,
    refuse_switch,
)
from teams_tui.schema.limits import MAX_AGENTS
from teams_tui.schema.model_choice import ENGINES, ModelChoice

MCP_FILE = ".mcp.json"
"""A project's MCP servers."""
SandboxChoice = Literal["auto", "bubblewrap", "landlock", "seatbelt", "none"]


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("must be the name of an environment variable, such as MY_TOKEN, not its value")
    return name


def checked_address(url: str) -> str:
    """`url` as a base to which a path can be added."""
    if not re.fullmatch(r"https?://([^\s/\[\]]+|\[[\da-fA-F:]+\](:\d+)?)(/\S*)?", url):
        raise ValueError("must be an address that starts with http:// or https://")
    return url.rstrip("/")


def _absolute(path: str) -> str:
    if not f"{path}/".startswith(("/", "~/")):
        raise ValueError("must start with / or ~/")
    return path


def _inside(glob: str) -> str:
    if ".." in glob.split("/"):
        raise ValueError("must lie inside the project")
    return glob


def _words(command: object) -> object:
    return shlex.split(command) if isinstance(command, str) else command


def _as_choice(entry: object) -> object:
    """A name alone is an engine's or a model's."""
    return {"engine" if entry in ENGINES else "model": entry} if isinstance(entry, str) else entry


def _joined(keys: object) -> object:
    return ",".join(str(as_text(key)) for key in keys) if isinstance(keys, list) else keys


Variable = Annotated[str, AfterValidator(_variable)]
Globs = Annotated[tuple[Annotated[Text, AfterValidator(_inside)], ...], BeforeValidator(as_list)]
CommandLine = Annotated[tuple[AnyText, ...], Field(min_length=1), BeforeValidator(_words)]


class ProviderSettings(FrozenModel):
    """A model server of the user's own."""

    api: Api = "openai-chat"
    base_url: Annotated[str, AfterValidator(checked_address)]
    key_env: Variable | None = None
    context_window: Positive | None = None


class EngineSettings(FrozenModel):
    """Changes to an engine that we know, or a program of the user's own that speaks ACP."""

    command: CommandLine | None = None
    read_command: CommandLine | None = None
    env: dict[Variable, AnyText] = Field(default_factory=dict, repr=False)
    pass_env: Annotated[tuple[Variable, ...], BeforeValidator(as_list)] = ()
    base_url: Annotated[str, AfterValidator(checked_address)] | None = None
    key_env: Variable | None = None


class McpServerSettings(FrozenModel):
    """An entry in the shape of `.mcp.json`."""

    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    command: OptionalText = None
    args: Annotated[tuple[AnyText, ...], BeforeValidator(as_list)] = ()
    env: dict[Variable, AnyText] = Field(default_factory=dict, repr=False)
    cwd: OptionalText = None
    url: OptionalText = None
    headers: dict[Name, AnyText] = Field(default_factory=dict, repr=False)
    start_seconds: float = Field(default=15, gt=0, allow_inf_nan=False)
    call_seconds: float = Field(default=300, gt=0, allow_inf_nan=False)

    @property
    def problem(self) -> str | None:
        return "needs either a `command` or a `url`" if bool(self.command) == bool(self.url) else None


class Settings(ModelChoice):
    providers: dict[str, ProviderSettings] = Field(default_factory=dict)
    engines: dict[str, EngineSettings] = Field(default_factory=dict)
    mcp_servers: dict[Name, McpServerSettings] = Field(default_factory=dict)
    fallback: Annotated[tuple[Annotated[ModelChoice, BeforeValidator(_as_choice)], ...], BeforeValidator(as_list)] = ()
    confirm_plans: Annotated[Literal["large", "always", "never"], BeforeValidator(as_keyword)] = "large"
    max_agents: int = Field(default=8, ge=1, le=MAX_AGENTS)
    max_cost: float = Field(default=10.0, gt=0, allow_inf_nan=False)
    max_tokens: Positive | None = None
    stall_seconds: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    theme: OptionalName = None
    notify: Annotated[ShellCommand | tuple[AnyText, ...], BeforeValidator(refuse_switch)] = None
    # Binding id to comma-separated keys.
    keys: dict[str, Annotated[Name, BeforeValidator(_joined)]] = Field(default_factory=dict)
    pass_env: Annotated[tuple[Variable, ...], BeforeValidator(as_list)] = ()
    copy_ignored: Globs = ()
    sandbox: SandboxChoice = "auto"
    readable: Annotated[tuple[Annotated[Text, AfterValidator(_absolute)], ...], BeforeValidator(as_list)] = ()


class ProjectDefaults(FrozenModel):
    """A project's `.teams/project.yaml`."""

    setup: ShellCommand = None
    verify: ShellCommand = None
    copy_ignored: Globs = ()
    worktree: bool = False
