"""A shell command in place of an agent. Its output is its result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teams_tui.rules.graph.kinds.base import CommandStep, Step, TaskKind
from teams_tui.rules.graph.prompts import command_failure
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Ending

if TYPE_CHECKING:
    from teams_tui.schema.events.graph import CommandRan


class CommandTask(TaskKind):
    name = "command"
    field = "run"

    def next_step(self, task: Task) -> Step | None:
        return None if task.ending else CommandStep("run", task.plan.run or "")

    def after_command(self, task: Task, ran: CommandRan) -> Ending:
        if ran.exit_code != 0:
            output = (ran.stdout or "") + ran.output
            return Ending(output, command_failure("the command", ran.exit_code, output))
        return Ending(ran.output if ran.stdout is None else ran.stdout)
