"""How a task ends or goes back to work, and what that means for the others."""

from collections.abc import Collection, Iterable

from teams_tui.rules.graph.reviews import needs_review
from teams_tui.rules.graph.state import Run, Task, descendants, downstream
from teams_tui.rules.turns import abort
from teams_tui.rules.tx import Tx
from teams_tui.schema.events.agent import NotesBounced
from teams_tui.schema.events.graph import AttemptMode, Outcome, Submitted, TaskEnded, TasksReset

PAST = {"completed": "completed", "failed": "failed", "cancelled": "was cancelled", "skipped": "was skipped"}


def submit(task: Task, tx: Tx, result: str) -> None:
    """For an attempt that has ended well."""
    if not needs_review(task):
        complete_task(task, tx, result)
    elif halt := task.job.halt:
        end_task(task, tx, "cancelled", result, halt.reason)
    else:
        tx.emit(Submitted(agent=task.address, result=result))


def complete_task(task: Task, tx: Tx, result: str, *, stands: bool = False) -> None:
    """It goes on at once if it has mail, or builds on work that has changed."""
    run = task.job
    tx.emit(TaskEnded(agent=task.address, outcome="completed", result=result, stands=stands))
    if run.halt or stands:
        _bounce_notes(task, tx, "completed")
    if task.outcome and not run.halt and (task.notes or task.is_outdated):
        reset(run, tx, [task], "follow_up" if task.notes else "recheck")


def end_task(
    task: Task, tx: Tx, outcome: Outcome, result: str | None, error: str | None, *, dropped: bool = False
) -> None:
    """For one that has not completed. Nothing that depends on it can start."""
    end_alone(task, tx, outcome, result, error, dropped=dropped)
    if not task.job.halt:
        for blocked in descendants([task]):
            if not blocked.outcome and not blocked.working:
                end_alone(blocked, tx, _after(outcome), None, f"not started: {task.id} {PAST[outcome]}")


def _after(outcome: Outcome) -> Outcome:
    return "skipped" if outcome == "skipped" else "cancelled"


def end_alone(
    task: Task, tx: Tx, outcome: Outcome, result: str | None, error: str | None, *, dropped: bool = False
) -> None:
    tx.emit(TaskEnded(agent=task.address, outcome=outcome, result=result, error=error, dropped=dropped))
    _bounce_notes(task, tx, outcome)
    for part in task.parts if task.open_parts and not task.job.halt else ():
        if part.working:
            abort(part, tx, error or "cancelled", cancelled=True)
        elif not part.outcome:
            end_alone(part, tx, _after(outcome), None, error)


def _bounce_notes(task: Task, tx: Tx, outcome: Outcome) -> None:
    if task.notes:
        tx.emit(NotesBounced(agent=task.address, reason=f"{task.label} {PAST[outcome]} before reading it"))


def dead_need(task: Task, retried: Collection[Task] = ()) -> Task | None:
    dead = (need for need in task.needs if need.outcome not in (None, "completed") and need not in retried)
    return min(dead, key=lambda need: need.outcome == "skipped", default=None)


def end_blocked(tasks: Iterable[Task], tx: Tx) -> None:
    """Those that have just been added or reset, and can never start."""
    for task in tasks:
        if not task.outcome and not task.working and (need := dead_need(task)) and need.outcome:
            end_task(task, tx, _after(need.outcome), None, f"not started: {need.id} {PAST[need.outcome]}")


def affected(named: list[Task]) -> set[Task]:
    """With them, whatever only they kept from running or what was built on their result."""
    found = set(named)
    for task in downstream(named):
        need = dead_need(task, found)
        is_blocked = need and (need.outcome != "skipped" or task.outcome == "skipped")
        if task.outcome and not (is_blocked or task.has_lost or task.is_dropped):
            found.add(task)
    return found


def reset(run: Run, tx: Tx, named: list[Task], mode: AttemptMode | None = None) -> None:
    tasks = sorted(affected(named), key=lambda task: task.rank)
    modes = {task.id: mode for task in named if mode}
    tx.emit(TasksReset(run=run.id, tasks=tuple(task.id for task in tasks), modes=modes))
    end_blocked(tasks, tx)
    stop_stale(run, tx)


def stop_stale(run: Run, tx: Tx) -> None:
    for task in run.derived:
        if task.is_stale:
            abort(task, tx, "a task has gone back to work", cancelled=True)
