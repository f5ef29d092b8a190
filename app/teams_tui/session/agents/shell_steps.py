"""The shell commands that the core runs itself, shown in the agent's activity like its own."""

import json
import uuid

from anyio.to_thread import run_sync

from teams_tui.machines.base import Machine, StepResult, Workspace
from teams_tui.rules.graph.checks import final_script, script_of
from teams_tui.rules.graph.kinds.base import CommandStep, CrossStep, TrialStep
from teams_tui.rules.graph.kinds.table import kind_of
from teams_tui.rules.graph.matrix import NO_TESTS, UNCHANGED
from teams_tui.rules.graph.prompts import command_failure
from teams_tui.rules.graph.state import Check, Task
from teams_tui.rules.state import State
from teams_tui.schema.commands.core import FinishCommand
from teams_tui.schema.errors import Conflicting, UserError
from teams_tui.schema.events.entries import Call
from teams_tui.schema.limits import KIB
from teams_tui.schema.script import Script
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import cut_start, listed
from teams_tui.session.agents.link import AgentLink
from teams_tui.session.changes.review import Review
from teams_tui.session.services import Services
from teams_tui.workspace.project.commit_ranges import starting_commits


async def run_setup(link: AgentLink, workspace: Workspace, command: str) -> None:
    result = await _run(link, workspace, "setup", Script(command))
    if result.exit_code:
        raise UserError(command_failure(f"setup (`{command}`)", result.exit_code, result.output))


async def run_step(task: Task, link: AgentLink, workspace: Workspace, step: CommandStep, state: State) -> None:
    if task.is_derived:
        script = final_script(Check(step.command, step.of), task.job, state)
    else:
        script = script_of(step.command, task, keeps_stdout=step.purpose == "run" and task.plan.output is not None)
    result = await _run(link, workspace, step.purpose, script)
    tree = await workspace.tree() if len(kind_of(task).checks(task)) > 1 else ""
    ran = {"exit_code": result.exit_code, "output": result.output, "stdout": result.stdout, "tree": tree}
    link.send(FinishCommand, **step._asdict(), **ran)


async def run_trial(task: Task, link: AgentLink, services: Services, step: TrialStep) -> None:
    state, names = services.core.state, listed([each.id for each in step.tasks], 10) or "no task"
    script, commits = final_script(step.check, task.job, state), starting_commits(task.job, step.tasks, state)
    ran = await _try(link, services.machine, "bisect", script, commits, f"with {names}")
    link.send(FinishCommand, purpose="bisect", command=script.command, **ran)


async def run_cross(task: Task, link: AgentLink, services: Services, step: CrossStep) -> None:
    assert task.parent
    review, script = Review(services.context, services.core.state), script_of(step.tests.plan.verify or "", step.tests)
    ran: dict[str, object] = {"exit_code": None, "output": NO_TESTS}
    if commit := await run_sync(review.crossed, step.tests, step.code, task.parent.plan.cross_tests):
        remark = f"on {step.code.id if step.code else 'the unchanged code'}"
        ran = await _try(link, services.machine, "cross", script, [commit], remark)
    of = step.code.short_name if step.code else UNCHANGED
    link.send(FinishCommand, purpose="cross", command=script.command, of=of, **ran)


async def _try(
    link: AgentLink, machine: Machine, purpose: str, script: Script, commits: list[str], remark: str
) -> dict[str, object]:
    call = Call(id=uuid.uuid4().hex, name=purpose, arguments=json.dumps({"command": f"{script.command}  # {remark}"}))
    link.record_call(call)
    try:
        last, result = (await machine.try_checks(link.agent, link, commits, [script]))[-1]
        # A `setup` that fails says nothing about the check.
        exit_code, output = result.exit_code if last == script.command else None, cut_start(result.output, 4 * KIB)
    except Conflicting as error:
        exit_code, output = None, str(error)
    link.record_result(call, ToolReply(text=output, ok=exit_code == 0))
    return {"exit_code": exit_code, "output": output}


async def _run(link: AgentLink, workspace: Workspace, purpose: str, script: Script) -> StepResult:
    call = Call(id=uuid.uuid4().hex, name=purpose, arguments=json.dumps({"command": script.command}))
    link.record_call(call)
    result = await workspace.run_step(purpose, script)
    text = (result.stdout or "") + result.output + result.notes
    link.record_result(call, ToolReply(text=text, ok=result.exit_code == 0))
    return result
