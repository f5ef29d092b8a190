"""How events change a run."""

from bisect import bisect_left, insort
from collections.abc import Iterable
from graphlib import TopologicalSorter
from operator import attrgetter

from teams_tui.rules.graph.kinds.table import kind_for, kind_of
from teams_tui.rules.graph.state import Attempt, Run, Task, descendants
from teams_tui.rules.state import AgentProfile, Changes, State
from teams_tui.schema.events import graph as ev
from teams_tui.schema.plan import RunPlan, TaskPlan
from teams_tui.schema.truncation import cut, listed

_RANK = attrgetter("rank")


def _run(id: str, state: State) -> Run:
    run = state.jobs[id]
    assert isinstance(run, Run)
    return run


def _task(address: str, state: State) -> Task:
    task = state.agents[address]
    assert isinstance(task, Task)
    return task


def on_run_started(event: ev.RunStarted, state: State) -> None:
    resolved, plan = event.resolved, event.resolved.plan
    run = Run(
        id=event.run,
        title=plan.name or _untitled(plan),
        cwd=resolved.cwd,
        worktree=plan.worktree,
        setup=plan.setup,
        copy_ignored=resolved.copy_ignored,
        resolved=resolved,
        earlier=state.jobs.get(plan.base or ""),
    )
    state.activate(run)
    _grow(run, resolved.agent_plans, state)


def _untitled(plan: RunPlan) -> str:
    """Ids alone, such as `t` or `fix`, do not tell one run from another."""
    first = plan.tasks[0]
    words = " ".join((first.prompt or first.run or "")[:400].split())
    return f"{listed([task.id for task in plan.tasks], most=3)}: {cut(words, 80, '…')}"


def on_tasks_added(event: ev.TasksAdded, state: State) -> None:
    _grow(_run(event.run, state), event.tasks, state)


def _grow(run: Run, plans: Iterable[TaskPlan], state: State) -> None:
    added = [_add_task(plan, run, state) for plan in plans]
    for task in dict.fromkeys([*added, *run.derived]):
        known = set(task.sources)
        for edge in kind_of(task).edges(task):
            if edge.source not in known:
                task.incoming.append(edge)
                edge.source.outgoing.append(edge)
                if not edge.is_met:
                    _wait_for_one_more(task)
    order = {task: index for index, task in enumerate(run.all_tasks)}
    for task in TopologicalSorter({task: [edge.target for edge in task.outgoing] for task in order}).static_order():
        task.rank = (min((edge.target.rank[0] for edge in task.outgoing), default=0) - 1, order[task])
    run.ready = sorted(filter(_can_start, order), key=_RANK)


def _add_task(plan: TaskPlan, run: Run, state: State) -> Task:
    kind = kind_for(plan)
    role = run.resolved.roles[plan.agent] if kind.uses_agent(plan) else None
    task = state.agents[f"{run.id}/{plan.id}"] = Task(
        address=f"{run.id}/{plan.id}",
        id=plan.id,
        name=kind.label(plan),
        job=run,
        profile=AgentProfile(role, plan.choice, run.cwd, plan.access, plan.paths, plan.network),
        plan=plan,
        kind=kind.name,
        is_derived=kind.is_derived,
    )
    if task.is_derived:
        run.derived.append(task)
    else:
        run.tasks[task.id] = task
        run.open += 1
    return task


def on_attempt_started(event: ev.AttemptStarted, state: State) -> None:
    task = _task(event.agent, state)
    _unready(task)
    task.attempts.append(Attempt(started=state.at, seq=state.seq, mode=event.mode, usage_before=task.usage))
    if event.mode == "fresh":
        task.has_conversation, task.context = False, None
    task.next_mode = "recheck" if event.mode == "by_hand" else event.mode
    task.is_outdated = False


def on_edited_by_hand(event: ev.EditedByHand, state: State) -> None:
    _task(event.agent, state).attempts[-1].is_edited = True


def on_fault_traced(event: ev.FaultTraced, state: State) -> None:
    _task(event.agent, state).attempts[-1].finding = event.text


