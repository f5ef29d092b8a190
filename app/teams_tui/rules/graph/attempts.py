"""What a task does while it runs."""

import json

from teams_tui.rules import notes
from teams_tui.rules.graph import prompts, results
from teams_tui.rules.graph.control import complete_task, end_task
from teams_tui.rules.graph.kinds.base import SendBack
from teams_tui.rules.graph.kinds.table import kind_of, next_step
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Ending, State
from teams_tui.rules.turns import check_message, current
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import Conclude, FinishCommand
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import NoteSent, TurnConcluded
from teams_tui.schema.events.graph import CommandRan, FaultTraced, Reported, SentBack, TaskAssigned
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.limits import KIB
from teams_tui.schema.plan import SUMMARY
from teams_tui.schema.tools.base import ToolReply, ToolSchema
from teams_tui.schema.tools.task import AskUser, ReadResult, Report
from teams_tui.schema.truncation import listed, size

_DATA_BYTES = 64 * KIB
_DATA_DEPTH = 8


def instructions(task: Task, state: State) -> str:
    return prompts.instructions(task)


def tools(task: Task) -> dict[str, type[ToolSchema]]:
    tools: list[type[ToolSchema]] = [Report, ReadResult] if task.incoming else [Report]
    if task.id != SUMMARY:
        tools.append(AskUser)
    return {tool.tool_name: tool for tool in tools}


def time_limit(task: Task) -> float | None:
    return task.plan.timeout_ms / 1000 if next_step(task) else None


def next_input(task: Task, tx: Tx) -> str:
    if task.requests >= task.plan.turn_budget:
        error = f"not finished within its turn budget of {task.plan.turn_budget} model replies"
        tx.emit(TurnConcluded(agent=task.address, error=error))
        return ""
    texts = notes.deliver(task, tx)
    if not task.attempts[-1].has_assignment:
        texts.insert(0, prompts.continuation(task) if task.has_conversation else recap(task, tx))
        tx.emit(TaskAssigned(agent=task.address))
    return "\n\n".join(texts)


def recap(task: Task, tx: Tx) -> str:
    return kind_of(task).assignment(task, tx.state)


def call(task: Task, tx: Tx, tool: ToolSchema, call_id: str) -> ToolReply | None:
    if isinstance(tool, ReadResult):
        return results.read(task, tx.state, tool)
    assert isinstance(tool, Report)
    check_message(tool.subject + tool.body)
    try:
        written = json.dumps(tool.data, ensure_ascii=False, allow_nan=False)
    except ValueError:
        raise UserError("`data` holds NaN or a number too large for JSON. Write it as text, or as null.") from None
    if size(written) > _DATA_BYTES or _depth(tool.data) > _DATA_DEPTH:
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


def finish_command(command: FinishCommand, tx: Tx) -> None:
    task = current(command, tx.state)
    if not isinstance(task, Task) or (task.ending and task.ending.aborted):
        return
    ran = CommandRan(agent=task.address, **command.model_dump(exclude={"agent", "turn"}))
    tx.emit(ran)
    if finding := kind_of(task).finding(task):
        tx.emit(FaultTraced(agent=task.address, text=finding))
    match kind_of(task).after_command(task, ran):
        case Ending(text=text, error=error):
            tx.emit(TurnConcluded(agent=task.address, text=text, error=error))
        case SendBack(note=note):
            tx.emit(SentBack(agent=task.address))
            if note:
                tx.emit(NoteSent(agent=task.address, sender="runtime", text=note))


def conclude(command: Conclude, tx: Tx) -> None:
    if (task := current(command, tx.state)) and not task.ending:
        tx.emit(TurnConcluded(agent=task.address, text=command.result))


def close(task: Task, tx: Tx) -> None:
    assert task.ending
    text, error = task.ending.text, task.ending.error
    error = error or kind_of(task).objection(text)
    if error and _leaves_its_result_standing(task):
        tx.emit(Noticed(text=f"The follow-up of {task.label} ended early, so its earlier result stands: {error}"))
        complete_task(task, tx, task.attempts[-2].result or "", stands=True)
        return
    if (finding := task.attempts[-1].finding) and not error:
        text = f"{finding}\n\n{text}"
    outside = [change.path for change in task.changes.files if change.outside] if task.changes else []
    if outside and not text.endswith(remark := f"\n\n[Changed outside its paths: {listed(outside)}]"):
        text += remark
    if task.ending.cancelled:
        end_task(task, tx, "cancelled", text or None, error)
    elif error:
        end_task(task, tx, "failed", text or None, error)
    else:
        complete_task(task, tx, text)


def _leaves_its_result_standing(task: Task) -> bool:
    """Whether it is a follow-up of completed work, and has neither changed a file nor failed a check."""
    attempt, changes = task.attempts[-1], task.changes
    if attempt.mode != "follow_up" or len(task.attempts) < 2 or task.attempts[-2].outcome != "completed":
        return False
    if task.is_stale or any(ran.exit_code != 0 for ran in attempt.commands):
        return False
    if changes and (changes.error or changes.changed_seq > attempt.seq):
        return False
    return not any(source.attempts and source.attempts[-1].seq > task.attempts[-2].seq for source in task.sources)
