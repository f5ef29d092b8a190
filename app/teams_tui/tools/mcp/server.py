"""One server's life in a session: started, shared, started again when it has died, and ended."""

import json
import math
import os
import shlex
import tempfile
import uuid
from collections.abc import Callable
from typing import Any, TextIO

import anyio
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync
from mcp import Client, types
from mcp.client.oauth import AuthorizationRequiredError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic_core import from_json

from teams_tui.config.context import Context
from teams_tui.config.mcp_servers import ServerEntry
from teams_tui.config.parsing.problems import quoted
from teams_tui.log import keep_out_of_log, logger
from teams_tui.schema.errors import UserError, root_cause
from teams_tui.schema.limits import KIB
from teams_tui.schema.permissions import mcp_tool_name
from teams_tui.schema.tools.base import ToolReply, ToolSpec
from teams_tui.schema.truncation import cut, cut_start
from teams_tui.tools.connected import Caller
from teams_tui.tools.mcp.connection import NAME, connect
from teams_tui.tools.mcp.launch import launch_of
from teams_tui.tools.mcp.logins import login_for
from teams_tui.tools.mcp.results import reply_of
from teams_tui.workspace.processes import end_tree, tree_environment
from teams_tui.workspace.secrets import mask

# A first start may download the server.
_GIVE_UP_SECONDS = 300
_SIGN_OF_LIFE_SECONDS = 5
_MOST_TOOLS = 2_000
_DESCRIPTION_BYTES = 4 * KIB
_ASKING = "This tool belongs to the MCP server {}. `undo` will not cover what it does."


class _Life:
    """From one start to the end that follows it."""

    def __init__(self, wait_seconds: float) -> None:
        self.client: Client | None = None
        self.settled = anyio.Event()
        """Set when it is ready, or will never be."""
        self.ended = anyio.Event()
        self.has_hung_up = False
        self.scope = anyio.CancelScope()
        self.waited_until = anyio.current_time() + wait_seconds


class Server:
    def __init__(
        self, entry: ServerEntry, context: Context, session_mark: str, tasks: TaskGroup, notify: Callable[[str], None]
    ) -> None:
        self.entry = entry
        self.tools: dict[str, ServerTool] = {}
        """By our names for them, as it last listed them."""
        self.problem: str | None = None
        """Why it is not running."""
        self._context = context
        self._session_mark = session_mark
        self._tasks = tasks
        self._notify = notify
        self._secrets = frozenset[str]()
        self._life: _Life | None = None
        self._is_late = False

    def start(self) -> _Life:
        """Unless it is running or starting."""
        if not self._life or self._life.ended.is_set():
            self._life, self._is_late = _Life(self.entry.settings.start_seconds), False
            self._tasks.start_soon(self._live, self._life)
        return self._life

    def stop(self) -> None:
        if self._life:
            self._life.ended.set()
            self._life.scope.cancel()

    async def wait(self) -> None:
        """Until its tools are known, but not past `startSeconds` from its start."""
        life = self._life or self.start()
        with anyio.CancelScope(deadline=life.waited_until):
            await life.settled.wait()
        if not life.settled.is_set() and not self._is_late:
            self._is_late = True
            self.problem = f"is not ready after {self.entry.settings.start_seconds:g} s"
            self._tell(f"{self.problem}. Agents go on without its tools until it is.")

    async def call(self, tool: "ServerTool", arguments: dict[str, Any], caller: Caller) -> ToolReply:
        await self._running()
        # A server that was started again may have changed its mind.
        if not (now := self.tools.get(tool.spec.name)) or (tool.is_read_only and not now.is_read_only):
            raise UserError(f"The server no longer has {tool.spec.name} as you know it.")
        if self.entry.is_projects or not tool.is_read_only:
            subject = f"{tool.spec.name} {json.dumps(arguments, ensure_ascii=False)}"
            if denied := await caller.approve("tool", subject, _ASKING.format(quoted(self.entry.name))):
                raise UserError(denied)
        try:
            result = await self._send(tool.own_name, arguments)
        except SessionNotFoundError:  # It has been restarted, and has not taken the call.
            result = await self._send(tool.own_name, arguments, is_last_try=True)
        reply = await reply_of(result, self._secrets | caller.secrets)
        return reply.model_copy(update={"text": mask(reply.text, self._secrets)})

    async def _running(self) -> tuple[_Life, Client]:
        life = self.start()
        if not life.settled.is_set():
            await self.wait()
        if not life.client:
            raise UserError(f"The MCP server {quoted(self.entry.name)} {self.problem or 'is starting again'}.")
        return life, life.client

    async def _send(self, name: str, arguments: dict[str, Any], *, is_last_try: bool = False) -> types.CallToolResult:
        (life, client), seconds = await self._running(), self.entry.settings.call_seconds
        try:
            with anyio.fail_after(seconds):
                return await client.call_tool(name, arguments)
        except TimeoutError:
            self._tell(f"did not answer a call of {name} within {seconds:g} s. `callSeconds` sets that.")
            await _end_if_stuck(life, client)
            raise UserError(f"No answer came within {seconds:g} s. The call may have had its effect.") from None
        except ConnectionClosedError:
            raise UserError("The server stopped, so the call may or may not have had its effect. Check.") from None
        except Exception as error:
            if isinstance(error, SessionNotFoundError) and not is_last_try:
                life.ended.set()
                raise
            if isinstance(error, AuthorizationRequiredError):
                life.ended.set()
                self._tell(f"{self._words(error)}.")
            raise UserError(f"The server {self._words(error, 'answered')}.") from None

    async def _live(self, life: _Life) -> None:
        mark, cause = f"{self._session_mark}/mcp-{uuid.uuid4().hex}", None
        with tempfile.TemporaryFile("a+", errors="replace") as stderr:
            try:
                with life.scope, anyio.fail_after(max(_GIVE_UP_SECONDS, self.entry.settings.start_seconds)) as starting:
                    await self._serve(life, mark, stderr, starting)
            except Exception as error:
                cause = root_cause(error)
            finally:
                life.ended.set()
                if self.entry.settings.command:
                    await end_tree(mark)
            if not life.client and not life.scope.cancel_called:
                known, self.problem = self.problem, self._words(cause, "could not start", _last_words(stderr))
                if self.problem != known:
                    self._tell(f"{self.problem}. Agents go on without its tools.")
            elif cause or life.has_hung_up:
                self._tell(f"{self._words(cause, 'stopped', _last_words(stderr))}. Its next call starts it again.")
        life.settled.set()

    async def _serve(self, life: _Life, mark: str, stderr: TextIO, starting: anyio.CancelScope) -> None:
        def on_end() -> None:
            life.has_hung_up = not life.ended.is_set()
            life.ended.set()

        launch = await run_sync(launch_of, self.entry, self._context)
        self._secrets = launch.secrets
        keep_out_of_log(launch.secrets)
        settings = launch.settings.model_copy(update={"env": launch.settings.env | tree_environment(mark)})
        async with connect(settings, login_for(settings, self._context), stderr, on_end) as client:
            if client.server_info and client.server_info.name == NAME:
                raise UserError("it is teams-tui itself")
            named = _by_our_names(self.entry.name, await _listed(client))
            self.tools, self.problem = {name: ServerTool(self, name, tool) for name, tool in named.items()}, None
            life.client, starting.deadline = client, math.inf
            life.settled.set()
            await life.ended.wait()

    def _words(self, error: BaseException | None, verb: str = "failed", last_words: str = "") -> str:
        if isinstance(error, AuthorizationRequiredError):
            return f"needs you to log in: run `teams-tui servers {shlex.quote(self.entry.name)} --login`"
        logger.warning("The MCP server %s %s: %r\n%s", self.entry.name, verb, error, last_words)
        said = "" if error is None or isinstance(error, ConnectionClosedError) else str(error) or type(error).__name__
        details = [cut(mask(said, self._secrets), 2 * KIB), cut_start(mask(last_words, self._secrets), 400, "…")]
        return ": ".join([verb, *filter(None, details)]).removesuffix(".")

    def _tell(self, what: str) -> None:
        self._notify(f"The MCP server {quoted(self.entry.name)} {what}")


