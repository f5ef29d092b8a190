"""How a run gets its tasks: from its plan, from amendments, and as parts of other tasks."""

from collections.abc import Iterable

from teams_tui.rules.graph.expressions import is_undecided
from teams_tui.rules.graph.kinds.base import TaskKind
from teams_tui.rules.graph.kinds.table import kind_for, kind_of, kind_of_part
from teams_tui.rules.graph.parts import plan_of_part, subjects_of_part
from teams_tui.rules.graph.queues import rank_all, rank_parts, requeue, unqueue, wait_for_one_more
from teams_tui.rules.graph.state import Run, Task, run_in, task_in
from teams_tui.rules.limits import as_moved
from teams_tui.rules.state import AgentProfile, State
from teams_tui.schema.events import graph as ev
from teams_tui.schema.plan import RunPlan, TaskPlan
from teams_tui.schema.truncation import cut, listed


def on_run_started(event: ev.RunStarted, state: State) -> None:
    resolved, plan = event.resolved, event.resolved.plan
    run = Run(
        id=event.run,
        title=resolved.title or plan.name or _untitled(plan),
        cwd=resolved.cwd,
        worktree=plan.worktree,
        setup=plan.setup,
        copy_ignored=resolved.copy_ignored,
        resolved=resolved,
        earlier=state.jobs.get(plan.base or ""),
        started_seq=state.seq,
    )
    state.activate(run)
    _grow(run, resolved.task_plans, state)


def _untitled(plan: RunPlan) -> str:
    """Ids alone, such as `t` or `fix`, do not tell one run from another."""
    first = plan.tasks[0]
    words = " ".join((plan.description or first.prompt or first.run or first.gate or "")[:400].split())
    return f"{listed([task.id for task in plan.tasks], most=3)}: {cut(words, 80, '…')}".removesuffix(": ")


def on_run_amended(event: ev.RunAmended, state: State) -> None:
    run = run_in(state, event.run)
    tasks = {task.id: task for task in (*run.resolved.plan.tasks, *event.tasks)}
    plan = run.resolved.plan.model_copy(update={"tasks": tuple(tasks.values())})
    roles = event.roles | run.resolved.roles
    run.resolved = run.resolved.model_copy(update={"plan": plan, "roles": roles, "integration": event.integration})
    run.amendments += 1
    run.halt = None
    _grow(run, [*event.tasks, *filter(None, [event.integration])], state)
    if run.outcome:
        run.outcome = None
        state.activate(run)


def _grow(run: Run, plans: Iterable[TaskPlan], state: State) -> None:
    changed = [_put(plan, run, state) for plan in plans]
    for task in dict.fromkeys([*changed, *run.derived]):
        _connect(task)
    rank_all(run)


def _put(plan: TaskPlan, run: Run, state: State) -> Task:
    kind = kind_for(plan)
    if task := run.task(plan.id):
        _replan(task, plan, kind)
    else:
        task = _new_task(plan, kind, run, state)
        if task.is_derived:
            run.derived = sorted([*run.derived, task], key=lambda each: each.id)
        else:
            run.tasks[task.id] = task
    task.is_decided = not is_undecided(task)
    return task


def _profile(plan: TaskPlan, kind: TaskKind, run: Run) -> AgentProfile:
    role = run.resolved.roles[plan.agent] if kind.uses_agent(plan) else None
    return AgentProfile(role, plan.choice, run.cwd, plan.access, plan.paths, plan.network)


def _new_task(plan: TaskPlan, kind: TaskKind, run: Run, state: State) -> Task:
    task = state.agents[f"{run.id}/{plan.id}"] = Task(
        address=f"{run.id}/{plan.id}",
        id=plan.id,
        name=kind.label(plan),
        job=run,
        profile=_profile(plan, kind, run),
        written=plan,
        plan=plan,
        kind=kind.name,
        takes_turns=kind.takes_turns,
        is_derived=kind.is_derived,
        added_seq=state.seq,
    )
    run.open += not task.is_derived
    return task


def _replan(task: Task, plan: TaskPlan, kind: TaskKind) -> None:
    task.written = task.plan = plan
    task.kind, task.takes_turns, task.profile = kind.name, kind.takes_turns, _profile(plan, kind, task.job)
    if not task.is_derived:
        for edge in task.incoming:
            edge.source.outgoing.remove(edge)
        task.incoming, task.unmet = [], 0


def _connect(task: Task) -> None:
    known = set(task.sources)
    for edge in kind_of(task).edges(task):
        if edge.source not in known:
            task.incoming.append(edge)
            edge.source.outgoing.append(edge)
            if not edge.is_met:
                wait_for_one_more(task)


def on_parts_added(event: ev.PartsAdded, state: State) -> None:
    parent = task_in(state, event.agent)
    run, added = parent.job, []
    for number, name in enumerate(event.names):
        plan = plan_of_part(parent, event.part, name)
        part = run.parts[plan.id] = _new_task(plan, kind_of_part(event.part, plan), run, state)
        part.parent, part.part, part.subjects = parent, event.part, subjects_of_part(parent, event.part)
        part.item = event.items[number] if event.items else parent.item
        part.is_decided = event.part != "item" or not is_undecided(part)
        if plan.engine:
            part.profile = part.profile._replace(choice=as_moved(plan.choice, state, since=run.started_seq))
        _connect(part)
        added.append(part)
    parent.parts += added
    parent.open_parts += len(added)
    run.copies += len(added) if event.part in ("item", "rival") else 0
    unqueue(parent)
    rank_parts(parent)
    for part in added:
        requeue(part)
