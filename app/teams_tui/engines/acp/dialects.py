"""How each ACP program is started so that it has our tools in place of its own, and ignores the project's settings."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from teams_tui.config.models.providers import PROVIDERS
from teams_tui.engines.acp.meters import ClaudeMeter, CodexMeter, ContextMeter, Meter, OpenCodeMeter
from teams_tui.engines.external.process import Json
from teams_tui.engines.external.programs import Program
from teams_tui.engines.external.tool_server import AgentToken
from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.limits import TOOL_RESULT_BYTES

SERVER = "team"
TOKEN = "TEAMS_TUI_TOKEN"
# A call may wait for the user, or for a whole run.
_CALL_SECONDS = 24 * 3600
_OPENCODE_PLUGIN = Path(__file__).with_name("opencode_plugin.js")


class LaunchInputs(NamedTuple):
    """What a launch is made from."""

    program: Program
    spec: AgentSpec
    agent_token: AgentToken
    tools: list[str]
    role: str
    folder: Path
    """Private, and gone when the program is."""
    empty_folder: Path
    """An empty folder that stays."""
    environment: Mapping[str, str]

    def file(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text, "utf-8")
        return str(self.folder / name)

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.agent_token.token}"}

    @property
    def servers(self) -> list[Json]:
        headers = [{"name": name, "value": value} for name, value in self.headers.items()]
        return [{"type": "http", "name": SERVER, "url": self.agent_token.tools_url, "headers": headers}]

    @property
    def system_prompt(self) -> Json:
        return {"mode": "append", "content": [{"type": "text", "text": self.role}]}

    def merged(self, variable: str, ours: Json) -> dict[str, str]:
        """A variable that holds settings as JSON, with ours laid over any that the user has put there."""
        return {variable: json.dumps(_merge(json.loads(self.environment.get(variable) or "{}"), ours))}


def _merge(theirs: object, ours: object) -> object:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        return theirs | {key: _merge(theirs.get(key), value) for key, value in ours.items()}
    return ours


@dataclass(frozen=True)
class Launch:
    session: Json
    """Fields of the request that opens a session."""
    arguments: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    mode: str | None = None
    model: str | None = None
    """To be chosen once the session is open."""
    cwd: Path | None = None


def _claude(inputs: LaunchInputs) -> Launch:
    # Claude Code posts to this before each further request, and waits for the answer.
    hook = {
        "type": "http",
        "url": inputs.agent_token.hook_url,
        "headers": {"Authorization": f"Bearer ${TOKEN}"},
        "allowedEnvVars": [TOKEN],
        "timeout": _CALL_SECONDS,
    }
    web = ["WebSearch"] if inputs.spec.may_search else []
    unasked, asked = (web, []) if inputs.spec.workspace.network else ([], web)
    options = {
        "tools": web,
        "allowedTools": [f"mcp__{SERVER}__*", *unasked],
        "settingSources": ["user"],
        "strictMcpConfig": True,
        "settings": {"hooks": {"PostToolBatch": [{"hooks": [hook]}]}, "permissions": {"ask": asked}},
    }
    environment = {
        "MCP_TOOL_TIMEOUT": str(_CALL_SECONDS * 1000),
        # Otherwise it gives up on a call that has been silent for five minutes.
        "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": "0",
        # Otherwise any "@path" in a message would be replaced by that file, wherever it is.
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        **({"ANTHROPIC_MODEL": inputs.spec.choice.model} if inputs.spec.choice.model else {}),
    }
    # Only its own stream has each request's tokens.
    claude = {"options": options, "emitRawSDKMessages": [{"type": "stream_event"}]}
    session = {"systemPrompt": inputs.system_prompt, "_meta": {"claudeCode": claude}}
    return Launch({"mcpServers": inputs.servers, **session}, environment=environment, mode="default")


def _codex(inputs: LaunchInputs) -> Launch:
    workspace = inputs.spec.workspace
    server = {
        "url": inputs.agent_token.tools_url,
        "bearer_token_env_var": TOKEN,
        "required": True,
        "default_tools_approval_mode": "approve",
        "omit_tools_from": ["deferred", "code_mode"],
        "tool_timeout_sec": _CALL_SECONDS,
    }
    folders = (workspace.cwd, *workspace.folders)
    config = {
        "mcp_servers": {SERVER: server},
        "features": dict.fromkeys(("shell_tool", "view_image", "multi_agent", "multi_agent_v2", "goals"), False),
        "agents": {"enabled": False},
        "projects": {folder: {"trust_level": "untrusted"} for folder in folders},
        "project_doc_max_bytes": 0,
        **({} if workspace.network and inputs.spec.may_search else {"web_search": "disabled"}),
        **({"model": inputs.spec.choice.model} if inputs.spec.choice.model else {}),
        **_codex_key(inputs),
    }
    # Its patch tool cannot be turned off. In this mode it asks before each use, and we answer by the agent's paths.
    environment = inputs.merged("CODEX_CONFIG", config)
    return Launch({"mcpServers": [], "systemPrompt": inputs.system_prompt}, environment=environment, mode="read-only")


def _codex_key(inputs: LaunchInputs) -> Json:
    """Codex takes a key from the environment only for a provider that names it. Logging in would store the key."""
    if not (key := inputs.program.key_to_use()):
        return {}
    openai = PROVIDERS["openai"]
    address = inputs.program.codex_settings().get("openai_base_url") or inputs.environment.get(openai.address_variable)
    provider = {"name": "OpenAI", "base_url": address or openai.address, "env_key": key, "wire_api": "responses"}
    return {"model_provider": "teams-tui", "model_providers": {"teams-tui": provider}}


def _opencode(inputs: LaunchInputs) -> Launch:
    web = ["websearch"] if inputs.spec.workspace.network and inputs.spec.may_search else []
    permission = {"*": "deny", **dict.fromkeys([f"{SERVER}_*", *web], "allow")}
    theirs = json.loads(inputs.environment.get("OPENCODE_CONFIG_CONTENT") or "{}")
    plugins = theirs.get("plugin", []) if isinstance(theirs, dict) else []
    config = {
        # An agent of our own, since the user's settings for the usual ones outrank those given here for all.
        "agent": {"teams-tui": {"mode": "primary", "permission": permission}, "title": {"disable": True}},
        "default_agent": "teams-tui",
        "instructions": [inputs.file("role.md", inputs.role)],
        "experimental": {"mcp_timeout": _CALL_SECONDS * 1000},
        "snapshot": False,
        # Our results are bounded already. It would drop their end, and with it a command's exit code.
        "tool_output": {"max_lines": 2 * TOOL_RESULT_BYTES, "max_bytes": 2 * TOOL_RESULT_BYTES},
        "plugin": [*plugins, _OPENCODE_PLUGIN.as_uri()],
    }
    environment = {
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        # The user's CLAUDE.md comes with our instructions, which follow its imports too.
        "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT": "1",
        "TEAMS_TUI_HOOK": inputs.agent_token.hook_url,
        **inputs.merged("OPENCODE_CONFIG_CONTENT", config),
    }
    # Before it loads any plugin it tries to install a package, which ours does not need. Offline that takes minutes.
    impatient = {"npm_config_fetch_retries": "0", "npm_config_fetch_timeout": "10000"}
    environment |= {name: value for name, value in impatient.items() if name not in inputs.environment}
    # In the project it would still load the plugins there. An unknown model in its settings would be passed over.
    return Launch(
        {"mcpServers": inputs.servers}, environment=environment, model=inputs.spec.choice.model, cwd=inputs.empty_folder
    )


def _gemini(inputs: LaunchInputs) -> Launch:
    rules = [("*", "deny", 998), *((f"mcp_{SERVER}_{name}", "allow", 999) for name in inputs.tools)]
    if inputs.spec.may_search:
        rules.append(("google_web_search", "allow" if inputs.spec.workspace.network else "ask_user", 999))
    policy = "".join(f'[[rule]]\ntoolName = "{a}"\ndecision = "{b}"\npriority = {c}\n' for a, b, c in rules)
    model = (f"--model={inputs.spec.choice.model}",) if inputs.spec.choice.model else ()
    # It takes our tools only in a trusted folder, and the project is not one. So it is started in an empty folder.
    return Launch(
        {"mcpServers": inputs.servers},
        ("--policy", inputs.file("policy.toml", policy), *model),
        {
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_SYSTEM_MD": inputs.file("role.md", inputs.role),
        },
        cwd=_gemini_folder(inputs),
    )


def _gemini_folder(inputs: LaunchInputs) -> Path:
    """A sign-in outranks a key, unless the settings of the folder that it starts in choose the key."""
    if not inputs.program.key_to_use():
        return inputs.empty_folder
    folder = inputs.empty_folder.with_name("gemini-by-key")
    settings = folder / ".gemini" / "settings.json"
    text = json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}})
    # Another Gemini may be reading it.
    if not settings.exists() or settings.read_text("utf-8") != text:
        settings.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings.write_text(text, "utf-8")
    return folder


class Dialect(NamedTuple):
    launch: Callable[[LaunchInputs], Launch]
    meter: type[Meter] = Meter
    hooked: bool = False
    """It calls our hook between requests, so it can be steered and stopped there."""
    cost_outlives_process: bool = False
    """Its running total includes what earlier processes spent on the conversation."""
    forgets_when_cancelled: bool = False
    """It drops a cancelled prompt from its history, with all that was done in answer to it."""
    renamed: Mapping[str, str] = MappingProxyType({})
    """Its names for those of our tools that it would hide along with one of its own."""


_FOR_GEMINI = {"web_fetch": "fetch_url", "ask_user": "ask_the_user"}
DIALECTS = {
    "claude": Dialect(_claude, ClaudeMeter, hooked=True, cost_outlives_process=True),
    "codex": Dialect(_codex, CodexMeter),
    "opencode": Dialect(_opencode, OpenCodeMeter, cost_outlives_process=True),
    "gemini": Dialect(_gemini, ContextMeter, forgets_when_cancelled=True, renamed=_FOR_GEMINI),
}
USERS_OWN = Dialect(lambda inputs: Launch({"mcpServers": inputs.servers}, model=inputs.spec.choice.model))
