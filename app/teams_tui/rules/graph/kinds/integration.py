"""A run's last word on its files: the completed tasks' changes, merged, with conflicts resolved and checks passed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teams_tui.rules.graph import prompts
from teams_tui.rules.graph.bisecting import Bisection
from teams_tui.rules.graph.checks import checks_of
from teams_tui.rules.graph.kinds.agent import AgentTask
from teams_tui.rules.graph.kinds.base import SendBack, Step, TrialStep
from teams_tui.rules.graph.state import Check, Edge, Task, built_on
from teams_tui.rules.state import Ending, State
from teams_tui.schema.plan import INTEGRATION, TaskPlan
from teams_tui.schema.truncation import listed

if TYPE_CHECKING:
    from teams_tui.schema.events.graph import AttemptMode, CommandRan

_INTEGRATE = """\
Your files hold the work of the tasks below, put together. Make it work as a whole: keep what each task meant to do, \
change as little as you can, and weaken no test. Say what you changed and why."""


class IntegrationTask(AgentTask):
    name = "integration"
    field = None
    is_derived = True

    def matches(self, plan: TaskPlan) -> bool:
        return plan.id == INTEGRATION

    def uses_agent(self, plan: TaskPlan) -> bool:
        """A run of commands alone may have no model."""
        return plan.engine is not None

    def label(self, plan: TaskPlan) -> str:
        return self.name

    def edges(self, task: Task) -> list[Edge]:
        return [Edge(other, task, met_when="ended") for other in task.job.tasks.values()]

    def checks(self, task: Task) -> list[Check]:
        return checks_of(task.job)

    def mode(self, task: Task) -> AttemptMode:
        return "recheck" if task.next_mode == "fresh" else task.next_mode

    def is_skipped(self, task: Task) -> bool:
        run, authors = task.job, _authors(task)
        if self.mode(task) != "recheck" or task.notes or task.has_changes:
            return False
        if not run.worktree or not authors:
            return not (run.resolved.plan.verify and task.file_sources)
        last = authors[-1]
        assert last.changes
        holds_all = built_on(last).issuperset(authors[:-1])
        return holds_all and all((check, last.changes.tree) in run.proven for check in self.checks(task))

    def next_step(self, task: Task) -> Step | None:
        is_stopped = task.ending and task.ending.error is not None
        if not is_stopped and (bisection := _bisection(task)) and (tasks := bisection.next_trial) is not None:
            return TrialStep(bisection.check, tasks)
        return super().next_step(task)

    def finding(self, task: Task) -> str:
        bisection = _bisection(task)
        return bisection.finding if bisection and bisection.next_trial is None else ""

    def after_command(self, task: Task, ran: CommandRan) -> Ending | SendBack | None:
        bisection = _bisection(task)
        return None if bisection and bisection.next_trial is not None else super().after_command(task, ran)

    def may_mend(self, task: Task) -> bool:
        """The run's own check may well need the work of a task that did not complete."""
        lacks_work = task.job.resolved.plan.verify and any(
            one.outcome in ("failed", "cancelled") for one in task.sources
        )
        return super().may_mend(task) and not (lacks_work and task.attempts[-1].mode == "recheck")

    def result_without_agent(self, task: Task) -> str:
        done = "Kept your edits." if task.attempts[-1].mode == "by_hand" else ""
        if not done and task.job.worktree and (authors := _authors(task)):
            done = f"Merged {listed([author.id for author in authors], 10)}."
        checks = prompts.named_checks(self.checks(task))
        return f"{done} Passed: {checks}.".strip() if checks else done

    def assignment(self, task: Task, state: State) -> str:
        notes = prompts.circumstances(task, self.checks(task))
        return prompts.assignment(task, _INTEGRATE, notes, background=prompts.intentions(_most_telling(task)))


def _authors(task: Task) -> list[Task]:
    """Each after those that it builds on."""
    return sorted((source for source in task.file_sources if source.has_changes), key=lambda source: source.rank)


def _most_telling(task: Task) -> list[Task]:
    """Those that touched a conflicting file come first, so that they are never what gets cut."""
    conflicts = set(task.changes.conflicts if task.changes else ())

    def is_clear(author: Task) -> bool:
        return not author.changes or conflicts.isdisjoint(change.path for change in author.changes.files)

    return sorted(_authors(task) or task.file_sources, key=is_clear)


def _bisection(task: Task) -> Bisection | None:
    """Of the attempt's first failure. A later one is its agent's own."""
    attempt = task.attempts[-1]
    if not attempt.failure or attempt.mode != "recheck" or not task.job.worktree:
        return None
    failed = next(ran for ran in attempt.commands if ran.purpose == "verify" and ran.exit_code != 0)
    if failed is not attempt.failure or len(authors := _authors(task)) < 2:
        return None
    results = [ran.exit_code for ran in attempt.commands if ran.purpose == "bisect"]
    return Bisection(
        task.job,
        Check(failed.command, failed.of),
        authors,
        results,
        is_reworked=attempt.has_assignment or task.has_changes,
    )
