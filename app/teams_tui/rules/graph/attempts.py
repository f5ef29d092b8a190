"""What a task does while it runs."""

import json

from teams_tui.rules import conduct, notes
from teams_tui.rules.graph import prompts, results
from teams_tui.rules.graph.control import end_task
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Ending, State
from teams_tui.rules.turns import check_message, current
from teams_tui.rules.tx import Tx, handle
from teams_tui.schema.commands.core import FinishCommand
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import NoteSent, TurnConcluded
from teams_tui.schema.events.graph import CommandRan, Outcome, Reported, SentBack, TaskBriefed
from teams_tui.schema.limits import KIB, listed, size
from teams_tui.schema.tools.base import Tool, ToolReply
from teams_tui.schema.tools.task import ReadResult, Report

_DATA_BYTES = 64 * KIB
_DATA_DEPTH = 8


@conduct.instructions.register
def _(task: Task, state: State) -> str:
    return prompts.instructions(task)


@conduct.tools.register
def _(task: Task) -> dict[str, type[Tool]]:
    tools: list[type[Tool]] = [Report, ReadResult] if task.needs or task is task.job.summary else [Report]
    return {tool.tool_name: tool for tool in tools}


@conduct.time_limit.register
def _(task: Task) -> float | None:
    return None if task.ending and not task.must_verify else task.plan.timeout_ms / 1000


@conduct.next_input.register
def _(task: Task, tx: Tx) -> str:
    if task.requests >= task.plan.turn_budget:
        error = f"not finished within its turn budget of {task.plan.turn_budget} model replies"
        tx.emit(TurnConcluded(agent=task.address, error=error))
        return ""
    texts = notes.deliver(task, tx)
    if not task.attempts[-1].briefed:
        tx.emit(TaskBriefed(agent=task.address))
        texts.insert(0, prompts.assignment(task, tx.state))
    return "\n\n".join(texts)


@conduct.recap.register
def _(task: Task, tx: Tx) -> str:
    return prompts.assignment(task, tx.state)


@conduct.call.register
def _(task: Task, tx: Tx, tool: Tool, call_id: str) -> ToolReply | None:
    if isinstance(tool, ReadResult):
        return results.read(task, tx.state, tool)
    assert isinstance(tool, Report)
    check_message(tool.subject + tool.body)
    if size(json.dumps(tool.data, ensure_ascii=False)) > _DATA_BYTES or _depth(tool.data) > _DATA_DEPTH:
        raise UserError(f"`data` may be at most 64 KiB of JSON, nested at most {_DATA_DEPTH} deep.")
    if tool.status == "completed" and not tool.body.strip():
        raise UserError("`body` is your result, so it cannot be empty.")
    held = tool.status != "in_progress" and bool(task.notes)
    status = "in_progress" if held else tool.status
    tx.emit(Reported(agent=task.address, subject=tool.subject, body=tool.body, status=status, data=tool.data))
    if held:
        return ToolReply(text="Your task is not over: a message has arrived. Read it, then report again.")
    if status == "completed":
        tx.emit(TurnConcluded(agent=task.address, text=tool.body))
    elif status == "failed":
        tx.emit(TurnConcluded(agent=task.address, error=tool.body.strip() or tool.subject or "it reported failure"))
    return ToolReply(text="Reported.")


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while nested := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [child for item in nested for child in (item.values() if isinstance(item, dict) else item)]
    return depth


@handle.register
def _(command: FinishCommand, tx: Tx) -> None:
    task = current(command, tx.state)
    if not isinstance(task, Task) or (task.ending and task.ending.aborted):
        return
    code, output = command.exit_code, command.output
    tx.emit(CommandRan(agent=task.address, purpose=command.purpose, exit_code=code, output=output))
    if command.purpose == "run":
        error = None if code == 0 else prompts.command_failure("the command", code, output)
        tx.emit(TurnConcluded(agent=task.address, text=output, error=error))
    elif code == 0:
        if task.notes:
            tx.emit(SentBack(agent=task.address))
    elif task.plan.run or sum(ran.exit_code != 0 for ran in task.attempts[-1].commands) > task.plan.verify_retries:
        error = prompts.command_failure(f"verify (`{task.plan.verify}`)", code, output)
        tx.emit(TurnConcluded(agent=task.address, text=(task.ending or Ending()).text, error=error))
    else:
        tx.emit(SentBack(agent=task.address))
        tx.emit(NoteSent(agent=task.address, sender="runtime", text=prompts.verify_failed(task, code, output)))


@conduct.close.register
def _(task: Task, tx: Tx) -> None:
    assert task.ending
    text, error = task.ending.text, task.ending.error
    if not error and not text.strip() and not task.plan.run:
        error = "the agent ended with an empty result"
    changes = tx.state.changes.get(task.address)
    if outside := [change.path for change in changes.files if change.outside] if changes else []:
        text += f"\n\n[Changed outside its paths: {listed(outside)}]"
    outcome: Outcome = "cancelled" if task.ending.cancelled else "failed" if error else "completed"
    end_task(task, tx, outcome, text if outcome == "completed" else text or None, error)
