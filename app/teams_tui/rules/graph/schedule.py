"""Which tasks start, and when a run is over."""

from teams_tui.rules.graph.decisions import answer_unasked
from teams_tui.rules.graph.endings import end_task
from teams_tui.rules.graph.kinds.table import kind_of
from teams_tui.rules.graph.settling import settle
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.pauses import firsts_paused, is_paused
from teams_tui.rules.state import State
from teams_tui.rules.tx import Tx
from teams_tui.schema.events.agent import TurnStarted
from teams_tui.schema.events.entries import Began
from teams_tui.schema.events.graph import AttemptStarted, Outcome, RunEnded, TaskEnded
from teams_tui.schema.truncation import listed


def advance(run: Run, tx: Tx) -> None:
    _settle(run, tx)
    for task in run.derived:
        if task.unmet or task.outcome or task.working:
            continue
        if kind_of(task).is_skipped(task):
            tx.emit(TaskEnded(agent=task.address, outcome="skipped"))
        elif run.halt and task is run.integration:
            end_task(task, tx, "cancelled", None, run.halt.reason)
    if not run.open and not run.ready and not any(task.working for task in run.derived):
        _finish(run, tx)
    while run.ready and tx.state.has_slot(for_user=True) and (next_task := _next(run, tx.state)):
        _start(next_task, tx)


def _settle(run: Run, tx: Tx) -> None:
    state = tx.state
    while True:
        settle(run, tx)
        if state.approvals and (state.answers or not state.attended):
            answer_unasked(run, tx)
        if not run.due:
            return


def _start(task: Task, tx: Tx) -> None:
    tx.emit(AttemptStarted(agent=task.address, mode=kind_of(task).mode(task)))
    tx.emit(TurnStarted(agent=task.address))
    if not task.has_conversation:
        tx.emit(Began(agent=task.address, title=f"attempt {len(task.attempts)}"))


def _finish(run: Run, tx: Tx) -> None:
    outcomes = {task.outcome for task in (*run.tasks.values(), run.integration) if task}
    # A run that ran out of time has failed, even if no task was running at that moment.
    timed_out = run.halt is not None and run.halt.outcome == "failed"
    outcome: Outcome = "completed"
    if "failed" in outcomes or ("cancelled" in outcomes and timed_out):
        outcome = "failed"
    elif "cancelled" in outcomes:
        outcome = "cancelled"
    tx.emit(RunEnded(run=run.id, outcome=outcome))


def _next(run: Run, state: State) -> Task | None:
    running = _running(state)
    if _is_full(run, running):
        return None
    candidates = run.ready if state.has_slot() else [t for t in run.ready if any(n.sender == "user" for n in t.notes)]
    blocked: set[tuple[str, ...]] = set()
    if spent := [agent.profile.choice for agent in firsts_paused(state)]:
        candidates = [task for task in candidates if not any(map(task.profile.choice.runs_like, spent))]
    for task in candidates:
        if task.territory not in blocked:
            if not _rival(task, running):
                return task
            blocked.add(task.territory)
    return None


def _running(state: State) -> list[Task]:
    return [agent for agent in state.working.values() if isinstance(agent, Task)]


def _is_full(run: Run, running: list[Task]) -> bool:
    return sum(task.job is run and not is_paused(task) for task in running) >= run.resolved.plan.concurrency


def _rival(task: Task, running: list[Task]) -> Task | None:
    """A running writer, in any run, whose paths overlap the task's."""
    for mine in task.territory:
        for other in running:
            if any(mine.startswith(theirs) or theirs.startswith(mine) for theirs in other.territory):
                return other
    return None


def waits_for(task: Task, state: State) -> str:
    """What keeps a pending task from starting."""
    if task.open_parts:
        return listed([part.id for part in task.parts if not part.outcome], most=3)
    if task.unmet and len(task.incoming) >= len(task.job.tasks):
        return "all tasks"
    if task.unmet:
        return listed([edge.source.id for edge in task.incoming if not edge.is_met], most=3)
    running = _running(state)
    if rival := _rival(task, running):
        return f"{rival.id if rival.job is task.job else rival.address}, which writes the same paths"
    if any(task.profile.choice.runs_like(agent.profile.choice) for agent in firsts_paused(state)):
        return "its quota"
    return "a free slot" if state.live else "the session to resume"
