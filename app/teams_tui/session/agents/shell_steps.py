"""The shell commands that the core runs itself, shown in the agent's activity like its own."""

import json
import uuid

from teams_tui.machines.base import Machine, StepResult, Workspace
from teams_tui.rules.graph.kinds.base import CommandStep, TrialStep
from teams_tui.rules.graph.kinds.table import kind_of
from teams_tui.rules.graph.prompts import command_failure
from teams_tui.rules.graph.state import Task
from teams_tui.schema.commands.core import FinishCommand
from teams_tui.schema.errors import Conflicting, UserError
from teams_tui.schema.events.entries import Call
from teams_tui.schema.limits import KIB
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import cut_start, listed
from teams_tui.session.agents.link import AgentLink


async def run_setup(link: AgentLink, workspace: Workspace, command: str) -> None:
    result = await _run(link, workspace, "setup", command)
    if result.exit_code:
        raise UserError(command_failure(f"setup (`{command}`)", result.exit_code, result.output))


async def run_step(task: Task, link: AgentLink, workspace: Workspace, step: CommandStep) -> None:
    result = await _run(link, workspace, step.purpose, step.command)
    tree = await workspace.tree() if len(kind_of(task).checks(task)) > 1 else ""
    link.send(FinishCommand, **step._asdict(), exit_code=result.exit_code, output=result.output, tree=tree)


async def run_trial(link: AgentLink, machine: Machine, commits: list[str], step: TrialStep) -> None:
    names = listed([task.id for task in step.tasks], 10) or "no task"
    call = Call(
        id=uuid.uuid4().hex, name="bisect", arguments=json.dumps({"command": f"{step.command}  # with {names}"})
    )
    link.record_call(call)
    try:
        last, result = (await machine.try_checks(link.agent, link, commits, [step.command]))[-1]
        # A `setup` that fails says nothing about the check.
        exit_code, output = result.exit_code if last == step.command else None, cut_start(result.output, 4 * KIB)
    except Conflicting as error:
        exit_code, output = None, str(error)
    link.record_result(call, ToolReply(text=output, ok=exit_code == 0))
    link.send(FinishCommand, purpose="bisect", command=step.command, exit_code=exit_code, output=output)


async def _run(link: AgentLink, workspace: Workspace, purpose: str, command: str) -> StepResult:
    call = Call(id=uuid.uuid4().hex, name=purpose, arguments=json.dumps({"command": command}))
    link.record_call(call)
    result = await workspace.run_step(purpose, command)
    link.record_result(call, ToolReply(text=result.output + result.notes, ok=result.exit_code == 0))
    return result
