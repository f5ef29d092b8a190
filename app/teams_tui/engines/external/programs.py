"""The agent programs that we know: how each is installed and paid for, and whether it can run here.

Nothing here starts a process or loads a large library, since the console's first frame shows it.
"""

import json
import re
import shlex
import shutil
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import filter as matching
from pathlib import Path
from typing import Any, NamedTuple

from teams_tui.config.context import Context
from teams_tui.config.models.providers import PROVIDERS
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.session import ModelChosen
from teams_tui.schema.model_choice import BUILT_IN, CHATGPT, ENGINES, ModelChoice
from teams_tui.schema.settings import EngineSettings
from teams_tui.workspace.programs import find_program, trusted_path

CHATGPT_TOKEN = "CHATGPT_WORKSPACE_TOKEN"
ONLY_TASKS = f"The engine {CHATGPT} can only do tasks: it cannot lead, or be a member of a team."


class CredentialHints(NamedTuple):
    """What shows that a program has credentials. Any one is enough."""

    variables: tuple[str, ...] = ()
    """Globs."""
    files: tuple[tuple[str, str], ...] = ()
    """Each a path under the program's folder, and a pattern to find in it."""


class ProgramSpec(NamedTuple):
    command: tuple[str, ...]
    package: str
    log_in: str
    folder: tuple[str, str]
    """The variable that moves its files, and where they are otherwise."""
    subscription: CredentialHints
    other: CredentialHints | None
    """None if it works without credentials."""


PROGRAMS = {
    "claude": ProgramSpec(
        ("claude-agent-acp",),
        "@agentclientprotocol/claude-agent-acp",
        "run `claude-agent-acp --cli auth login`, or set ANTHROPIC_API_KEY",
        ("CLAUDE_CONFIG_DIR", ".claude"),
        CredentialHints(
            ("CLAUDE_CODE_OAUTH_TOKEN",),
            # On macOS the token is in the keychain, and only the account is in a file.
            ((".credentials.json", "claudeAiOauth"), *((f"{up}.claude.json", "oauthAccount") for up in ("", "../"))),
        ),
        CredentialHints(
            ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_*"),
            (("settings.json", "apiKeyHelper|ANTHROPIC_|CLAUDE_CODE_USE_"), ("../.claude.json", "primaryApiKey")),
        ),
    ),
    "codex": ProgramSpec(
        ("codex-acp",),
        "@agentclientprotocol/codex-acp",
        "run `codex-acp cli login`, or set OPENAI_API_KEY",
        ("CODEX_HOME", ".codex"),
        CredentialHints(
            files=(("auth.json", "refresh_token"), ("config.toml", r"cli_auth_credentials_store\W+(keyring|auto)"))
        ),
        CredentialHints(("CODEX_API_KEY", "OPENAI_API_KEY"), (("auth.json", "."), ("config.toml", "model_provider"))),
    ),
    "opencode": ProgramSpec(
        ("opencode", "acp"),
        "opencode-ai",
        "run `opencode auth login`",
        ("XDG_DATA_HOME", ".local/share"),
        CredentialHints(files=(("opencode/auth.json", '"oauth"'),)),
        None,
    ),
    "gemini": ProgramSpec(
        ("gemini", "--acp"),
        "@google/gemini-cli",
        "set GEMINI_API_KEY (in `passEnv` too, if you have signed in), "
        "or run `gemini` and sign in with a Code Assist licence",
        ("GEMINI_CLI_HOME", "."),
        CredentialHints(files=((".gemini/settings.json", "oauth-personal"),)),
        CredentialHints(
            # Under ACP it reads Vertex AI's variables only if its settings choose Vertex AI.
            ("GEMINI_API_KEY",),
            ((".gemini/settings.json", "selectedType"), (".gemini/.env", ".")),
        ),
    ),
    "pi": ProgramSpec(
        ("pi",),
        "@earendil-works/pi-coding-agent",
        "run `pi` and type /login, or set a provider's key",
        ("PI_CODING_AGENT_DIR", ".pi/agent"),
        CredentialHints(("ANTHROPIC_OAUTH_TOKEN",), (("auth.json", '"oauth"'),)),
        CredentialHints(
            ("*_API_KEY", "HF_TOKEN", "AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_BEARER_*", "GOOGLE_CLOUD_PROJECT"),
            (("auth.json", '"type"'), ("models.json", "providers"), ("settings.json", "defaultProvider")),
        ),
    ),
}
_OTHER_KEYS = {"anthropic": ("ANTHROPIC_AUTH_TOKEN",), "openai": ("CODEX_API_KEY",)}
_CLAUDE_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_VERTEX": "Vertex AI",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
}
_PERSONAL_GEMINI = "Personal Google accounts no longer work: for one, set GEMINI_API_KEY and name it in `passEnv`"


