"""What a task does while it runs."""

import json
from contextlib import suppress

from pydantic import JsonValue

from teams_tui.rules import notes
from teams_tui.rules.graph import outputs, prompts, results
from teams_tui.rules.graph.endings import complete_task, end_task, submit
from teams_tui.rules.graph.kinds.base import SendBack
from teams_tui.rules.graph.kinds.table import kind_of, next_step
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Ending, State
from teams_tui.rules.turns import check_message, current
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import Conclude, FinishCommand, ShowDiffs
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import NoteSent, TurnConcluded
from teams_tui.schema.events.entries import Responded
from teams_tui.schema.events.graph import (
    CommandRan,
    DiffsRead,
    FaultTraced,
    OutputRefused,
    Reported,
    SentBack,
    TaskAssigned,
)
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.limits import KIB, MESSAGE_BYTES
from teams_tui.schema.plan import SUMMARY
from teams_tui.schema.tools.base import ToolReply, ToolSchema
from teams_tui.schema.tools.task import AskUser, ReadResult, Report
from teams_tui.schema.truncation import listed, size

_DATA_BYTES = 64 * KIB
_DATA_DEPTH = 8
_OUTPUT_DEPTH = 32


def instructions(task: Task, state: State) -> str:
    return prompts.instructions(task)


def tools(task: Task) -> dict[str, type[ToolSchema]]:
    tools: list[type[ToolSchema]] = [Report, ReadResult] if task.incoming or task.subjects else [Report]
    if task.id != SUMMARY and not task.subjects:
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
    _check_data(task, data := tool.data)
    if tool.status == "completed" and not tool.body.strip():
        raise UserError("`body` is your result, so it cannot be empty.")
    held = tool.status != "in_progress" and bool(task.notes)
    status = "in_progress" if held else tool.status
    if status == "completed" and task.plan.output:
        data, problem = _held_to_output(task, data)
        if problem:
            return ToolReply(text=_refuse_output(task, tx, tool.body, problem), ok=False)
    tx.emit(Reported(agent=task.address, subject=tool.subject, body=tool.body, status=status, data=data))
    if held:
        return ToolReply(text="Your task is not over: a message has arrived. Read it, then report again.")
    if status == "completed":
        tx.emit(TurnConcluded(agent=task.address, text=tool.body))
    elif status == "failed":
        tx.emit(TurnConcluded(agent=task.address, error=tool.body.strip() or tool.subject or "it reported failure"))
    return ToolReply(text="Reported.")


def _check_data(task: Task, data: JsonValue) -> None:
    """An `output` may well be a list of thousands."""
    has_output = task.plan.output is not None
    most, depth = (MESSAGE_BYTES, _OUTPUT_DEPTH) if has_output else (_DATA_BYTES, _DATA_DEPTH)
    try:
        written = json.dumps(data, ensure_ascii=False, allow_nan=False)
    except ValueError:
        raise UserError("`data` holds NaN or a number too large for JSON. Write it as text, or as null.") from None
    if size(written) > most or _depth(data) > depth:
        limit = "1 MB" if has_output else "64 KiB"
        raise UserError(f"`data` may be at most {limit} of JSON, nested at most {depth} deep.")


def _held_to_output(task: Task, data: JsonValue) -> tuple[JsonValue, str | None]:
    """The data that is meant, and why it does not match. None stands for its last, and a text may hold JSON.

    A verdict never carries over: the words that come without one may take it back.
    """
    assert task.plan.output
    if data is None and not task.subjects:
        given = (report.data for attempt in task.in_conversation[::-1] for report in attempt.reports[::-1])
        data = next((each for each in given if each is not None), None)
    if isinstance(data, str) and outputs.mismatch(data, task.plan.output):
        with suppress(ValueError, UserError):
            _check_data(task, inner := outputs.json_in(data))
            data = inner
    problem = outputs.mismatch(data, task.plan.output)
    return data, "as none was given" if problem and data is None else problem


def _refuse_output(task: Task, tx: Tx, text: str, problem: str) -> str:
    """Returns what its agent is told."""
    tx.emit(OutputRefused(agent=task.address, problem=problem))
    if task.attempts[-1].refused_outputs > outputs.RETURNS:
        tx.emit(TurnConcluded(agent=task.address, text=text, error=f"its data does not match its `output`: {problem}"))
    return f"Your task is not over: its `data` does not match the schema, {problem}. Report it with teammate_message."


def on_response(task: Task, tx: Tx, response: Responded, final: bool) -> None:
    """A plain answer must hold the task's output too."""
    if not (final and task.plan.output) or task.notes:
        return
    data, problem = _held_to_output(task, response.text)
    if problem and not isinstance(data, dict | list):
        data, problem = _held_to_output(task, None)
    if not problem:
        tx.emit(Reported(agent=task.address, subject="Done", body=response.text, status="completed", data=data))
    elif (note := _refuse_output(task, tx, response.text, problem)) and not task.ending:
        tx.emit(NoteSent(agent=task.address, sender="runtime", text=note))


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
        case Ending(text=text, error=None) if ran.stdout is not None:
            _take_output(task, tx, text)
        case Ending(text=text, error=error):
            tx.emit(TurnConcluded(agent=task.address, text=text, error=error))
        case SendBack(note=note):
            tx.emit(SentBack(agent=task.address))
            if note:
                tx.emit(NoteSent(agent=task.address, sender="runtime", text=note))


def _take_output(task: Task, tx: Tx, stdout: str) -> None:
    assert task.plan.output is not None
    try:
        _check_data(task, data := outputs.json_in(stdout))
        problem = outputs.mismatch(data, task.plan.output)
    except (ValueError, UserError) as error:
        problem = f"it is not JSON that can be used: {error}"
    if not problem:
        tx.emit(Reported(agent=task.address, subject="Output", body="", status="completed", data=data))
    failure = problem and f"its standard output does not match its `output`: {problem}"
    tx.emit(TurnConcluded(agent=task.address, text=stdout, error=failure))


def show_diffs(command: ShowDiffs, tx: Tx) -> None:
    if task := current(command, tx.state):
        tx.emit(DiffsRead(agent=task.address, text=command.text))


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
        submit(task, tx, text)


def _leaves_its_result_standing(task: Task) -> bool:
    """Whether it is a follow-up of completed work, and has neither changed a file nor failed a check."""
    attempt, changes = task.attempts[-1], task.changes
    if attempt.mode != "follow_up" or len(task.attempts) < 2 or not task.attempts[-2].is_accepted:
        return False
    if task.is_stale or any(ran.exit_code != 0 for ran in attempt.commands):
        return False
    if changes and (changes.error or changes.changed_seq > attempt.seq):
        return False
    return not any(source.attempts and source.attempts[-1].seq > task.attempts[-2].seq for source in task.sources)
