"""What a project's own sessions say of each model and engine. Everything here blocks."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress

from teams_tui.config.context import Context
from teams_tui.journal.journal import Journal
from teams_tui.journal.session_store import SessionStore
from teams_tui.rules.changes import is_committed, unapplied
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import State
from teams_tui.schema.errors import JournalError
from teams_tui.schema.stats import ModelStats
from teams_tui.schema.usage import Usage
from teams_tui.session import replay

_COUNTS = ("tasks", "checked", "verified_first_time", "races", "won", "proposed", "applied")


def stats(context: Context, newest: int | None = None) -> list[ModelStats]:
    """The busiest first. An agent that was moved counts for what it ran on last."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    spent: defaultdict[str, Usage] = defaultdict(Usage)
    on_tasks: defaultdict[str, Usage] = defaultdict(Usage)
    for state in _states(context, newest):
        for agent in state.agents.values():
            if agent.usage.requests and not (isinstance(agent, Task) and agent.team):
                spent[agent.profile.choice.runs_on] += agent.usage
        for task, facts in _finished_tasks(state):
            counts[task.profile.choice.runs_on].update(name for name, holds in facts.items() if holds)
            on_tasks[task.profile.choice.runs_on] += task.usage
    found = [
        ModelStats(
            runs_on=name,
            cost=usage.cost,
            usual_cost=cost / counts[name]["tasks"] if (cost := on_tasks[name].cost) else None,
            tokens=usage.tokens,
            **{count: counts[name][count] for count in _COUNTS},
        )
        for name, usage in spent.items()
    ]
    return sorted(found, key=lambda each: (-each.tasks, each.runs_on))


def _states(context: Context, newest: int | None) -> Iterator[State]:
    store = SessionStore(context.home.sessions(context.project))
    for listing in store.listings()[:newest]:
        with suppress(JournalError), closing(Journal(store.folder / listing.id)) as journal:
            yield replay.load(journal)


def _finished_tasks(state: State) -> Iterator[tuple[Task, dict[str, object]]]:
    for run in (job for job in state.jobs.values() if isinstance(job, Run)):
        waiting = set() if is_committed(run, state) else unapplied(run, state)
        for task in run.workers:
            if task.has_agent and not task.subjects and task.outcome in ("completed", "failed") and task.usage.requests:
                first = next((ran for one in task.attempts for ran in one.commands if ran.purpose == "verify"), None)
                is_proposed = run.worktree and task.has_changes and task.is_kept
                has_raced = task.part == "rival" and task.parent and task.parent.winner
                facts = (True, task.plan.verify, first and first.exit_code == 0, has_raced, has_raced is task)
                yield task, dict(zip(_COUNTS, (*facts, is_proposed, is_proposed and task not in waiting), strict=True))