def on_task_assigned(event: ev.TaskAssigned, state: State) -> None:
    task = _task(event.agent, state)
    task.attempts[-1].has_assignment = task.has_conversation = True
    task.attempts[-1].passed.clear()


def on_reported(event: ev.Reported, state: State) -> None:
    _task(event.agent, state).attempts[-1].reports.append(event)


def on_command_ran(event: ev.CommandRan, state: State) -> None:
    task = _task(event.agent, state)
    attempt = task.attempts[-1]
    attempt.commands.append(event)
    if event.purpose == "verify" and event.exit_code == 0:
        attempt.passed.append((event.command or task.plan.verify or "", event.tree))
    elif event.purpose == "verify":
        attempt.failure = event


def on_sent_back(event: ev.SentBack, state: State) -> None:
    task = _task(event.agent, state)
    task.ending = task.attempts[-1].failure = None
    task.attempts[-1].passed.clear()


def _note_success(task: Task, *, stands: bool) -> None:
    attempt, changes, checks = task.attempts[-1], task.changes or Changes(), kind_of(task).checks(task)
    # The checks may have needed a file that is in no commit.
    if changes.tree and changes.set_aside_seq <= attempt.seq:
        task.job.proven.update((check, tree or changes.tree) for check, tree in attempt.passed)
    has_passed = all(check in dict(attempt.passed) or (check, changes.tree) in task.job.proven for check in checks)
    attempt.verified = task.attempts[-2].verified if stands else bool(checks) and has_passed
    task.next_mode = "recheck"


def on_task_ended(event: ev.TaskEnded, state: State) -> None:
    task = _task(event.agent, state)
    _unready(task)
    if task.attempts and (attempt := task.attempts[-1]).ended is None:
        attempt.ended = state.at
        attempt.outcome, attempt.result, attempt.error = event.outcome, event.result, event.error
        if event.outcome == "completed":
            _note_success(task, stands=event.stands)
    if task.is_stale:
        task.is_stale = False
        _make_ready(task)
        return
    task.outcome, task.result, task.error = event.outcome, event.result, event.error
    if not task.is_derived:
        task.job.open -= 1
    for edge in task.outgoing:
        if edge.is_met:
            edge.target.unmet -= 1
            _make_ready(edge.target)


def on_tasks_reset(event: ev.TasksReset, state: State) -> None:
    run = _run(event.run, state)
    run.halt = None
    tasks = [task for id in event.tasks if (task := run.task(id))]
    for task in tasks:
        for edge in task.outgoing:
            if edge.is_met:
                _wait_for_one_more(edge.target)
        task.outcome = task.result = task.error = None
        task.next_mode = event.modes.get(task.id, task.next_mode)
        if not task.is_derived:
            run.open += 1
    for task in descendants(tasks):
        task.is_outdated |= task.working
    for task in tasks:
        _make_ready(task)
    if run.outcome:
        run.outcome = None
        state.activate(run)


def on_run_halted(event: ev.RunHalted, state: State) -> None:
    _run(event.run, state).halt = event


def on_run_ended(event: ev.RunEnded, state: State) -> None:
    run = _run(event.run, state)
    run.outcome = event.outcome
    state.deactivate(run)


def _wait_for_one_more(task: Task) -> None:
    task.unmet += 1
    _unready(task)
    if task.is_derived:
        for edge in task.outgoing:
            if edge.is_met:
                _wait_for_one_more(edge.target)
        task.is_stale = task.working
        task.outcome = task.result = task.error = None


def _can_start(task: Task) -> bool:
    return not (task.unmet or task.outcome or task.working or task.job.halt) and kind_of(task).is_wanted(task)


def _make_ready(task: Task) -> None:
    if _can_start(task):
        _unready(task)
        insort(task.job.ready, task, key=_RANK)


def _unready(task: Task) -> None:
    ready = task.job.ready
    index = bisect_left(ready, task.rank, key=_RANK)
    if index < len(ready) and ready[index] is task:
        del ready[index]
