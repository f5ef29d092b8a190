"""The MCP servers that the user has set up for other agent programs. They are offered, and never started from there."""

import json
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from teams_tui.config.context import Context
from teams_tui.config.home import expand, folder_named_by
from teams_tui.config.mcp_servers import is_ourselves, without_foreign_keys
from teams_tui.config.parsing.document import read_text
from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import MB
from teams_tui.schema.settings import McpServerSettings

Json = dict[str, Any]


class Offer(NamedTuple):
    name: str
    settings: McpServerSettings
    source: Path


def offers(context: Context) -> list[Offer]:
    """A file or an entry that cannot be read is passed over: it is another program's to complain of. Blocks."""
    found: dict[str, Offer] = {}
    for path, parse, servers_in in _sources(context):
        with suppress(UserError, ValueError, AttributeError, TypeError):
            for name, server in servers_in(parse(read_text(path, 50 * MB))).items():
                with suppress(ValueError):
                    settings = McpServerSettings.model_validate(without_foreign_keys(server))
                    if not settings.problem and not is_ourselves(settings):
                        found.setdefault(name, Offer(name, settings, path))
    return [offer for name, offer in found.items() if name not in context.settings.mcp_servers]


def _sources(context: Context) -> Iterator[tuple[Path, Callable[[str], Json], Callable[[Json], Json]]]:
    folder = partial(folder_named_by, context.environ)

    def of_claude(settings: Json) -> Json:
        return _usual(settings) | _usual(settings.get("projects", {}).get(str(context.project), {}))

    yield folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json", json.loads, of_claude
    yield folder("CODEX_HOME", "~/.codex") / "config.toml", tomllib.loads, _of_codex
    yield expand("~/.gemini/settings.json", context.environ), json.loads, _of_gemini
    yield folder("XDG_CONFIG_HOME", "~/.config") / "opencode/opencode.json", json.loads, _of_opencode
    yield folder("PI_CODING_AGENT_DIR", "~/.pi/agent") / "mcp.json", json.loads, _usual
    yield expand("~/.cursor/mcp.json", context.environ), json.loads, _usual


def _usual(settings: Json) -> Json:
    return dict(settings.get("mcpServers", {}))


def _of_codex(settings: Json) -> Json:
    def converted(server: Json) -> Json:
        token = server.get("bearer_token_env_var")
        headers = server.get("http_headers", {}) | ({"Authorization": f"Bearer ${{{token}}}"} if token else {})
        return server | {"headers": headers}

    return {name: converted(server) for name, server in settings.get("mcp_servers", {}).items()}


def _of_gemini(settings: Json) -> Json:
    return {
        name: server | {"url": server.get("httpUrl", server.get("url"))} for name, server in _usual(settings).items()
    }


def _of_opencode(settings: Json) -> Json:
    def converted(server: Json) -> Json:
        command, *args = server.get("command") or [None]
        return server | {"type": None, "command": command, "args": args, "env": server.get("environment", {})}

    return {name: converted(server) for name, server in settings.get("mcp", {}).items()}
