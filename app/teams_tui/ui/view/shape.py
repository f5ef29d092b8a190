"""A run's graph as a tree, and its critical path."""

from functools import lru_cache
from typing import NamedTuple

from teams_tui.rules.graph.state import Run, Task

_DEEPEST = 6


class Branch(NamedTuple):
    guide: str
    also: tuple[Task, ...]
    """The dependencies that the guide does not show."""


def tree(run: Run) -> dict[Task, Branch]:
    """Every task, below all that it waits for and hanging from the last of them. The integration, once it has begun.

    Items, rivals and reviewers are not in it.
    """
    return _tree(run, run.amendments, run.integration if run.integration and not run.integration.attempts else None)


@lru_cache(1024)
def _tree(run: Run, version: int, hidden: Task | None) -> dict[Task, Branch]:
    """`version` is only for the cache, since a graph can change."""
    above = {
        task: [] if task.is_derived else task.sources
        for task in (*run.tasks.values(), *run.derived)
        if task is not hidden
    }
    unmet = {task: len(sources) for task, sources in above.items()}
    found: dict[Task, Branch] = {}
    stack: list[tuple[Task, Task | None, str, str]] = [(t, None, "", "") for t in reversed(unmet) if not unmet[t]]
    while stack:
        task, parent, guide, below = stack.pop()
        found[task] = Branch(guide, tuple(source for source in above[task] if source is not parent))
        followers = [follower for follower in task.followers if not follower.parent]
        for follower in followers:
            unmet[follower] -= 1
        children = [follower for follower in followers if not unmet[follower]]
        for child in reversed(children):
            last = child is children[-1]
            if len(below) >= 2 * _DEEPEST:
                stack.append((child, task, below + "┊ ", below))
            else:
                stack.append((child, task, below + ("└ " if last else "├ "), below + ("  " if last else "│ ")))
    return found


def critical_path(run: Run, now: float) -> set[Task]:
    """The task that ended last, the dependency that it waited for longest, and so on."""

    def end(task: Task) -> float:
        return task.attempts[-1].ended or now

    path: set[Task] = set()
    candidates = list(run.tasks.values())
    while task := max((task for task in candidates if task.attempts), key=end, default=None):
        path.add(task)
        candidates = task.sources
    return path
