"""Stored results, as models read them, in pages."""

from teams_tui.rules.graph.handoff import outcome_text
from teams_tui.rules.graph.state import Run, Task, ancestors
from teams_tui.rules.state import Agent, State
from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import TOOL_RESULT_BYTES
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.tools.task import ReadResult
from teams_tui.schema.truncation import head, listed


def find(reader: Agent, state: State, run_id: str | None, task_id: str | None) -> Task:
    """A task that `reader` may read: any for the leader, and only its ancestors for a task."""
    run = find_run(state, run_id or (reader.job.id if reader.job else None))
    visible = run.all_tasks
    if isinstance(reader, Task):
        visible = sorted(_readable_by(reader) & set(visible), key=lambda task: task.rank)
    task = run.task(task_id or "") or next((each for each in run.derived if each.label == task_id), None)
    if task is None or task not in visible:
        problem = f"{run.id} has no task {task_id!r} for you." if task_id else "Name a task in nodeId."
        raise UserError(f"{problem} There are: {listed([each.label for each in visible])}.")
    return task


def _readable_by(reader: Task) -> set[Task]:
    return {each for task in ancestors(reader) for each in (task, *task.parts_that_are("item"))}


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
    if task.is_held and task.takes_turns:
        return page(task.attempts[-1].result or "", tool.offset)
    if not task.outcome:
        raise UserError(f"{task.id} has not ended.")
    return page(outcome_text(task), tool.offset)


def page(text: str, offset: int) -> ToolReply:
    shown = head(text[offset : offset + TOOL_RESULT_BYTES], TOOL_RESULT_BYTES - 100)
    if (end := offset + len(shown)) < len(text):
        shown += f"\n[cut at character {end} of {len(text)}: go on with offset {end}]"
    return ToolReply(text=shown or "(empty)")
