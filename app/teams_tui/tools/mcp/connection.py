"""One connection to a server, on the official SDK."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any, TextIO

import anyio
import httpx2
from anyio.abc import ObjectReceiveStream
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.oauth import UserAuth
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from teams_tui.schema.endpoint import remote_host
from teams_tui.schema.limits import MB
from teams_tui.schema.settings import McpServerSettings
from teams_tui.workspace.certificates import trust_for

NAME = "teams-tui"
_CONNECT_SECONDS = 20
_EVENT_BYTES = 64 * MB


@asynccontextmanager
async def connect(
    settings: McpServerSettings, login: UserAuth | None, stderr: TextIO, on_end: Callable[[], None]
) -> AsyncIterator[Client]:
    """`on_end` is called when the server hangs up."""
    transport = _watched(_transport(settings, login, stderr), on_end)
    about = types.Implementation(name=NAME, version=version(NAME))
    # The model can make use of a result that strays from its schema.
    async with Client(transport, client_info=about, cache=None, validate_tool_results=False) as client:
        yield client


@asynccontextmanager
async def _transport(settings: McpServerSettings, login: UserAuth | None, stderr: TextIO) -> AsyncIterator[Any]:
    url = settings.url or ""
    client_for = partial(http_client, url, is_remote=bool(remote_host(url)))
    async with AsyncExitStack() as stack:
        if settings.command:
            program = StdioServerParameters(
                command=settings.command, args=list(settings.args), env=settings.env, cwd=settings.cwd
            )
            transport = stdio_client(program, stderr)
        elif settings.type == "sse":
            transport = sse_client(
                url, settings.headers, auth=login, httpx_client_factory=client_for, max_sse_event_size=_EVENT_BYTES
            )
        else:
            http = await stack.enter_async_context(client_for(headers=settings.headers, auth=login))
            transport = streamable_http_client(url, http_client=http, max_sse_event_size=_EVENT_BYTES)
        yield await stack.enter_async_context(transport)


def http_client(
    url: str,
    headers: dict[str, str] | None = None,
    timeout: httpx2.Timeout | None = None,
    auth: httpx2.Auth | None = None,
    *,
    is_remote: bool,
) -> httpx2.AsyncClient:
    """Starts and calls have time limits of their own. A proxy could not reach a server on this machine."""
    timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
    return httpx2.AsyncClient(headers=headers, auth=auth, timeout=timeout, verify=trust_for(url), trust_env=is_remote)


@asynccontextmanager
async def _watched(transport: AbstractAsyncContextManager[Any], on_end: Callable[[], None]) -> AsyncIterator[Any]:
    async with transport as (incoming, outgoing):
        yield _Watched(incoming, on_end), outgoing


class _Watched(ObjectReceiveStream[Any]):
    """The SDK would tell of a server's death only at the next call, which it then says may have been carried out."""

    def __init__(self, stream: ObjectReceiveStream[Any], on_end: Callable[[], None]) -> None:
        self._stream = stream
        self._on_end = on_end

    async def receive(self) -> Any:
        try:
            return await self._stream.receive()
        except (anyio.EndOfStream, anyio.ClosedResourceError):
            self._on_end()
            raise

    async def aclose(self) -> None:
        await self._stream.aclose()
