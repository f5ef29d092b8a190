"""`mcp`: the leader's tools on standard input and output, for the user's own agent program."""

import os
from pathlib import Path

import anyio
from anyio.to_thread import run_sync
from mcp.server.stdio import stdio_server

from teams_tui.api import starting
from teams_tui.api.live import LiveSession
from teams_tui.cli import startup
from teams_tui.cli.exit_status import OK
from teams_tui.cli.foreground import host
from teams_tui.cli.invocation import Invocation
from teams_tui.engines.external.mcp_server import mcp_server
from teams_tui.workspace.concurrency import task_group


class _Input(anyio.AsyncFile[str]):
    """The library's own reader cannot be cancelled, so a signal would have to wait for the next line."""

    def __init__(self) -> None:
        super().__init__(os.fdopen(os.dup(0), encoding="utf-8", errors="replace"))
        # No child may read the requests.
        with Path(os.devnull).open() as nothing:
            os.dup2(nothing.fileno(), 0)

    async def readline(self) -> str:
        return await run_sync(self.wrapped.readline, abandon_on_cancel=True)


def mcp(invocation: Invocation, resume: str | None) -> int:
    anyio.run(host, invocation, starting.for_mcp(invocation.terms(), invocation.location, resume), _serve)
    # How the work came out is for the leader to hear. To its program, another status would mean a crashed server.
    return OK


async def _serve(live: LiveSession) -> None:
    startup.end()
    await live.begin(attended=True)
    async with task_group() as calls:
        leader = await live.mcp_leader(calls)
        server = mcp_server(leader.tools, leader.call, leader.instructions)
        async with stdio_server(stdin=_Input()) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    live.client.stop_reason = "the agent program that led it disconnected"
