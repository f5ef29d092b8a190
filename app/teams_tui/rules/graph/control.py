"""What the user and the leader can do to a run: start, write to, cancel and retry."""

from typing import Literal

from teams_tui.rules.changes import work_of
from teams_tui.rules.graph.endings import PAST, affected, dead_need, end_alone, end_task, reset
from teams_tui.rules.graph.kinds.table import kind_of, next_step
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import Note
from teams_tui.rules.team.control import tell_team
from teams_tui.rules.team.state import Team
from teams_tui.rules.turns import abort, check_message
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import ExpireRun, StartRun
from teams_tui.schema.commands.user import CloseWork, OpenWork
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import NoteSent, WaitEnded
from teams_tui.schema.events.graph import (
    EditedByHand,
    RunHalted,
    RunStarted,
)
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.truncation import listed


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


def check_listening(task: Task) -> None:
    if task.winner:
        check_listening(task.winner)
    elif not task.takes_turns and task.parts:
        raise UserError(f"Write to one of its own tasks: {listed([part.id for part in task.parts], 8)}.")
    elif not task.takes_turns:
        raise UserError(f"{task.label} has no agent that could read messages.")
    elif not task.listens:
        raise UserError(f"{task.label} runs only commands, so it cannot read messages.")
    elif task.outcome:
        check_retry(task.job, [task])


def send_note(task: Task, tx: Tx, sender: Literal["user", "leader", "runtime"], text: str, attached: str = "") -> None:
    """One that has ended goes on in its conversation."""
    check_message(text)
    check_listening(task := task.winner or task)
    if isinstance(team := task.team, Team) and team.id in tx.state.active:
        tell_team(team, tx, Note(sender, text, attached))
        return
    if task.outcome:
        reset(task.job, tx, [task], "follow_up")
    tx.emit(NoteSent(agent=task.address, sender=sender, text=text, attached=attached))


def tell_task(task: Task, tx: Tx, message: Note) -> None:
    send_note(task, tx, "user", message.text, message.attached)


def tell_run(run: Run, tx: Tx, message: Note) -> None:
    if not (readers := [task for task in run.workers if task.working and task.has_agent]):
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
        end_task(task, tx, "cancelled", task.attempts[-1].result if task.is_held else None, reason)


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
    ready = set(run.ready)
    for task in run.all_tasks:
        if task.working:
            # Running out of time does not undo a task that is only being put away.
            if outcome == "cancelled" or next_step(task):
                abort(task, tx, reason, cancelled=outcome == "cancelled")
        elif not task.outcome and (not task.is_derived or task in ready):
            end_alone(task, tx, "cancelled", None, reason)


def retry_task(task: Task, tx: Tx, comment: str) -> None:
    if comment and (task.winner or task).listens and task.outcome:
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
    if done := next((task for task in named if task.outcome in ("completed", "skipped") and not task.is_dropped), None):
        raise UserError(f"{done.label} {PAST[done.outcome or 'completed']}. To have it do more, write to it.")
    check_retry(run, named)
    reset(run, tx, list(dict.fromkeys(each for task in named for each in _to_retry(task))))


def _to_retry(task: Task) -> list[Task]:
    """With the items or rivals that kept it from completing. A reviewer or a judge is made anew."""
    parts = [task.winner] if task.winner else [part for part in task.parts if part.part in ("item", "rival")]
    is_decided = task.kind == "race" and any(part.outcome == "completed" for part in parts)
    bad = [] if is_decided else [part for part in parts if part.outcome in ("failed", "cancelled")]
    return [*(each for part in bad for each in _to_retry(part)), task]


def open_for_editing(command: OpenWork, tx: Tx) -> Task:
    """A whole run's files are its integration's."""
    target = tx.state.find(command.target)
    task = target.integration if isinstance(target, Run) else work_of(target)
    if not isinstance(task, Task):
        raise UserError("Only a run that writes, or one of its tasks, can be opened. Apply these changes to edit them.")
    if task.wait and task.wait.on == "editor":
        return task
    if not (kind_of(task).has_agent or task.listens) or task.plan.access != "write":
        raise UserError(f"The files of {task.label} cannot be edited by themselves. Open those of the whole run.")
    if not task.outcome:
        raise UserError(f"{task.job.id if task.is_derived else task.label} is still working.")
    check_retry(task.job, [task])
    reset(task.job, tx, [task], "by_hand")
    return task


def finish_editing(command: CloseWork, tx: Tx) -> None:
    task = work_of(tx.state.find(command.target))
    if isinstance(task, Task) and task.wait and task.wait.on == "editor":
        tx.emit(EditedByHand(agent=task.address))
        tx.emit(WaitEnded(agent=task.address))


def check_retry(run: Run, named: list[Task]) -> None:
    if run.halt and not run.outcome:
        raise UserError(f"{run.id} is still stopping.")
    if edited := next((task for task in run.derived if task.wait and task.wait.on == "editor"), None):
        raise UserError(f"The files of {edited.job.id} are open for editing. Close them first.")
    for task in named:
        if not task.outcome:
            raise UserError(f"{task.label} has not ended.")
        if task.is_stopping or (task.parent and task.parent.outcome and task.parent.is_stopping):
            raise UserError(f"{task.label} is still stopping.")
        if task.subjects and task.parent:
            raise UserError(f"{task.label} has done its part. Write to {task.parent.id}, or retry that.")
        if task.is_derived and (task.unmet or len(named) > 1):
            raise UserError(f"The {task.label} runs by itself once all tasks have ended.")
    retried = affected(named)
    for task in named:
        if (need := dead_need(task, retried)) and need.outcome:
            raise UserError(f"{task.id} depends on {need.id}, which {PAST[need.outcome]}. Retry that.")
