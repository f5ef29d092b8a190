"""From a server's entry to what is really run or reached."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.config.home import expand
from teams_tui.config.mcp_servers import ServerEntry
from teams_tui.schema.errors import UserError
from teams_tui.schema.settings import McpServerSettings
from teams_tui.workspace.commands.environment import allowed_environment
from teams_tui.workspace.programs import find_program, trusted_path
from teams_tui.workspace.secrets import secrets_in

_VARIABLE = re.compile(r"\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}")
# Servers drive browsers and containers.
_DESKTOP = ("TMPDIR", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "DOCKER_HOST")
# These often lead into the project, where an agent can write.
_LOADING_CODE = ("VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH")


@dataclass(frozen=True)
class Launch:
    settings: McpServerSettings = field(repr=False)
    """With its variables filled in. For a program: its full path, its folder and its whole environment."""
    secrets: frozenset[str] = field(repr=False)


def launch_of(entry: ServerEntry, context: Context) -> Launch:
    """Raises UserError with what is missing. Blocks."""
    written, keys, secrets = entry.settings, context.models.secrets(), set[str]()

    def value_of(found: re.Match[str]) -> str:
        name, default = found.groups()
        value = context.environ.get(name)
        if value is None and default is None:
            raise UserError(f"it needs the variable {name}, which is not set")
        if entry.is_projects and (value or "").strip() in keys:
            raise UserError(f"it asks for {name}, and only a server in your own settings is given a provider's key")
        secrets.update(secrets_in(name, value or ""))
        return value or default or ""

    def filled(text: str) -> str:
        return _VARIABLE.sub(value_of, text)

    env, headers = ({name: filled(value) for name, value in each.items()} for each in (written.env, written.headers))
    secrets.update(secret for name, value in (env | headers).items() for secret in secrets_in(name, value))
    changes: dict[str, object]
    if written.command:
        changes = _program(entry, context, filled(written.command), list(map(filled, written.args)), env)
    else:
        changes = {"url": _address(filled(written.url or "")), "headers": headers}
    return Launch(written.model_copy(update=changes), frozenset(secrets))


def _address(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise UserError("its `url` does not start with http:// or https://")
    return url


def _program(
    entry: ServerEntry, context: Context, command: str, args: list[str], env: dict[str, str]
) -> dict[str, object]:
    project = context.project
    environment = allowed_environment(context.environ, _DESKTOP)
    environment = {name: value for name, value in environment.items() if name not in _LOADING_CODE}
    environment |= {"PATH": trusted_path(environment.get("PATH", ""), project)} | env
    program = find_program(command, environment["PATH"], project) if "/" not in command else _path(command, context)
    if not program or not os.path.isfile(program):  # noqa: PTH113 (Path.is_file raises where permission is denied)
        advice = " Put its arguments in `args`." if " " in command else ""
        raise UserError(f"its command, {command}, was not found.{advice}".removesuffix("."))
    args = [_path(word, context) if f"{word}/".startswith(("./", "~/")) else word for word in args]
    return {"command": program, "args": tuple(args), "env": environment, "cwd": str(_folder(entry, context))}


def _path(written: str, context: Context) -> str:
    return str(context.project / expand(written, context.environ))


def _folder(entry: ServerEntry, context: Context) -> Path:
    """In the project, `npx` or `python -m` would run whatever a cloned repository, or an agent, had put there."""
    if entry.settings.cwd or entry.is_projects:
        return Path(_path(entry.settings.cwd or ".", context))
    folder = context.home.make_state() / "mcp" / "folders" / entry.prefix
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
