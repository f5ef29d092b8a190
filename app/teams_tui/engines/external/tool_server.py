"""The session's one loopback server, at which each outside program finds its own tools by its token."""

import logging
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, NamedTuple, cast

import anyio
from anyio.abc import TaskGroup, TaskStatus
from hypercorn.asyncio import serve
from hypercorn.config import Config
from hypercorn.typing import ASGIFramework
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from teams_tui.engines.external.process import Json
from teams_tui.schema.limits import MB, PLAN_BYTES

Hook = Callable[[Json], Awaitable[Json]]

_KEEP_ALIVE_SECONDS = 3600
_STOP_SECONDS = 3
"""For the programs to end, which closes their connections."""


class AgentToken(NamedTuple):
    address: str
    token: str

    @property
    def tools_url(self) -> str:
        return f"{self.address}/mcp"

    @property
    def hook_url(self) -> str:
        return f"{self.address}/hook"


class ToolServer:
    def __init__(self, tasks: TaskGroup) -> None:
        self._tasks = tasks
        self._address = ""
        self._starting = anyio.Lock()
        self._admitted: dict[str, tuple[StreamableHTTPSessionManager, Hook]] = {}

    @asynccontextmanager
    async def admit(self, server: Server[Any], hook: Hook) -> AsyncIterator[AgentToken]:
        """The token is good until the block is left."""
        async with self._starting:
            self._address = self._address or await self._tasks.start(self._listen)
        token = secrets.token_urlsafe(32)
        manager = StreamableHTTPSessionManager(server, stateless=True, max_request_body_size=PLAN_BYTES + MB)
        async with manager.run():
            self._admitted[f"Bearer {token}"] = (manager, hook)
            try:
                yield AgentToken(self._address, token)
            finally:
                del self._admitted[f"Bearer {token}"]

    async def _listen(self, task_status: TaskStatus[str]) -> None:
        listener = socket.create_server(("127.0.0.1", 0))
        # Its connections inherit this. A small reply would otherwise wait 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        task_status.started(f"http://127.0.0.1:{listener.getsockname()[1]}")
        config = Config()
        config.bind = [f"fd://{listener.detach()}"]
        config.errorlog = logging.getLogger("hypercorn")
        config.keep_alive_timeout, config.graceful_timeout = _KEEP_ALIVE_SECONDS, _STOP_SECONDS
        stopping, serving = anyio.Event(), anyio.CancelScope(shield=True)

        async def stop_when_cancelled() -> None:
            try:
                await anyio.sleep_forever()
            finally:
                stopping.set()
                serving.deadline = anyio.current_time() + _STOP_SECONDS + 1

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(stop_when_cancelled)
            with serving:
                await serve(cast(ASGIFramework, self._serve), config, shutdown_trigger=stopping.wait, mode="asgi")

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            for phase in ("startup", "shutdown"):
                await receive()
                await send({"type": f"lifespan.{phase}.complete"})
            return
        admitted = self._admitted.get(Headers(scope=scope).get("authorization", ""))
        if not admitted:
            await Response("This token is not, or no longer, an agent's.", 403)(scope, receive, send)
        elif scope["path"] == "/hook":
            await JSONResponse(await admitted[1](await Request(scope, receive).json()))(scope, receive, send)
        else:
            await admitted[0].handle_request(scope, receive, send)
