"""What the user and the leader can do to a run: start, write to, cancel and retry."""

from collections.abc import Collection
from typing import Literal

from teams_tui.rules.graph.kinds.table import kind_for, kind_of, next_step
from teams_tui.rules.graph.state import Run, Task, descendants
from teams_tui.rules.turns import abort, check_message
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import ExpireRun, StartRun
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import NotesBounced, NoteSent
from teams_tui.schema.events.graph import Outcome, RunHalted, RunStarted, TaskEnded, TasksAdded, TasksReset
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.limits import MAX_TASKS
from teams_tui.schema.plan import TaskPlan


def start_run(command: StartRun, tx: Tx) -> str:
    base = command.resolved.plan.base
    if base and not ((earlier := tx.state.jobs.get(base)) and earlier.worktree):
        raise UserError(f"base: this session has no run or team {base!r} that worked in worktrees.")
    if base in tx.state.active:
        raise UserError(f"base: {base} has not ended yet.")
    id = tx.state.next_id("run")
    tx.emit(RunStarted(run=id, resolved=command.resolved))
    for notice in command.resolved.notices:
        tx.emit(Noticed(text=notice))
    return id


def complete_task(task: Task, tx: Tx, result: str) -> None:
    """Its kind may have the graph grow."""
    run, plans = task.job, kind_of(task).new_tasks(task)
    if plans and not run.halt:
        if problem := growth_problem(run, plans):
            end_task(task, tx, "failed", result, f"its tasks cannot be added to the run: {problem}")
            return
        tx.emit(TasksAdded(run=run.id, tasks=tuple(plans)))
    end_task(task, tx, "completed", result, None)
    for added in (run.tasks[plan.id] for plan in plans if not run.halt):
        if not added.outcome and (need := _dead_need(added)) and need.outcome:
            end_task(added, tx, "cancelled", None, f"not started: {need.id} {_PAST[need.outcome]}")


def growth_problem(run: Run, plans: list[TaskPlan]) -> str | None:
    """A new task may depend on any that comes before it, so the graph can get no cycle."""
    if len(run.tasks) + len(plans) > MAX_TASKS:
        return f"it would have more than {MAX_TASKS:,} tasks"
    ids = set(run.tasks)
    for plan in plans:
        if plan.id in ids or run.task(plan.id):
            return f"it has a task {plan.id!r} already"
        if unknown := [id for id in plan.depends_on if id not in ids]:
            return f"{plan.id} depends on {unknown[0]!r}, which does not come before it"
        if kind_for(plan).has_agent and plan.agent not in run.resolved.roles:
            return f"{plan.id} needs the agent {plan.agent!r}, which the run does not have"
        ids.add(plan.id)
    return None


def _dead_need(task: Task, retried: Collection[Task] = ()) -> Task | None:
    return next((need for need in task.needs if need.outcome in ("failed", "cancelled") and need not in retried), None)


def end_task(task: Task, tx: Tx, outcome: Outcome, result: str | None, error: str | None) -> None:
    """Give a task its one final result. Unless it completed, nothing that depends on it can start."""
    _end(task, tx, outcome, result, error)
    if outcome != "completed" and not task.job.halt:
        for blocked in descendants([task]):
            if not blocked.outcome:
                _end(blocked, tx, "cancelled", None, f"not started: {task.id} {_PAST[outcome]}")


_PAST = {"completed": "completed", "failed": "failed", "cancelled": "was cancelled"}


def _end(task: Task, tx: Tx, outcome: Outcome, result: str | None, error: str | None) -> None:
    tx.emit(TaskEnded(agent=task.address, outcome=outcome, result=result, error=error))
    if task.notes:
        tx.emit(NotesBounced(agent=task.address, reason=f"{task.id} {_PAST[outcome]} before reading it"))


