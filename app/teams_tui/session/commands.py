"""The shell commands that the core runs itself, shown in the agent's activity like its own."""

import json
import uuid

from teams_tui.engines.base import Host
from teams_tui.schema.base import UserError
from teams_tui.schema.confinement import Confinement
from teams_tui.schema.events.entries import Call
from teams_tui.schema.limits import MESSAGE_BYTES
from teams_tui.schema.tools.base import ToolReply
from teams_tui.workspace.launcher import CommandResult, run_command


async def run_for(host: Host, purpose: str, command: str, confinement: Confinement) -> CommandResult:
    """The agent's own time limit bounds it."""
    if confinement.sandbox == "none" and (refusal := await host.approve("command", command, "There is no sandbox.")):
        raise UserError(f"`{command}` was not run: there is no sandbox, so it needs approval. {refusal}")
    call = Call(id=uuid.uuid4().hex, name=purpose, arguments=json.dumps({"command": command}))
    await host.begin_tool(call)
    result = await run_command(command, confinement, timeout=None, limit=MESSAGE_BYTES)
    host.end_tool(call, ToolReply(text=result.output, ok=result.exit_code == 0))
    return result
