"""What the user and the leader can do to a run: start, write to, cancel and retry."""

from typing import Literal

from teams_tui.rules import conduct
from teams_tui.rules.graph.state import Run, Task, descendants
from teams_tui.rules.turns import abort, check_message
from teams_tui.rules.tx import Tx, handle
from teams_tui.schema.commands.core import ExpireRun, StartRun
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import NotesBounced, NoteSent
from teams_tui.schema.events.graph import Outcome, RunHalted, RunStarted, TaskEnded, TasksReset
from teams_tui.schema.events.session import Noticed


@handle.register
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
    if task.plan.run:
        raise UserError(f"{task.id} is a command, so it cannot read messages.")
    if task.outcome:
        raise UserError(f"{task.id} {_PAST[task.outcome]}, so it reads no more messages. Retry it or send it back.")
    tx.emit(NoteSent(agent=task.address, sender=sender, text=text))


@conduct.tell.register
def _(task: Task, tx: Tx, text: str) -> None:
    send_note(task, tx, "user", text)


@conduct.tell.register
def _(run: Run, tx: Tx, text: str) -> None:
    if not (readers := [task for task in run.tasks.values() if task.working and not task.plan.run]):
        raise UserError(f"No agent of {run.id} is running.")
    for task in readers:
        send_note(task, tx, "user", text)


@conduct.cancel.register
def _(task: Task, tx: Tx, reason: str) -> None:
    if task.outcome:
        raise UserError(f"{task.id} has already ended.")
    if task.working:
        abort(task, tx, reason, cancelled=True)
    elif task is task.job.summary:
        raise UserError("The summary has not started.")
    else:
        end_task(task, tx, "cancelled", None, reason)


@conduct.cancel.register
def _(run: Run, tx: Tx, reason: str) -> None:
    if run.outcome:
        raise UserError(f"{run.id} has already ended.")
    _halt(run, tx, "cancelled", reason)


@handle.register
def _(command: ExpireRun, tx: Tx) -> None:
    run = tx.state.active.get(command.run)
    if isinstance(run, Run) and not run.halt and (limit := run.resolved.plan.timeout_ms):
        _halt(run, tx, "failed", f"the run timed out after {limit / 1000:g} s")


def _halt(run: Run, tx: Tx, outcome: Literal["cancelled", "failed"], reason: str) -> None:
    tx.emit(RunHalted(run=run.id, outcome=outcome, reason=reason))
    for task in [*run.tasks.values(), *([run.summary] if run.summary else [])]:
        if task.working:
            # Running out of time does not undo a task that is only being put away.
            if outcome == "cancelled" or not task.ending or task.must_verify:
                abort(task, tx, reason, cancelled=outcome == "cancelled")
        elif not task.outcome and (task is not run.summary or task in run.ready):
            _end(task, tx, "cancelled", None, reason)


@conduct.retry.register
def _(task: Task, tx: Tx, comment: str) -> None:
    retry_tasks(task.job, tx, [task], rework=bool(comment) and not task.plan.run)
    if comment and not task.plan.run:
        send_note(task, tx, "user", comment)


@conduct.retry.register
def _(run: Run, tx: Tx, comment: str) -> None:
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
    if run.summary in named and (run.open or len(named) > 1):
        raise UserError("The summary runs by itself once all tasks have ended.")
    reset = set(named)

    def dead_need(task: Task) -> Task | None:
        return next((n for n in task.needs if n.outcome in ("failed", "cancelled") and n not in reset), None)

    for task in descendants(named):
        if task.working:
            raise UserError(f"{task.id} is working from this result. Cancel it or let it end first.")
        if task.outcome and not dead_need(task):
            reset.add(task)
    for task in named:
        if (need := dead_need(task)) and need.outcome:
            raise UserError(f"{task.id} depends on {need.id}, which {_PAST[need.outcome]}. Retry that.")
    tx.emit(TasksReset(run=run.id, tasks=tuple(task.id for task in sorted(reset, key=lambda task: task.rank))))
    if run.summary and run.summary.working:
        abort(run.summary, tx, "a task is being retried", cancelled=True)