class ServerTool:
    def __init__(self, server: Server, name: str, listed: types.Tool) -> None:
        self.own_name = listed.name
        self.is_read_only = bool(listed.annotations and listed.annotations.read_only_hint)
        schema = {key: value for key, value in listed.input_schema.items() if key != "$schema"}
        self.spec = ToolSpec(
            name=name,
            description=cut(listed.description or listed.title or listed.name, _DESCRIPTION_BYTES),
            parameters={"type": "object", "properties": {}} | schema,
        )
        self._server = server

    async def run(self, arguments: str, caller: Caller) -> ToolReply:
        try:
            given = from_json(arguments.strip() or "{}", allow_inf_nan=False)
        except ValueError as error:
            raise UserError(f"Bad arguments for {self.spec.name}. They are not JSON: {error}") from None
        if not isinstance(given, dict):
            raise UserError(f"Bad arguments for {self.spec.name}. They must be an object.")
        return await self._server.call(self, given, caller)


def _by_our_names(server: str, tools: list[types.Tool]) -> dict[str, types.Tool]:
    """`a.b` would take the name of `a_b`, so it gets a `_` more."""
    names = {tool.name: mcp_tool_name(server, tool.name) for tool in tools}
    taken = {name for own, name in names.items() if name.endswith(f"__{own}")}
    for own in sorted(own for own, name in names.items() if not name.endswith(f"__{own}")):
        while names[own] in taken:
            names[own] += "_"
        taken.add(names[own])
    return {names[tool.name]: tool for tool in tools}


async def _listed(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    while client.server_capabilities.tools and len(tools) < _MOST_TOOLS:
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools


async def _end_if_stuck(life: _Life, client: Client) -> None:
    """One slow tool is no reason to throw away what the server holds for other agents."""
    try:
        with anyio.fail_after(_SIGN_OF_LIFE_SECONDS):
            await client.list_tools()
    except (TimeoutError, MCPError):
        life.ended.set()


def _last_words(stderr: TextIO) -> str:
    size = os.fstat(stderr.fileno()).st_size
    lines = os.pread(stderr.fileno(), 4 * KIB, max(0, size - 4 * KIB)).decode(errors="replace").splitlines()
    return " ".join(" ".join([line for line in lines if line.strip() and not line.startswith("    ")][-3:]).split())
