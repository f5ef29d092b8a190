"""Changing a run that is under way, or has ended: more tasks, an edited or dropped one, another winner."""

from teams_tui.rules.changes import changes_of
from teams_tui.rules.graph.control import check_retry
from teams_tui.rules.graph.endings import end_blocked, end_task, reset, stop_stale
from teams_tui.rules.graph.state import Task, downstream, run_in
from teams_tui.rules.state import State
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import AmendRun
from teams_tui.schema.commands.user import DropTask, Pick
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.graph import RunAmended, WinnerChosen
from teams_tui.schema.events.leader import UserActed
from teams_tui.schema.limits import MAX_TASKS


def pending(state: State, name: str) -> Task:
    task = state.find(name)
    if not isinstance(task, Task) or task.is_derived:
        raise UserError("Choose a task of a plan.")
    if task.outcome or task.attempts:
        raise UserError(f"{task.label} has {'ended' if task.outcome else 'started'}. Write to it, or cancel it.")
    return task


def amend(command: AmendRun, tx: Tx) -> None:
    run, resolved = run_in(tx.state, command.run), command.resolved
    if run.amendments != command.amendments:
        raise UserError(f"The plan of {run.id} has changed meanwhile. Try again.")
    check_retry(run, [])
    for id in filter(run.tasks.__contains__, command.ids):
        pending(tx.state, run.tasks[id].address)
    if len(resolved.plan.tasks) + run.copies > MAX_TASKS:
        raise UserError(f"{run.id} would have more than {MAX_TASKS:,} tasks.")
    ids = set(command.ids)
    tasks = tuple(task for task in resolved.plan.tasks if task.id in ids)
    tx.emit(RunAmended(run=run.id, tasks=tasks, roles=resolved.roles, integration=resolved.integration))
    end_blocked([run.tasks[id] for id in command.ids], tx)
    stop_stale(run, tx)


def drop(command: DropTask, tx: Tx) -> None:
    task = tx.state.find(command.target)
    if not (isinstance(task, Task) and task.kind == "gate" and task.question):
        task = pending(tx.state, command.target)
    if task.part not in (None, "item"):
        raise UserError(f"{task.label} cannot be dropped by itself. Cancel it.")
    end_task(task, tx, "skipped", None, "dropped by the user", dropped=True)
    tx.emit(UserActed(text=f"dropped {task.address}"))


def pick(command: Pick, tx: Tx) -> str:
    rival = tx.state.find(command.target)
    if not isinstance(rival, Task) or rival.part != "rival" or not (race := rival.parent):
        raise UserError("Name one of a race's rivals, such as fix.b.")
    if rival.outcome != "completed":
        raise UserError(f"{rival.id} has not completed. Retry it, or write to it.")
    if race.winner is rival:
        return f"{rival.id} is the winner already."
    _require_undone(race, tx.state)
    # A rival that had lost was not kept up with the work before it.
    reopened = [task for task in (rival, race) if task.outcome and (task is race or task.is_outdated)]
    if reopened:
        check_retry(race.job, reopened)
    tx.emit(WinnerChosen(agent=race.address, winner=rival.id, by_user=True))
    if reopened:
        reset(race.job, tx, reopened)
    tx.emit(UserActed(text=f"picked {rival.address} as the winner"))
    return f"{rival.id} is the winner."


def _require_undone(race: Task, state: State) -> None:
    """Nothing may be building on the last winner, or have taken its work out of the run."""
    run, is_overruled = race.job, race.winner is not None
    builders = [*race.family, *([*downstream([race]), *filter(None, [run.integration])] if is_overruled else [])]
    if busy := next((task for task in builders if task.working or task.open_parts), None):
        raise UserError(f"{busy.label} is still working. Wait for it, or cancel it.")
    if is_overruled and any(changes.applied for changes in changes_of(run, state).values()):
        raise UserError(f"The changes of {run.id} are in your files. Undo them first.")
    if is_overruled and run.branch:
        raise UserError(f"The work of {race.winner and race.winner.id} is committed. `apply --task` takes another's.")
