"""The shell commands that the core runs itself, shown in the agent's activity like its own."""

import json
import uuid

from teams_tui.machines.base import StepResult, Workspace
from teams_tui.rules.graph.kinds.base import CommandStep
from teams_tui.rules.graph.prompts import command_failure
from teams_tui.schema.commands.core import FinishCommand
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Call
from teams_tui.schema.tools.base import ToolReply
from teams_tui.session.agents.link import AgentLink


async def run_setup(link: AgentLink, workspace: Workspace, command: str) -> None:
    result = await _run(link, workspace, "setup", command)
    if result.exit_code:
        raise UserError(command_failure(f"setup (`{command}`)", result.exit_code, result.output))


async def run_step(link: AgentLink, workspace: Workspace, step: CommandStep) -> None:
    result = await _run(link, workspace, step.purpose, step.command)
    link.send(FinishCommand, purpose=step.purpose, exit_code=result.exit_code, output=result.output)


async def _run(link: AgentLink, workspace: Workspace, purpose: str, command: str) -> StepResult:
    call = Call(id=uuid.uuid4().hex, name=purpose, arguments=json.dumps({"command": command}))
    link.record_call(call)
    result = await workspace.run_step(purpose, command)
    link.record_result(call, ToolReply(text=result.output + result.notes, ok=result.exit_code == 0))
    return result
