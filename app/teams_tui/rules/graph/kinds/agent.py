"""An agent with a prompt, whose work a `verify` command may check."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from teams_tui.rules.graph import prompts
from teams_tui.rules.graph.kinds.base import AgentStep, CommandStep, SendBack, Step, TaskKind
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Ending, State

if TYPE_CHECKING:
    from teams_tui.schema.events.graph import CommandRan


class AgentTask(TaskKind):
    name = "agent"
    field: ClassVar[str | None] = "prompt"
    field_in_words = "a `prompt` for an agent"
    has_agent = True

    def next_step(self, task: Task) -> Step | None:
        if not task.ending:
            return AgentStep()
        if task.plan.verify and task.ending.error is None and not task.attempts[-1].verified:
            return CommandStep("verify", task.plan.verify)
        return None

    def assignment(self, task: Task, state: State) -> str:
        return prompts.assignment(task, task.plan.prompt or "", prompts.circumstances(task, state))

    def after_command(self, task: Task, ran: CommandRan) -> Ending | SendBack | None:
        if ran.exit_code == 0:
            return SendBack() if task.notes else None
        failures = sum(earlier.exit_code != 0 for earlier in task.attempts[-1].commands)
        if failures <= task.plan.verify_retries:
            return SendBack(prompts.verify_failed(task, ran.exit_code, ran.output))
        error = prompts.command_failure(f"verify (`{task.plan.verify}`)", ran.exit_code, ran.output)
        return Ending(task.ending.text if task.ending else "", error)

    def objection(self, result: str) -> str | None:
        return None if result.strip() else "the agent ended with an empty result"
