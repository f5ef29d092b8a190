"""Drives any program that speaks the Agent Client Protocol."""

import json
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from teams_tui.schema.base import UserError
from teams_tui.schema.brief import Brief
from teams_tui.schema.events.entries import Call
from teams_tui.schema.tools.base import ToolReply

from .acp_child import AcpChild
from .acp_profiles import PROFILES, TOKEN, USERS_OWN, Setting
from .base import Abilities, Child, Host
from .endpoint import Endpoint
from .mcp_tools import mcp_server
from .memory import Memory
from .outside import instructions, secrets_masked
from .process import Json, spawn
from .programs import Program
from .read_only import read_only_command
from .served import Served


class Acp:
    def __init__(self, program: Program, endpoint: Endpoint) -> None:
        self._program = program
        self._endpoint = endpoint
        self._profile = profile = PROFILES.get(program.name, USERS_OWN)
        self.abilities = Abilities(
            steers=profile.hooked,
            ends_turn=profile.hooked,
            usage_per_request=False,
            resumes=bool(program.known),
            announces_tools=bool(program.known),
        )

    @asynccontextmanager
    async def open(self, brief: Brief, host: Host) -> AsyncIterator[Child]:
        program, confinement = self._program, brief.confinement
        command = program.resolved(program.command)
        if not confinement.write and not program.known:
            command = read_only_command(program, confinement.sandbox, (confinement.project, confinement.root))
        role = await run_sync(instructions, brief) if program.known else brief.instructions
        environment = await run_sync(program.environment, confinement.environment)
        room = program.context.home.state / "engines" / program.name
        room.mkdir(mode=0o700, parents=True, exist_ok=True)

        # The server must exist before the program does, and so before `child`.
        async def call(call: Call) -> ToolReply:
            return await child.call(call)

        async def hook() -> Json:
            return await child.hook()

        async with AsyncExitStack() as stack:
            stack.enter_context(secrets_masked(brief))
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="teams-tui-")))
            tasks = await stack.enter_async_context(anyio.create_task_group())
            served = Served(brief, host, tasks, coding=bool(program.known))
            ticket = await stack.enter_async_context(self._endpoint.admit(mcp_server(served.specs, call), hook))
            setting = Setting(brief, ticket, [spec.name for spec in served.specs], role, folder, room, environment)
            try:
                launch = self._profile.launch(setting)
            except json.JSONDecodeError as error:
                raise UserError(f"The settings for {program.name} in your environment are not JSON: {error}") from None
            cwd = str(launch.cwd or confinement.cwd)
            environment |= {**launch.environment, **_unproxied(environment), TOKEN: ticket.token, "PWD": cwd}
            started = spawn(program.name, [*command, *launch.arguments], cwd, environment, confinement.tree)
            process = await stack.enter_async_context(started)
            memory = Memory(program.name, brief.agent, host)
            child = AcpChild(brief, host, process, served, memory, program, self._profile)
            stack.push_async_callback(child.disconnect)
            await child.start(launch, setting, cwd)
            yield child


def _unproxied(environment: dict[str, str]) -> dict[str, str]:
    """The user's proxy could not reach our endpoint, and must not see the token."""
    listed = environment.get("NO_PROXY") or environment.get("no_proxy")
    return dict.fromkeys(("NO_PROXY", "no_proxy"), listed if listed == "*" else f"{listed or 'localhost'},127.0.0.1")
