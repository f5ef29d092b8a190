"""What the user and the leader can do to a run: start, write to, cancel and retry."""

from collections.abc import Collection
from typing import Literal

from teams_tui.rules.graph.kinds.table import kind_for, kind_of, next_step
from teams_tui.rules.graph.state import Run, Task, descendants
from teams_tui.rules.state import Note
from teams_tui.rules.turns import abort, check_message
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import ExpireRun, StartRun
from teams_tui.schema.commands.user import CloseWork, OpenWork
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import NotesBounced, NoteSent, WaitEnded
from teams_tui.schema.events.graph import (
    AttemptMode,
    EditedByHand,
    Outcome,
    RunHalted,
    RunStarted,
    TaskEnded,
    TasksAdded,
    TasksReset,
)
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


def complete_task(task: Task, tx: Tx, result: str, *, stands: bool = False) -> None:
    """Its kind may have the graph grow. It goes on at once if it has mail, or builds on work that has changed."""
    run = task.job
    plans = kind_of(task).new_tasks(task) if task.attempts[-1].mode == "fresh" and not run.halt else []
    if plans:
        if problem := growth_problem(run, plans):
            end_task(task, tx, "failed", result, f"its tasks cannot be added to the run: {problem}")
            return
        tx.emit(TasksAdded(run=run.id, tasks=tuple(plans)))
    tx.emit(TaskEnded(agent=task.address, outcome="completed", result=result, stands=stands))
    if run.halt or stands:
        _bounce_notes(task, tx, "completed")
    if task.outcome and not run.halt and (task.notes or task.is_outdated):
        _reset(run, tx, [task], "follow_up" if task.notes else "recheck")
    for waiting in (task, *(run.tasks[plan.id] for plan in plans)):
        if not waiting.outcome and (need := _dead_need(waiting)) and need.outcome:
            end_task(waiting, tx, "cancelled", None, f"not started: {need.id} {_PAST[need.outcome]}")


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
            if not blocked.outcome and not blocked.working:
                _end(blocked, tx, "cancelled", None, f"not started: {task.id} {_PAST[outcome]}")


_PAST = {"completed": "completed", "failed": "failed", "cancelled": "was cancelled", "skipped": "was skipped"}


def _end(task: Task, tx: Tx, outcome: Outcome, result: str | None, error: str | None) -> None:
    tx.emit(TaskEnded(agent=task.address, outcome=outcome, result=result, error=error))
    _bounce_notes(task, tx, outcome)


def _bounce_notes(task: Task, tx: Tx, outcome: Outcome) -> None:
    if task.notes:
        tx.emit(NotesBounced(agent=task.address, reason=f"{task.label} {_PAST[outcome]} before reading it"))


def check_listening(task: Task) -> None:
    if not task.has_agent:
        raise UserError(f"{task.label} runs only commands, so it cannot read messages.")
    if task.outcome:
        _check_retry(task.job, [task])


def send_note(task: Task, tx: Tx, sender: Literal["user", "leader", "runtime"], text: str, attached: str = "") -> None:
    """One that has ended goes on in its conversation."""
    check_message(text)
    check_listening(task)
    if task.outcome:
        _reset(task.job, tx, [task], "follow_up")
    tx.emit(NoteSent(agent=task.address, sender=sender, text=text, attached=attached))


def tell_task(task: Task, tx: Tx, message: Note) -> None:
    send_note(task, tx, "user", message.text, message.attached)


def tell_run(run: Run, tx: Tx, message: Note) -> None:
    if not (readers := [task for task in run.tasks.values() if task.working and task.has_agent]):
        raise UserError(f"No agent of {run.id} is running. Write to one of its tasks.")
    for task in readers:
        tell_task(task, tx, message)


def cancel_task(task: Task, tx: Tx, reason: str) -> None:
    if task.outcome:
        raise UserError(f"{task.label} has already ended.")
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
    if comment and task.has_agent and task.outcome:
        send_note(task, tx, "user", comment)
    else:
        retry_tasks(task.job, tx, [task])


def retry_run(run: Run, tx: Tx, comment: str) -> None:
    if comment:
        raise UserError("Choose one task to send back.")
    retry_tasks(run, tx, run.unsuccessful)


def retry_tasks(run: Run, tx: Tx, named: list[Task]) -> None:
    if not named:
        raise UserError(f"No task of {run.id} has failed or was cancelled.")
    if done := next((task for task in named if task.outcome in ("completed", "skipped")), None):
        raise UserError(f"{done.label} {_PAST[done.outcome or 'completed']}. To have it do more, write to it.")
    _check_retry(run, named)
    _reset(run, tx, named)


def open_for_editing(command: OpenWork, tx: Tx) -> Task:
    """A whole run's files are its integration's."""
    target = tx.state.find(command.target)
    task = target.integration if isinstance(target, Run) else target
    if not isinstance(task, Task):
        raise UserError("Only a run that writes, or one of its tasks, can be opened. Apply these changes to edit them.")
    if task.wait and task.wait.on == "editor":
        return task
    if not kind_of(task).has_agent or task.plan.access != "write":
        raise UserError(f"The files of {task.label} cannot be edited by themselves. Open those of the whole run.")
    if not task.outcome:
        raise UserError(f"{task.job.id if task.is_derived else task.label} is still working.")
    _check_retry(task.job, [task])
    _reset(task.job, tx, [task], "by_hand")
    return task


def finish_editing(command: CloseWork, tx: Tx) -> None:
    task = tx.state.find(command.target)
    if isinstance(task, Task) and task.wait and task.wait.on == "editor":
        tx.emit(EditedByHand(agent=task.address))
        tx.emit(WaitEnded(agent=task.address))


def _check_retry(run: Run, named: list[Task]) -> None:
    if run.halt and not run.outcome:
        raise UserError(f"{run.id} is still stopping.")
    if edited := next((task for task in run.derived if task.wait and task.wait.on == "editor"), None):
        raise UserError(f"The files of {edited.job.id} are open for editing. Close them first.")
    for task in named:
        if not task.outcome:
            raise UserError(f"{task.label} has not ended.")
        if task.is_derived and (task.unmet or len(named) > 1):
            raise UserError(f"The {task.label} runs by itself once all tasks have ended.")
    affected = _affected(named)
    for task in named:
        if (need := _dead_need(task, affected)) and need.outcome:
            raise UserError(f"{task.id} depends on {need.id}, which {_PAST[need.outcome]}. Retry that.")


def _affected(named: list[Task]) -> set[Task]:
    """With them, whatever only they kept from running or what was built on their result."""
    found = set(named)
    for task in descendants(named):
        if task.outcome and not _dead_need(task, found):
            found.add(task)
    return found


def _reset(run: Run, tx: Tx, named: list[Task], mode: AttemptMode | None = None) -> None:
    ids = tuple(task.id for task in sorted(_affected(named), key=lambda task: task.rank))
    tx.emit(TasksReset(run=run.id, tasks=ids, modes={task.id: mode for task in named if mode}))
    for task in run.derived:
        if task.is_stale:
            abort(task, tx, "a task has gone back to work", cancelled=True)
