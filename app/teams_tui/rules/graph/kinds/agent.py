"""An agent with a prompt, whose work a `verify` command may check."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from teams_tui.rules.graph import prompts, reviews
from teams_tui.rules.graph.checks import check_of
from teams_tui.rules.graph.kinds.base import AgentStep, CommandStep, EditStep, EndStep, SendBack, Step, TaskKind
from teams_tui.rules.graph.moves import Move
from teams_tui.rules.graph.state import Check, Task
from teams_tui.rules.state import Ending, State

if TYPE_CHECKING:
    from teams_tui.schema.events.graph import CommandRan


class AgentTask(TaskKind):
    name = "agent"
    field: ClassVar[str | None] = "prompt"
    has_agent = True

    def checks(self, task: Task) -> list[Check]:
        return [check_of(task.plan.verify, task)] if task.plan.verify else []

    def work(self, task: Task) -> Step:
        return AgentStep()

    def next_move(self, task: Task, state: State) -> Move:
        return reviews.next_move(task, state)

    def next_step(self, task: Task) -> Step | None:
        attempt = task.attempts[-1]
        if task.ending and task.ending.error is not None:
            return None
        if attempt.mode == "by_hand" and not attempt.is_edited:
            return EditStep()
        if not task.ending and _needs_its_agent(task):
            return self.work(task)
        if check := next((check for check in self.checks(task) if not _has_passed(task, check)), None):
            return CommandStep("verify", *check)
        return None if task.ending else EndStep(self.result_without_agent(task))

    def result_without_agent(self, task: Task) -> str:
        earlier = (attempt.result for attempt in reversed(task.attempts) if attempt.outcome == "completed")
        return next(earlier, None) or "The user edited its files."

    def assignment(self, task: Task, state: State) -> str:
        return prompts.assignment(task, task.plan.prompt or "", prompts.circumstances(task, self.checks(task)))

    def after_command(self, task: Task, ran: CommandRan) -> Ending | SendBack | None:
        attempt = task.attempts[-1]
        if not (failure := attempt.failure):
            return SendBack() if task.notes else None
        failures = sum(each.purpose == "verify" and each.exit_code != 0 for each in attempt.commands)
        if failures <= task.plan.verify_retries and self.may_mend(task):
            return SendBack(prompts.verify_failed(failure, attempt.finding))
        error = prompts.command_failure(f"verify (`{failure.command}`)", failure.exit_code, failure.output)
        return Ending(task.ending.text if task.ending else "", f"{attempt.finding}\n{error}".strip())

    def may_mend(self, task: Task) -> bool:
        """Nobody is paid to change what the user has just written."""
        return task.listens and task.attempts[-1].mode != "by_hand"

    def objection(self, result: str) -> str | None:
        return None if result.strip() else "the agent ended with an empty result"


def _needs_its_agent(task: Task) -> bool:
    attempt = task.attempts[-1]
    if attempt.mode in ("fresh", "follow_up", "revision") or attempt.has_assignment or task.notes:
        return True
    return attempt.mode == "recheck" and bool(task.changes and task.changes.conflicts)


def _has_passed(task: Task, check: Check) -> bool:
    """A check runs once more if a later one, such as a formatter, has changed the files."""
    attempt = task.attempts[-1]
    present = attempt.passed_tree if attempt.passed else ""
    if trees := attempt.passed.get(check):
        return trees[-1] == present or len(trees) > 1
    is_untouched = attempt.mode == "recheck" and not attempt.has_assignment
    return is_untouched and task.changes is not None and (check, present or task.changes.start_tree) in task.job.proven
