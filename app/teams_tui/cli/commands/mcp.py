"""`mcp`: the leader's tools on standard input and output, for the user's own agent program."""

import os
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

import anyio
from anyio.to_thread import run_sync
from mcp.server.stdio import stdio_server

from teams_tui.cli.cast import Cast
from teams_tui.cli.commands.sessions import session_store
from teams_tui.cli.commands.show import stored
from teams_tui.cli.exit_status import OK
from teams_tui.cli.hosting import Hosting
from teams_tui.engines.external.mcp_server import mcp_server
from teams_tui.rules.leader.prompts import MCP_GUIDANCE
from teams_tui.rules.leader.state import leader_of
from teams_tui.schema.errors import UserError
from teams_tui.schema.tools.leader import LEADER_TOOLS
from teams_tui.session.agents.mcp_leader import McpLeader
from teams_tui.session.planning import resolving
from teams_tui.session.session import Session


class _Input(anyio.AsyncFile[str]):
    """The library's own reader cannot be cancelled, so a signal would have to wait for the next line."""

    def __init__(self) -> None:
        super().__init__(os.fdopen(os.dup(0), encoding="utf-8", errors="replace"))
        # No child may read the requests.
        with Path(os.devnull).open() as nothing:
            os.dup2(nothing.fileno(), 0)

    async def readline(self) -> str:
        return await run_sync(self.wrapped.readline, abandon_on_cancel=True)


def mcp(arguments: Namespace) -> int:
    cast = Cast(arguments)
    roster = resolving.roster(cast.context)
    keeps_model = False
    if arguments.resume is None:
        folder = session_store().create()
    else:
        with stored(arguments.resume or None) as (state, journal):
            folder, keeps_model = journal.folder, bool(state.model or state.engine) and not arguments.model
        if (leader := leader_of(state)) and not leader.is_mcp:
            raise UserError(f"Session {state.id} has a leader of its own. Continue it with `teams-tui resume`.")

    async def begin(session: Session) -> None:
        # Without a usable model the server still starts. The first call that needs one says what is wrong.
        if not keeps_model:
            with suppress(UserError):
                await run_sync(cast.settle, lambda: cast.context.resolver(cast.model, cast.engine).leader())
            with suppress(UserError):
                await cast.announce(session)

    async def serve(session: Session) -> None:
        async with anyio.create_task_group() as calls:
            mcp_leader = McpLeader(session.services, roster, calls)
            specs = [tool.spec() for tool in LEADER_TOOLS.values()]
            server = mcp_server(specs, mcp_leader.call, f"{MCP_GUIDANCE}\n\n{roster}")
            async with stdio_server(stdin=_Input()) as (reading, writing):
                await server.run(reading, writing, server.create_initialization_options())
            calls.cancel_scope.cancel()
        session.stop_reason = "the agent program that led it disconnected"

    # How the work came out is for the leader to hear. To its program, another status would mean a crashed server.
    Hosting(arguments, cast.context, folder, begin, serve=serve).run()
    return OK
