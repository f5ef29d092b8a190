"""What the rules decide about tasks by themselves: whether one runs, what it is asked, and a held one's next move."""

from typing import assert_never

from teams_tui.rules.graph.endings import complete_task, end_blocked, end_task
from teams_tui.rules.graph.expressions import filled_fields, holds
from teams_tui.rules.graph.kinds.table import kind_of
from teams_tui.rules.graph.moves import AddParts, Crown, Decide, End, Move, Return
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.tx import Tx
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import NoteSent
from teams_tui.schema.events.graph import AttemptStarted, PartsAdded, Returned, TaskDecided, WinnerChosen
from teams_tui.schema.events.session import ApprovalAsked
from teams_tui.schema.limits import MAX_TASKS


def settle(run: Run, tx: Tx) -> None:
    """Each move takes its task off the queue, or brings it nearer to that."""
    while run.due:
        task = next(iter(run.due))
        try:
            if task.is_held:
                _make(kind_of(task).next_move(task, tx.state), task, tx)
            elif task.is_decided:
                tx.emit(AttemptStarted(agent=task.address))
            elif holds(task):
                tx.emit(TaskDecided(agent=task.address, fields=filled_fields(task)))
            else:
                end_task(task, tx, "skipped", None, None)
        except UserError as error:
            end_task(task, tx, "failed", None, str(error))


def _make(move: Move, task: Task, tx: Tx) -> None:
    agent = task.address
    match move:
        case AddParts():
            _check_room(task, move)
            tx.emit(PartsAdded(agent=agent, **move._asdict()))
            end_blocked(task.parts[-len(move.names) :], tx)
        case Decide(question, options, details):
            tx.emit(ApprovalAsked(agent=agent, kind="question", subject=question, reason=details, options=options))
        case Crown():
            tx.emit(WinnerChosen(agent=agent, winner=move.winner.id, by_user=move.by_user))
        case Return():
            tx.emit(NoteSent(agent=agent, sender="runtime", text=move.note))
            tx.emit(Returned(agent=agent))
        case End("completed", result):
            complete_task(task, tx, result or "")
        case End():
            end_task(task, tx, *move)
        case _:
            assert_never(move)


def _check_room(task: Task, move: AddParts) -> None:
    """Items are refused together with the rivals that they would bring, before any of them has cost something."""
    run, each = task.job, 1 + len(task.plan.best_of) if move.part == "item" else int(move.part == "rival")
    if (total := len(run.tasks) + run.copies + each * len(move.names)) > MAX_TASKS:
        raise UserError(f"the run would have {total:,} tasks, and may have at most {MAX_TASKS:,}")