class Program:
    """An engine other than the built-in one, as this user has it set up."""

    def __init__(self, name: str, context: Context) -> None:
        self.name = name
        self.context = context
        self.known = PROGRAMS.get(name)
        self.settings = context.settings.engines.get(name) or EngineSettings()
        self.command = self.settings.command or (self.known.command if self.known else ())

    @property
    def token_variable(self) -> str:
        return self.settings.key_env or CHATGPT_TOKEN

    def resolved(self, command: tuple[str, ...]) -> list[str]:
        """`command` with its program's absolute path: a relative one would be looked for in an agent's workspace."""
        return [self._locate(command[0]) or command[0], *command[1:]]

    def _locate(self, name: str) -> str | None:
        """A name alone is not looked for in the project, where an agent could put a program of its own."""
        if "/" in name:
            found = shutil.which(Path(name).expanduser())
            return str(Path(found).absolute()) if found else None
        search_path = self.settings.env.get("PATH", self.context.environ.get("PATH", ""))
        return find_program(name, search_path, self.context.project)

    def lack(self) -> str | None:
        """What the user must do before it can run."""
        if self.name == CHATGPT:
            return None if self.context.environ.get(self.token_variable) else f"set {self.token_variable}"
        if not self.command:
            return "give it a `command` under `engines` in your settings"
        if not self._locate(self.command[0]):
            if inside := shutil.which(self.command[0], path=self.context.environ.get("PATH", "")):
                return f"{inside} lies in this project, where agents could change it: install it elsewhere"
            if self.known and not self.settings.command:
                return f"not installed: run `npm install -g {self.known.package}`"
            return f"its command, {shlex.quote(self.command[0])}, was not found: correct `engines` in your settings"
        if self.known and self.known.other and not self._may_have_unseen_credentials():
            found = self._find(self.known.subscription) or self._find(self.known.other)
            return None if found else f"not logged in: {self.known.log_in}"
        return None

    def _may_have_unseen_credentials(self) -> bool:
        """An entry in the settings may supply them, unless all it does is to pass on variables that are not set."""
        settings = self.settings
        if settings.pass_env and not settings.env and not settings.command:
            return any(self.context.environ.get(name) for name in settings.pass_env)
        return self.name in self.context.settings.engines

    def confirm(self) -> None:
        if lack := self.lack():
            raise UserError(f"The engine {self.name} cannot run here; {lack}.")

    def payer(self) -> str:
        if self.name == CHATGPT:
            return "your ChatGPT workspace"
        if not self.known:
            return f"whatever {self.name} is set up with"
        environment = self.environment({})
        if payer := self.key_to_use() or self._payer_by_precedence(environment):
            return payer
        hints = self.known.other or CredentialHints(("*_API_KEY",))
        keys = [key for key in _keys() if key in environment and any(matching([key], g) for g in hints.variables)]
        if len(keys) == 1:
            return keys[0]
        return f"your {self.name} login{' or keys' if keys else ''}"

    def _payer_by_precedence(self, environment: Mapping[str, str]) -> str | None:
        """Where something outranks a key that the program is given."""
        if self.name == "claude":
            clouds = [cloud for name, cloud in _CLAUDE_CLOUDS.items() if environment.get(name) in ("1", "true")]
            if clouds:
                return f"your {clouds[0]} account"
            return "ANTHROPIC_AUTH_TOKEN" if environment.get("ANTHROPIC_AUTH_TOKEN") else None
        if self.name == "codex":
            provider = self.codex_settings().get("model_provider", "openai")
            return "your codex login" if provider == "openai" else f"the provider {provider} in Codex's settings"
        if self.name == "gemini":
            chosen = re.search(r'"selectedType"\s*:\s*"([^"]+)"', self._read(".gemini/settings.json"))
            if chosen and chosen[1] == "oauth-personal":
                return "your gemini login"
            if chosen and chosen[1] not in ("gemini-api-key", "gateway"):
                return f"your Google Cloud account ({chosen[1]})"
        return None

    def caveat(self) -> str | None:
        """Why it may fail although nothing is lacking. Its files do not say which kind of account is signed in."""
        if self.name == "gemini" and self._has_subscription() and not self.key_to_use():
            return _PERSONAL_GEMINI
        return None

    def key_to_use(self) -> str | None:
        """The variable of a key that is meant to pay, and that the program would pass over unless it is told."""
        environment, named = self.environment({}), {*self.settings.pass_env, *self.settings.env}
        if self.name == "gemini" and self._has_subscription():
            return "GEMINI_API_KEY" if "GEMINI_API_KEY" in named and environment.get("GEMINI_API_KEY") else None
        # Another provider's key must not go to OpenAI.
        if self.name == "codex" and self.codex_settings().get("model_provider", "openai") == "openai":
            has_login = self._has_subscription() or bool(self._read("auth.json"))
            keys = [key for key in ("CODEX_API_KEY", "OPENAI_API_KEY") if environment.get(key)]
            return next((key for key in keys if key in named or not has_login), None)
        return None

    def codex_settings(self) -> dict[str, Any]:
        """The top level of the user's settings for Codex. Those that cannot be read are left for it to refuse."""
        settings: dict[str, Any] = {}
        with suppress(ValueError, TypeError, KeyError):
            settings |= tomllib.loads(self._read("config.toml"))
            settings |= settings["profiles"][settings["profile"]]
        with suppress(ValueError, TypeError):
            settings |= json.loads(self._variables.get("CODEX_CONFIG") or "{}")
        if provider := self._variables.get("MODEL_PROVIDER"):
            settings["model_provider"] = provider
        return settings

    def environment(self, allowed: Mapping[str, str]) -> dict[str, str]:
        """A known program runs no command itself, so it may see everything. Another gets what commands get."""
        environ = self.context.environ
        inherited = dict(environ if self.known else allowed)
        if self.known:
            # It does run Node and git.
            inherited["PATH"] = trusted_path(environ.get("PATH", ""), self.context.project)
        if self._has_subscription():
            for name, provider in PROVIDERS.items():
                keys = {*provider.key_variables, *_OTHER_KEYS.get(name, ())} & inherited.keys()
                # The address goes with its key, or the subscription's token would be sent there.
                if keys and keys.isdisjoint(self.settings.pass_env):
                    inherited = {k: v for k, v in inherited.items() if k not in (*keys, provider.address_variable)}
        return (
            inherited | {name: environ[name] for name in self.settings.pass_env if name in environ} | self.settings.env
        )

    @property
    def _variables(self) -> dict[str, str]:
        return {**self.context.environ, **self.settings.env}

    def _has_subscription(self) -> bool:
        return self.known is not None and self._find(self.known.subscription)

    def _find(self, hints: CredentialHints) -> bool:
        environ = self._variables
        if any(environ[name] for glob in hints.variables for name in matching(environ, glob)):
            return True
        return any(re.search(pattern, self._read(name)) for name, pattern in hints.files)

    def _read(self, name: str) -> str:
        """A file under the program's folder, or nothing."""
        assert self.known
        environ, (variable, usual) = self._variables, self.known.folder
        folder = Path(environ.get(variable) or Path(environ.get("HOME") or Path.home(), usual))
        file = folder.parent / name[3:] if name.startswith("../") else folder / name
        try:
            return file.read_text(errors="replace")
        except OSError:
            return ""


def _keys() -> list[str]:
    return list(dict.fromkeys(key for provider in PROVIDERS.values() for key in provider.key_variables))


def programs(context: Context) -> list[Program]:
    return [Program(name, context) for name in dict.fromkeys([*ENGINES, *context.settings.engines]) if name != BUILT_IN]


def model_chosen(context: Context, choice: ModelChoice) -> ModelChosen:
    """The event for a session's choice. It names the built-in engine only where the settings name another."""
    if not choice.is_built_in:
        return ModelChosen(**dict(choice), payer=Program(choice.engine_name, context).payer())
    engine = None if context.settings.is_built_in else choice.engine
    payer = context.models.payer(choice.model) if choice.model else ""
    return ModelChosen(**dict(choice) | {"engine": engine}, payer=payer)
