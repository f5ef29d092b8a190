"""Which tasks start, and when a run is over."""

from teams_tui.rules import conduct
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import State
from teams_tui.rules.tx import Tx
from teams_tui.schema.events.agent import TurnStarted
from teams_tui.schema.events.entries import Began
from teams_tui.schema.events.graph import AttemptStarted, Outcome, RunEnded, TasksReset
from teams_tui.schema.limits import listed
from teams_tui.schema.plan import SUMMARY


@conduct.advance.register
def _(run: Run, tx: Tx) -> None:
    if not run.open and not (run.summary and (run.summary.working or run.ready)):
        _finish(run, tx)
    while run.ready and tx.state.has_slot(for_user=True) and (task := _next(run, tx.state)):
        tx.emit(AttemptStarted(agent=task.address))
        tx.emit(TurnStarted(agent=task.address))
        tx.emit(Began(agent=task.address, title=f"attempt {len(task.attempts)}"))


def _finish(run: Run, tx: Tx) -> None:
    outcomes = {task.outcome for task in run.tasks.values()}
    if run.summary and not run.summarized and not run.halt and "completed" in outcomes:
        tx.emit(TasksReset(run=run.id, tasks=(SUMMARY,)))
        return
    outcome: Outcome = "failed" if "failed" in outcomes else "cancelled" if "cancelled" in outcomes else "completed"
    # A run that ran out of time has failed, even if no task was running at that moment.
    if run.halt and run.halt.outcome == "failed" and outcome == "cancelled":
        outcome = "failed"
    tx.emit(RunEnded(run=run.id, outcome=outcome))


def _next(run: Run, state: State) -> Task | None:
    running = _running(state)
    if _is_full(run, running):
        return None
    candidates = run.ready if state.has_slot() else [t for t in run.ready if any(n.sender == "user" for n in t.notes)]
    blocked: set[tuple[str, ...]] = set()
    for task in candidates:
        if task.territory not in blocked:
            if not _rival(task, running):
                return task
            blocked.add(task.territory)
    return None


def _running(state: State) -> list[Task]:
    return [agent for agent in state.working.values() if isinstance(agent, Task)]


def _is_full(run: Run, running: list[Task]) -> bool:
    return sum(task.job is run for task in running) >= run.resolved.plan.concurrency


def _rival(task: Task, running: list[Task]) -> Task | None:
    """A running writer, in any run, whose paths overlap the task's."""
    for mine in task.territory:
        for other in running:
            if any(mine.startswith(theirs) or theirs.startswith(mine) for theirs in other.territory):
                return other
    return None


def waits_for(task: Task, state: State) -> str:
    """What keeps a pending task from starting."""
    if task is task.job.summary and task.job.open:
        return "all tasks"
    if task.unmet:
        return listed([need.id for need in task.needs if need.outcome != "completed"], most=3)
    running = _running(state)
    if rival := _rival(task, running):
        return f"{rival.id if rival.job is task.job else rival.address}, which writes the same paths"
    return "a free slot" if state.live else "the session to resume"
