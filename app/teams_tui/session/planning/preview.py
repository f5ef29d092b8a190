"""A plan in a few lines, for the user to accept before it costs anything."""

from collections import Counter
from collections.abc import Collection

from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.plan import Resolved, ResolvedTeam, TaskPlan
from teams_tui.schema.stats import ModelStats
from teams_tui.schema.truncation import cut, listed

_MANY_AGENTS = 8
_MOST_SHOWN = 200


def _tasks(resolved: Resolved, ids: Collection[str] | None) -> list[TaskPlan]:
    tasks = () if isinstance(resolved, ResolvedTeam) else resolved.plan.tasks
    return [task for task in tasks if ids is None or task.id in ids]


def _agents_of(task: TaskPlan) -> list[ModelChoice]:
    """For one item, and with one review of each author."""
    workers = [*task.team.members] if task.team else [*(task.best_of or [task])]
    reviewers = [task.review] * max(len(task.best_of), 1) if task.review else []
    return [agent.choice for agent in (*workers, *reviewers, task.judge) if agent and agent.engine]


def _agents(resolved: Resolved, tasks: list[TaskPlan]) -> list[ModelChoice]:
    """Without those of lists that are not known yet."""
    if isinstance(resolved, ResolvedTeam):
        return [member.choice for member in resolved.plan.members]
    copies = {task.id: len(task.for_each) if isinstance(task.for_each, tuple) else not task.for_each for task in tasks}
    return [agent for task in tasks for agent in _agents_of(task) * copies[task.id]]


def is_large(resolved: Resolved, ids: Collection[str] | None) -> bool:
    tasks = _tasks(resolved, ids)
    return any(task.for_each is not None for task in tasks) or len(_agents(resolved, tasks)) > _MANY_AGENTS


def preview(resolved: Resolved, ids: Collection[str] | None, history: list[ModelStats]) -> str:
    tasks, prices = _tasks(resolved, ids), {each.runs_on: each.usual_cost for each in history}
    lines = [_in_all(_agents(resolved, tasks), prices)]
    lines += [
        f"For each item of {t.id}: {_in_all(_agents_of(t), prices)}" for t in tasks if isinstance(t.for_each, str)
    ]
    inputs = {} if isinstance(resolved, ResolvedTeam) else resolved.inputs
    lines += [f"Input {name}: {' '.join(text.split())}" for name, text in inputs.items()]
    lines += ["", *(line for task in tasks[:_MOST_SHOWN] for line in _about(task))]
    lines += [f"…and {len(tasks) - _MOST_SHOWN:,} more tasks"] if tasks[_MOST_SHOWN:] else []
    if isinstance(resolved, ResolvedTeam):
        lines += [_brief(resolved.plan.objective), *(f"○ {one.id}  {one.runs_on}" for one in resolved.plan.members)]
    return "\n".join(lines)


def _in_all(agents: list[ModelChoice], prices: dict[str, float | None]) -> str:
    counts = Counter(agent.runs_on for agent in agents)
    words = f"{len(agents):,} agent{'' if len(agents) == 1 else 's'}"
    if not agents:
        return words
    models = listed([f"{count:,} on {name}" for name, count in counts.items()] if len(counts) > 1 else [*counts], 5)
    costs = [(prices.get(name) or 0) * count for name, count in counts.items()]
    estimate = f", about ${sum(costs):.2f} going by this project's earlier tasks" if all(costs) else ""
    return f"{words} ({models}){estimate}"


def _brief(text: str) -> str:
    return cut(" ".join(text[:400].split()), 140, "…")


def _about(task: TaskPlan) -> list[str]:
    each = task.for_each if isinstance(task.for_each, str) else task.for_each and f"{len(task.for_each):,} items"
    facts = [
        task.work if not task.prompt else ", ".join({one.runs_on: 0 for one in task.best_of or [task]}),
        each and f"for each of {each}",
        task.best_of and f"best of {len(task.best_of)}",
        task.access == "write" and f"writes {listed(task.paths, 3)}",
        task.verify and f"verify `{_brief(task.verify)}`",
        task.review and "reviewed",
        task.when and f"when {task.when}",
    ]
    needs = f" ← {listed([*task.depends_on, *task.after], 6)}" if task.depends_on or task.after else ""
    work = task.prompt or task.run or task.gate or (task.team.objective if task.team else "")
    return [f"○ {task.id}{needs}  {' · '.join(str(fact) for fact in facts if fact)}", f"    {_brief(work)}"]