def send_note(task: Task, tx: Tx, sender: Literal["user", "leader"], text: str) -> None:
    check_message(text)
    if not task.has_agent:
        raise UserError(f"{task.id} is a {task.kind}, so it cannot read messages.")
    if task.outcome:
        raise UserError(f"{task.id} {_PAST[task.outcome]}, so it reads no more messages. Retry it or send it back.")
    tx.emit(NoteSent(agent=task.address, sender=sender, text=text))


def tell_task(task: Task, tx: Tx, text: str) -> None:
    send_note(task, tx, "user", text)


def tell_run(run: Run, tx: Tx, text: str) -> None:
    if not (readers := [task for task in run.tasks.values() if task.working and task.has_agent]):
        raise UserError(f"No agent of {run.id} is running.")
    for task in readers:
        send_note(task, tx, "user", text)


def cancel_task(task: Task, tx: Tx, reason: str) -> None:
    if task.outcome:
        raise UserError(f"{task.id} has already ended.")
    if task.working:
        abort(task, tx, reason, cancelled=True)
    elif task.is_derived:
        raise UserError(f"The {task.label} has not started.")
    else:
        end_task(task, tx, "cancelled", None, reason)


def cancel_run(run: Run, tx: Tx, reason: str) -> None:
    if run.outcome:
        raise UserError(f"{run.id} has already ended.")
    _halt(run, tx, "cancelled", reason)


def expire_run(command: ExpireRun, tx: Tx) -> None:
    run = tx.state.active.get(command.run)
    if isinstance(run, Run) and not run.halt and (limit := run.resolved.plan.timeout_ms):
        _halt(run, tx, "failed", f"the run timed out after {limit / 1000:g} s")


def _halt(run: Run, tx: Tx, outcome: Literal["cancelled", "failed"], reason: str) -> None:
    tx.emit(RunHalted(run=run.id, outcome=outcome, reason=reason))
    for task in run.all_tasks:
        if task.working:
            # Running out of time does not undo a task that is only being put away.
            if outcome == "cancelled" or next_step(task):
                abort(task, tx, reason, cancelled=outcome == "cancelled")
        elif not task.outcome and (not task.is_derived or task in run.ready):
            _end(task, tx, "cancelled", None, reason)


def retry_task(task: Task, tx: Tx, comment: str) -> None:
    retry_tasks(task.job, tx, [task], rework=bool(comment) and task.has_agent)
    if comment and task.has_agent:
        send_note(task, tx, "user", comment)


def retry_run(run: Run, tx: Tx, comment: str) -> None:
    if comment:
        raise UserError("Choose one task to send back.")
    retry_tasks(run, tx, run.unsuccessful)


def retry_tasks(run: Run, tx: Tx, named: list[Task], *, rework: bool = False) -> None:
    """Reset `named`, and with them whatever only they kept from running or what was built on their result."""
    if not named:
        raise UserError(f"No task of {run.id} has failed or was cancelled.")
    if run.halt and not run.outcome:
        raise UserError(f"{run.id} is still stopping.")
    for task in named:
        if not task.outcome:
            raise UserError(f"{task.id} has not ended.")
        if task.outcome == "completed" and not rework:
            raise UserError(f"{task.id} completed. To have it redone, send it back with a comment.")
        if task.is_derived and (task.unmet or len(named) > 1):
            raise UserError(f"The {task.label} runs by itself once all tasks have ended.")
    reset = set(named)
    for task in descendants(named):
        if task.working:
            raise UserError(f"{task.id} is working from this result. Cancel it or let it end first.")
        if task.outcome and not _dead_need(task, reset):
            reset.add(task)
    for task in named:
        if (need := _dead_need(task, reset)) and need.outcome:
            raise UserError(f"{task.id} depends on {need.id}, which {_PAST[need.outcome]}. Retry that.")
    tx.emit(TasksReset(run=run.id, tasks=tuple(task.id for task in sorted(reset, key=lambda task: task.rank))))
    for task in run.derived:
        if task.is_stale:
            abort(task, tx, "a task is being retried", cancelled=True)
