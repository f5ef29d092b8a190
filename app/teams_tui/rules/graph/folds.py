"""How events change a run."""

from bisect import bisect_left, insort
from graphlib import TopologicalSorter
from operator import attrgetter

from teams_tui.rules.graph.state import Attempt, Run, Task
from teams_tui.rules.state import AgentProfile, State
from teams_tui.rules.tx import fold
from teams_tui.schema.events import graph as ev
from teams_tui.schema.limits import listed
from teams_tui.schema.plan import BUILT_IN, TaskPlan

_RANK = attrgetter("rank")


def _run(id: str, state: State) -> Run:
    run = state.jobs[id]
    assert isinstance(run, Run)
    return run


def _task(address: str, state: State) -> Task:
    task = state.agents[address]
    assert isinstance(task, Task)
    return task


@fold.register
def _(event: ev.RunStarted, state: State) -> None:
    resolved, plan = event.resolved, event.resolved.plan
    run = Run(
        id=event.run,
        title=plan.name or listed([task.id for task in plan.tasks], most=3),
        cwd=resolved.cwd,
        worktree=plan.worktree,
        setup=plan.setup,
        copy_ignored=resolved.copy_ignored,
        resolved=resolved,
        open=len(plan.tasks),
    )
    run.tasks = {task.id: _add_task(task, run, state) for task in plan.tasks}
    run.summary = _add_task(resolved.summary, run, state) if resolved.summary else None
    for task in run.tasks.values():
        task.needs = [run.tasks[id] for id in task.plan.depends_on]
        task.unmet = len(task.needs)
        for need in task.needs:
            need.feeds.append(task)
    order = {task: index for index, task in enumerate(run.tasks.values())}
    for task in TopologicalSorter({task: task.feeds for task in order}).static_order():
        task.rank = (min((fed.rank[0] for fed in task.feeds), default=0) - 1, order[task])
    run.ready = sorted((task for task in order if not task.unmet), key=_RANK)
    state.activate(run)


def _add_task(plan: TaskPlan, run: Run, state: State) -> Task:
    role = None if plan.run else run.resolved.roles[plan.agent]
    profile = AgentProfile(role, plan.engine or BUILT_IN, plan.model, run.cwd, plan.access, plan.paths, plan.network)
    task = Task(address=f"{run.id}/{plan.id}", id=plan.id, name=plan.id, job=run, profile=profile, plan=plan)
    state.agents[task.address] = task
    return task


@fold.register
def _(event: ev.AttemptStarted, state: State) -> None:
    task = _task(event.agent, state)
    _unready(task)
    task.attempts.append(Attempt(started=state.at, usage_before=task.usage))
    if task is task.job.summary:
        task.job.summarized = True


@fold.register
def _(event: ev.TaskBriefed, state: State) -> None:
    _task(event.agent, state).attempts[-1].briefed = True


@fold.register
def _(event: ev.Reported, state: State) -> None:
    _task(event.agent, state).attempts[-1].reports.append(event)


@fold.register
def _(event: ev.CommandRan, state: State) -> None:
    task = _task(event.agent, state)
    task.attempts[-1].commands.append(event)
    if event.purpose == "verify":
        task.attempts[-1].verified = event.exit_code == 0


@fold.register
def _(event: ev.SentBack, state: State) -> None:
    task = _task(event.agent, state)
    task.ending, task.attempts[-1].verified = None, False


@fold.register
def _(event: ev.TaskEnded, state: State) -> None:
    task = _task(event.agent, state)
    _unready(task)
    task.outcome, task.result, task.error = event.outcome, event.result, event.error
    if task.attempts and (attempt := task.attempts[-1]).ended is None:
        attempt.ended = state.at
        attempt.outcome, attempt.result, attempt.error = event.outcome, event.result, event.error
    task.job.open -= task is not task.job.summary
    if event.outcome == "completed":
        for fed in task.feeds:
            fed.unmet -= 1
            if not fed.unmet and not fed.outcome:
                insort(task.job.ready, fed, key=_RANK)


@fold.register
def _(event: ev.TasksReset, state: State) -> None:
    run = _run(event.run, state)
    tasks = [task for id in event.tasks if (task := run.task(id))]
    for task in tasks:
        if task.outcome == "completed":
            for fed in task.feeds:
                fed.unmet += 1
                _unready(fed)
        task.outcome = task.result = task.error = None
    for task in tasks:
        if not task.unmet:
            insort(run.ready, task, key=_RANK)
    if tasks != [run.summary]:
        run.open += len(tasks)
        run.summarized = False
        if run.summary:
            _unready(run.summary)
    run.halt = None
    if run.outcome:
        run.outcome = None
        state.activate(run)


@fold.register
def _(event: ev.RunHalted, state: State) -> None:
    _run(event.run, state).halt = event


@fold.register
def _(event: ev.RunEnded, state: State) -> None:
    run = _run(event.run, state)
    run.outcome = event.outcome
    state.deactivate(run)


def _unready(task: Task) -> None:
    ready = task.job.ready
    index = bisect_left(ready, task.rank, key=_RANK)
    if index < len(ready) and ready[index] is task:
        del ready[index]
