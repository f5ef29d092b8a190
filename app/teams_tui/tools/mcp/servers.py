"""A session's MCP servers, which its agents share."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

import anyio
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.config.mcp_servers import ServerEntry, entry_named, server_entries
from teams_tui.config.parsing.problems import quoted
from teams_tui.schema.commands.user import ConnectServer
from teams_tui.schema.errors import UntrustedServer
from teams_tui.schema.permissions import mcp_pattern_covers
from teams_tui.schema.roles import Role
from teams_tui.schema.settings import MCP_FILE
from teams_tui.schema.truncation import listed

if TYPE_CHECKING:
    from teams_tui.tools.mcp.server import Server, ServerTool

_TO_APPROVE = "`/servers NAME` in the console, or `teams-tui servers NAME`"


class ServerStatus(NamedTuple):
    name: str
    words: str
    is_usable: bool = False

    def __str__(self) -> str:
        return f"{self.name}: {self.words}"


class McpServers:
    def __init__(
        self, context: Context, mark: Callable[[], str], tasks: TaskGroup, notify: Callable[[str], None]
    ) -> None:
        """`mark` gives that of the session's processes, none of which outlives it."""
        self._context = context
        self._mark = mark
        self._tasks = tasks
        self._notify = notify
        self._entries: dict[str, ServerEntry] | None = None
        """Those that may run, read when an agent first could use one."""
        self._servers: dict[str, Server] = {}

    async def start_for(self, role: Role) -> None:
        """Start, side by side, those that the role can use, and wait for their tools."""
        if self._entries is None:
            self._entries = self._read_entries()
        if entries := [entry for entry in self._entries.values() if _may_use(role, entry)]:
            await _wait_for([await self._server(entry) for entry in entries])

    def tools_for(self, role: Role, *, may_write: bool) -> list["ServerTool"]:
        tools = (tool for name in sorted(self._servers) for tool in self._servers[name].tools.values())
        return [tool for tool in tools if role.has_mcp_tool(tool.spec.name) and (may_write or tool.is_read_only)]

    async def check(self) -> list[ServerStatus]:
        """Start all that are approved and do not run, and say how each is."""
        entries, problem = await run_sync(server_entries, self._context)
        servers = {entry.name: await self._server(entry) for entry in entries if entry.is_approved(self._context)}
        for server in servers.values():
            server.start()
        await _wait_for(servers.values())
        unapproved = f"is in {MCP_FILE}, and skipped until you approve it with {_TO_APPROVE}"
        statuses = [
            _status(servers[entry.name]) if entry.name in servers else ServerStatus(entry.name, unapproved)
            for entry in entries
        ]
        return [*statuses, ServerStatus(MCP_FILE, problem)] if problem else statuses

    async def connect(self, command: ConnectServer, notify: Callable[[str], None]) -> ServerStatus:
        """Start one afresh. `notify` is told where to log in."""
        entry = await run_sync(entry_named, self._context, command.name)
        if not entry.is_approved(self._context):
            raise UntrustedServer(entry.request)
        server = await self._server(entry)
        if command.login:
            from teams_tui.tools.mcp.logins import change_login

            await change_login(entry, self._context, notify, log_in=command.login == "login")
        server.stop()
        await server.start().settled.wait()
        return _status(server, with_names=True)

    async def _server(self, entry: ServerEntry) -> "Server":
        if not self._servers:
            await run_sync(import_module, "teams_tui.tools.mcp.server")
        from teams_tui.tools.mcp.server import Server

        if not (known := self._servers.get(entry.name)) or known.entry != entry:
            if known:
                known.stop()
            self._servers[entry.name] = Server(entry, self._context, self._mark(), self._tasks, self._notify)
            if self._entries is not None:
                self._entries[entry.name] = entry
        return self._servers[entry.name]

    def _read_entries(self) -> dict[str, ServerEntry]:
        entries, problem = server_entries(self._context)
        approved = {entry.name: entry for entry in entries if entry.is_approved(self._context)}
        if skipped := listed([quoted(entry.name) for entry in entries if entry.name not in approved], 10):
            self._notify(f"Skipped {skipped} in this project's {MCP_FILE}. To approve a server, use {_TO_APPROVE}.")
        if problem:
            self._notify(problem)
        return approved


async def _wait_for(servers: Iterable["Server"]) -> None:
    async with anyio.create_task_group() as waits:
        for server in servers:
            waits.start_soon(server.wait)


def _status(server: "Server", *, with_names: bool = False) -> ServerStatus:
    if server.problem:
        return ServerStatus(server.entry.name, server.problem)
    tools = server.tools.values()
    words = f"has {len(tools)} tools, {sum(tool.is_read_only for tool in tools)} of them read-only"
    names = [tool.spec.name + (" (read-only)" if tool.is_read_only else "") for tool in tools if with_names]
    return ServerStatus(server.entry.name, "\n  ".join([words, *names]), True)


def _may_use(role: Role, entry: ServerEntry) -> bool:
    """Whether any of its tools could be the role's."""
    is_denied = any(mcp_pattern_covers(pattern, entry.prefix) for pattern in role.denied_tools)
    return not is_denied and any(
        pattern.replace(".", "_").startswith(entry.prefix) or mcp_pattern_covers(pattern, entry.prefix)
        for pattern in role.mcp_patterns
    )
