"""The user's settings, and the choices that the console remembers for them.

Nothing here is read from a project: a cloned repository must not name programs to run or addresses to send keys to.
"""

import fcntl
import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from teams_tui.config.home import Home
from teams_tui.config.parsing.document import optional_yaml
from teams_tui.config.parsing.findings import Findings, M
from teams_tui.config.parsing.problems import quoted, unknown
from teams_tui.schema.errors import UserError
from teams_tui.schema.model_choice import BUILT_IN, ENGINES
from teams_tui.schema.settings import EngineSettings, McpServerSettings, ProviderSettings, Settings


def load_settings(home: Home) -> Settings:
    """The settings file over the remembered choices. Raises `PlanError` with every problem in the file."""
    settings, choices = _read_file(home), _read_choices(home)
    model = settings.model or (choices.model if settings.is_built_in else None)
    # A theme picked in the console holds until the file names another than it did at that moment.
    picked_last = settings.theme in (None, choices.theme_in_file)
    theme = (choices.theme if picked_last else None) or settings.theme
    return settings.model_copy(update={"model": model, "theme": theme})


def _read_file(home: Home) -> Settings:
    if not (document := optional_yaml(home.settings_file, "settings file")):
        return Settings()
    findings = Findings(document)
    data = {} if document.data is None else document.data
    if isinstance(data, dict):
        data = data | {
            "providers": _named(findings, data, "providers", ProviderSettings, {"baseUrl": "http://invalid"}),
            "engines": _named(findings, data, "engines", EngineSettings, {"command": "invalid"}),
        }
        for key in {"mcpServers", "mcp_servers"} & data.keys():
            data[key] = read_servers(findings, data[key], key) if isinstance(data[key], dict) else data[key]
    settings = findings.read(Settings, data, (), {})
    if BUILT_IN in settings.engines:
        findings.add(("engines", BUILT_IN), f"The engine name `{BUILT_IN}` is reserved.")
    for name, engine in settings.engines.items():
        if name not in ENGINES and not engine.command:
            findings.add(("engines", name), f"The engine {quoted(name)} needs a `command`.")
    if settings.engine not in (None, *ENGINES, *settings.engines):
        findings.add(("engine",), unknown("engine", settings.engine or "", {*ENGINES, *settings.engines}))
    for number, choice in enumerate(settings.fallback):
        if choice.engine not in (None, *ENGINES, *settings.engines):
            findings.add(("fallback", number), unknown("engine", choice.engine or "", {*ENGINES, *settings.engines}))
        elif choice.is_built_in and "/" not in (choice.model or ""):
            findings.add(("fallback", number), "Write each `fallback` as PROVIDER/NAME, or as {engine: …, model: …}.")
    for name in settings.providers:
        if "/" in name:
            findings.add(("providers", name), f"The provider name {quoted(name)} cannot hold a slash.")
    findings.raise_any()
    return settings


def read_servers(findings: Findings, entries: dict[str, Any], key: str = "mcpServers") -> dict[str, McpServerSettings]:
    servers = {name: findings.read(McpServerSettings, entry, (key, name), {}) for name, entry in entries.items()}
    for name, server in servers.items():
        if server.problem and not any(findings.spoiled(key, name, field) for field in ("command", "url")):
            findings.add((key, name), f"The MCP server {quoted(name)} {server.problem}.")
        if not re.search("[A-Za-z0-9]", name):
            findings.add((key, name), f"The name {quoted(name)} needs a letter from A to Z, or a digit.")
    return servers


def _named(findings: Findings, data: dict[str, Any], key: str, model: type[M], stand_ins: dict[str, str]) -> object:
    entries = data.get(key)
    if not isinstance(entries, dict):
        return entries
    return {name: findings.read(model, entry, (key, name), stand_ins) for name, entry in entries.items()}


class _Choices(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)

    model: str | None = None
    theme: str | None = None
    theme_in_file: str | None = None
    # All by project folder.
    readable: dict[str, list[str]] = Field(default_factory=dict)
    allowed: dict[str, list[str]] = Field(default_factory=dict)
    trusted: dict[str, list[str]] = Field(default_factory=dict)


def _choices_file(home: Home) -> Path:
    return home.state / "remembered.json"


def _read_choices(home: Home) -> _Choices:
    path = _choices_file(home)
    try:
        return _Choices.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return _Choices.model_construct()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError:
        raise UserError(f"{path} is damaged. Delete it; you will be asked for your choices again.") from None


class Remembered:
    """Choices made in the console. They are kept apart, so that the user's own file is never rewritten."""

    def __init__(self, home: Home, project: Path) -> None:
        self._home = home
        self._project = project.resolve().as_uri()

    @property
    def model(self) -> str | None:
        return _read_choices(self._home).model

    @property
    def theme(self) -> str | None:
        return _read_choices(self._home).theme

    @property
    def allowed(self) -> tuple[str, ...]:
        """The command prefixes that may run outside the sandbox in this project."""
        return tuple(_read_choices(self._home).allowed.get(self._project, ()))

    @property
    def readable(self) -> tuple[str, ...]:
        """The files and folders outside this project that its agents may read."""
        return tuple(_read_choices(self._home).readable.get(self._project, ()))

    def trusts(self, content: str) -> bool:
        return _digest(content) in _read_choices(self._home).trusted.get(self._project, ())

    def remember(self, *, model: str | None = None, theme: str | None = None) -> None:
        def change(choices: _Choices) -> None:
            choices.model = model or choices.model
            if theme:
                choices.theme = theme
                # The file may be in the middle of an edit; the next start reports that.
                with suppress(UserError):
                    choices.theme_in_file = _read_file(self._home).theme

        self._update(change)

    def allow(self, prefix: str) -> None:
        if not prefix.strip():
            raise UserError("An empty prefix would allow every command. Name the command to allow.")
        self._update(lambda choices: self._add(choices.allowed, prefix))

    def allow_reading(self, path: str) -> None:
        self._update(lambda choices: self._add(choices.readable, path))

    def trust(self, content: str) -> None:
        self._update(lambda choices: self._add(choices.trusted, _digest(content)))

    def _add(self, by_project: dict[str, list[str]], entry: str) -> None:
        entries = by_project.setdefault(self._project, [])
        if entry not in entries:
            entries.append(entry)

    def _update(self, change: Callable[[_Choices], None]) -> None:
        self._home.make_state()
        path = _choices_file(self._home)
        draft = path.with_suffix(".new")
        try:
            # Locked, since two consoles may be open and neither's choice may be lost.
            with path.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                choices = _read_choices(self._home)
                change(choices)
                with draft.open("wb") as file:
                    file.write(choices.model_dump_json(indent=2).encode())
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(path)
        except OSError as error:
            raise UserError(f"Cannot save your choice to {path}: {error.strerror}.") from None


def _digest(content: str) -> str:
    return hashlib.sha256(content.encode(errors="surrogatepass")).hexdigest()
