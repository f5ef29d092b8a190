"""Stored results, as models are shown them: a bounded part of each, and the rest in pages."""

import json

from teams_tui.rules.graph.state import Run, Task, ancestors
from teams_tui.rules.state import Agent, State
from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import TOOL_RESULT_BYTES, cut, head, listed, size
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.tools.task import ReadResult

_CUT = "\n[cut: teammate_result reads the rest]"
_SMALLEST_SHARE = 200


def outcome_text(task: Task) -> str:
    """All that a task left: its error, its result and its data."""
    parts = [task.error, task.result, task.data is not None and f"data: {json.dumps(task.data, ensure_ascii=False)}"]
    return "\n".join(part for part in parts if part)


def excerpts(tasks: list[Task], limit: int) -> str:
    """Each task's labelled result within `limit` bytes in all. What short ones leave goes to the long ones."""
    shown = tasks[: limit // _SMALLEST_SHARE]
    rest = f"\n\n[{len(tasks) - len(shown)} more tasks: teammate_result reads them]" if shown != tasks else ""
    texts = [f"--- {_label(task)} ---\n{outcome_text(task)[:limit]}" for task in shown]
    room = limit - size(rest) - 2 * len(texts)
    for done, index in enumerate(sorted(range(len(texts)), key=lambda index: size(texts[index]))):
        texts[index] = cut(texts[index], room // (len(texts) - done), _CUT)
        room -= size(texts[index])
    return "\n\n".join(texts) + rest


def _label(task: Task) -> str:
    status = "completed and verified" if task.verified else task.outcome
    return f"{task.id} ({'command' if task.plan.run else task.plan.agent}, {status})"


def find(reader: Agent, state: State, run_id: str | None, task_id: str) -> Task:
    """A task that `reader` may read: any for the leader, and only its ancestors for a task."""
    run = find_run(state, run_id or (reader.job.id if reader.job else None))
    visible = list(run.tasks.values())
    if isinstance(reader, Task) and reader is not run.summary:
        visible = sorted(ancestors(reader) & set(visible), key=lambda task: task.rank)
    elif run.summary:
        visible.append(run.summary)
    if (task := run.task(task_id)) is None or task not in visible:
        raise UserError(f"{run.id} has no task {task_id!r} for you. There are: {listed([t.id for t in visible])}.")
    return task


def find_run(state: State, run_id: str | None) -> Run:
    runs = {id: job for id, job in state.jobs.items() if isinstance(job, Run)}
    if run := runs.get(run_id or next(reversed(runs), "")):
        return run
    raise UserError(f"There is no run {run_id!r}. Runs: {listed(list(runs)) or 'none yet'}.")


def read(reader: Agent, state: State, tool: ReadResult) -> ToolReply:
    """A result or verify output. Diffs need git, so the core answers for those."""
    task = find(reader, state, tool.run_id, tool.node_id)
    if tool.part == "verify":
        runs = [ran for attempt in task.attempts[-1:] for ran in attempt.commands if ran.purpose == "verify"]
        if not runs:
            raise UserError(f"No verify command has run for {task.id}.")
        return page(f"exit status {runs[-1].exit_code}\n{runs[-1].output}", tool.offset)
    if not task.outcome:
        raise UserError(f"{task.id} has not ended.")
    return page(outcome_text(task), tool.offset)


def page(text: str, offset: int) -> ToolReply:
    shown = head(text[offset : offset + TOOL_RESULT_BYTES], TOOL_RESULT_BYTES - 100)
    if (end := offset + len(shown)) < len(text):
        shown += f"\n[cut at character {end} of {len(text)}: go on with offset {end}]"
    return ToolReply(text=shown or "(empty)")
