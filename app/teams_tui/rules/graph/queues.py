"""For folds: which tasks can start, which the rules must look at, and in what order."""

from bisect import bisect_left, insort
from graphlib import TopologicalSorter
from operator import attrgetter

from teams_tui.rules.graph.kinds.table import kind_of
from teams_tui.rules.graph.state import Run, Task

_RANK = attrgetter("rank")


def requeue(task: Task) -> None:
    unqueue(task)
    run = task.job
    if task.outcome or task.working or task.open_parts or task.question or run.halt:
        return
    if task.is_held or (not task.unmet and not (task.is_decided and task.takes_turns)):
        run.due[task] = None
    elif not task.unmet and kind_of(task).is_wanted(task):
        insort(run.ready, task, key=_RANK)


def unqueue(task: Task) -> None:
    task.job.due.pop(task, None)
    ready = task.job.ready
    index = bisect_left(ready, task.rank, key=_RANK)
    if index < len(ready) and ready[index] is task:
        del ready[index]


def wait_for_one_more(task: Task) -> None:
    task.unmet += 1
    unqueue(task)
    if task.is_derived:
        for edge in task.outgoing:
            if edge.is_met:
                wait_for_one_more(edge.target)
        task.is_stale = task.working
        task.outcome = task.result = task.error = None


def rank_all(run: Run) -> None:
    order = {task: index for index, task in enumerate([*run.tasks.values(), *run.derived])}
    targets = {task: [edge.target for edge in task.outgoing if not edge.target.parent] for task in order}
    for task in TopologicalSorter(targets).static_order():
        task.rank = (min((target.rank[0] for target in targets[task]), default=0) - 1, order[task])
        rank_parts(task)
    run.ready = []
    for task in sorted(run.all_tasks, key=_RANK):
        requeue(task)


def rank_parts(task: Task) -> None:
    """They come just before it, in their own order."""
    for number, part in enumerate(task.parts, 1):
        part.rank = (*task.rank[:-1], task.rank[-1] - 1, number)
        rank_parts(part)
