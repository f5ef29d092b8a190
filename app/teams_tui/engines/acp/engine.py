"""Drives any program that speaks the Agent Client Protocol."""

import json
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from teams_tui.engines.acp.child import AcpChild
from teams_tui.engines.acp.dialects import DIALECTS, TOKEN, USERS_OWN, LaunchInputs
from teams_tui.engines.base import Abilities, Child, EngineHost
from teams_tui.engines.external.child import PROMPT_NOTE, secrets_masked
from teams_tui.engines.external.mcp_server import mcp_server
from teams_tui.engines.external.process import Json, spawn
from teams_tui.engines.external.programs import Program
from teams_tui.engines.external.read_only import read_only_command
from teams_tui.engines.external.resuming import Resumption
from teams_tui.engines.external.tool_bridge import ToolBridge
from teams_tui.engines.external.tool_server import ToolServer
from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Call
from teams_tui.schema.tools.base import ToolReply


class Acp:
    def __init__(self, program: Program, tool_server: ToolServer) -> None:
        self._program = program
        self._tool_server = tool_server
        self._dialect = dialect = DIALECTS.get(program.name, USERS_OWN)
        self.abilities = Abilities(
            steers=dialect.hooked,
            ends_turn=dialect.hooked,
            usage_per_request=bool(program.known),
            resumes=bool(program.known),
            runs_own_tools=not program.known,
        )

    @asynccontextmanager
    async def open(self, spec: AgentSpec, host: EngineHost) -> AsyncIterator[Child]:
        program, workspace = self._program, spec.workspace
        command = program.resolved(program.command)
        if not workspace.may_write and not program.known:
            command = read_only_command(program, workspace.backend, workspace.folders)
        role = spec.system_prompt(PROMPT_NOTE) if program.known else spec.role_prompt
        environment = await run_sync(program.environment, workspace.environment)
        empty_folder = program.context.home.state / "engines" / program.name
        empty_folder.mkdir(mode=0o700, parents=True, exist_ok=True)

        renamed = self._dialect.renamed
        ours = {theirs: name for name, theirs in renamed.items()}

        # The server must exist before the program does, and so before `child`.
        async def call(call: Call) -> ToolReply:
            reply = await child.call(call.model_copy(update={"name": ours.get(call.name, call.name)}))
            text, images = child.with_images(reply.text)
            return reply.model_copy(update={"text": text, "images": tuple(images)})

        async def hook(body: Json) -> Json:
            return await child.hook(body)

        async with AsyncExitStack() as stack:
            stack.enter_context(secrets_masked(spec))
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="teams-tui-")))
            tasks = await stack.enter_async_context(anyio.create_task_group())
            bridge = ToolBridge(spec, host, tasks, with_workspace_tools=bool(program.known))
            shown = [tool.model_copy(update={"name": renamed.get(tool.name, tool.name)}) for tool in bridge.specs]
            agent_token = await stack.enter_async_context(self._tool_server.admit(mcp_server(shown, call), hook))
            inputs = LaunchInputs(
                program,
                spec,
                agent_token,
                [tool.name for tool in shown],
                role,
                folder,
                empty_folder,
                environment,
            )
            try:
                launch = self._dialect.launch(inputs)
            except json.JSONDecodeError as error:
                raise UserError(f"The settings for {program.name} in your environment are not JSON: {error}") from None
            cwd = str(launch.cwd or workspace.cwd)
            environment |= {**launch.environment, **_unproxied(environment), TOKEN: agent_token.token, "PWD": cwd}
            started = spawn(program.name, [*command, *launch.arguments], cwd, environment, workspace.process_mark)
            process = await stack.enter_async_context(started)
            resumption = Resumption(program.name, spec.agent, host)
            child = AcpChild(spec, host, process, bridge, resumption, program, self._dialect)
            stack.push_async_callback(child.disconnect)
            await child.start(launch, inputs, cwd)
            yield child


def _unproxied(environment: dict[str, str]) -> dict[str, str]:
    """The user's proxy could not reach our endpoint, and must not see the token."""
    listed = environment.get("NO_PROXY") or environment.get("no_proxy")
    return dict.fromkeys(("NO_PROXY", "no_proxy"), listed if listed == "*" else f"{listed or 'localhost'},127.0.0.1")
