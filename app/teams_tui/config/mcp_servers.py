"""The MCP servers in the user's settings and in the project's `.mcp.json`. Everything here blocks."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.config.parsing.document import parse_json, read_text
from teams_tui.config.parsing.findings import Findings
from teams_tui.config.parsing.problems import quoted, unknown
from teams_tui.config.settings import read_servers
from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import MB
from teams_tui.schema.permissions import mcp_tool_name
from teams_tui.schema.printable import spell_out
from teams_tui.schema.settings import MCP_FILE, McpServerSettings

_SCRIPT = re.compile(r"\.(py|[cm]?[jt]s|sh|rb|pl|php|jar|go)$")
_OURSELVES = re.compile(r"\bteams[-_]tui[\w.@=-]*[\"']?\s+mcp(\s|[\"']|$)")


@dataclass(frozen=True)
class ServerEntry:
    name: str
    settings: McpServerSettings
    """As written, with `${VAR}` still in it."""
    is_projects: bool = False

    @property
    def prefix(self) -> str:
        """Of its tools' names."""
        return mcp_tool_name(self.name, "")

    @property
    def request(self) -> str:
        """What the user approves. An approval holds until this text changes."""
        written = json.dumps(self.settings.model_dump(mode="json", exclude_defaults=True), ensure_ascii=False)
        use = "It runs as you, outside the sandbox" if self.settings.command else "Agents' calls are sent to it"
        return (
            f"This project's {MCP_FILE} has the MCP server {quoted(self.name)}: {spell_out(written, kept='')}. "
            f"{use}, with the value of any ${{VARIABLE}} of yours that is named there."
        )

    @property
    def scripts(self) -> list[str]:
        """Its command, and the arguments that look like code and not like data."""
        return [*filter(None, [self.settings.command]), *filter(_SCRIPT.search, self.settings.args)]

    def is_approved(self, context: Context) -> bool:
        return not self.is_projects or context.remembered.trusts(self.request)


def is_ourselves(settings: McpServerSettings) -> bool:
    """`teams-tui mcp`, with which agents could start teams without end."""
    return bool(_OURSELVES.search(" ".join([settings.command or "", *settings.args])))


def server_entries(context: Context) -> tuple[list[ServerEntry], str | None]:
    """Also returns what is wrong with the project's file. For one name, the user's server is the one."""
    entries = [ServerEntry(name, settings) for name, settings in context.settings.mcp_servers.items()]
    problem = None
    try:
        entries += [
            ServerEntry(name, settings, True) for name, settings in _in_file(context.project / MCP_FILE).items()
        ]
    except UserError as error:
        problem = f"The project's MCP servers are skipped. {error}"
    by_prefix: dict[str, ServerEntry] = {}
    for entry in entries:
        if not is_ourselves(entry.settings):
            by_prefix.setdefault(entry.prefix, entry)
    return list(by_prefix.values()), problem


def entry_named(context: Context, name: str) -> ServerEntry:
    entries, problem = server_entries(context)
    if found := next((entry for entry in entries if entry.name == name), None):
        return found
    raise UserError(problem or unknown("MCP server", name, [entry.name for entry in entries]))


def without_foreign_keys(server: object) -> object:
    """Other programs keep options of their own in the same entry."""
    known = ("type", "command", "args", "env", "cwd", "url", "headers")
    return {key: value for key, value in server.items() if key in known} if isinstance(server, dict) else server


def _in_file(path: Path) -> dict[str, McpServerSettings]:
    if not os.path.lexists(path):
        return {}
    document = parse_json(read_text(path, MB), str(path))
    findings = Findings(document)
    match document.data:
        case {"mcpServers": dict(written)}:
            given = {name: without_foreign_keys(each) for name, each in written.items() if not _is_disabled(each)}
            servers = read_servers(findings, given)
        case _:
            raise UserError(f"{path} has no `mcpServers`.")
    findings.raise_any()
    return servers


def _is_disabled(server: object) -> bool:
    return isinstance(server, dict) and (server.get("disabled") is True or server.get("enabled") is False)
