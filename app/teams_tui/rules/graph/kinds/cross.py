"""One rival's tests, run on the unchanged code and on each other rival's. No model is asked."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teams_tui.rules.graph.kinds.base import CrossStep, EndStep, Step, TaskKind
from teams_tui.rules.graph.matrix import NO_TESTS, examiner_of
from teams_tui.rules.graph.state import Task

if TYPE_CHECKING:
    from teams_tui.schema.events.graph import CommandRan


class CrossTask(TaskKind):
    name = "tests"
    needs_files = False

    def next_step(self, task: Task) -> Step | None:
        if task.ending:
            return None
        examiner, trials = examiner_of(task), task.attempts[-1].commands
        if trials and trials[0].output == NO_TESTS:
            return EndStep(NO_TESTS)
        codes = [None, *(rival for rival in task.subjects if rival is not examiner)]
        if len(trials) < len(codes):
            return CrossStep(examiner, codes[len(trials)])
        passes = sum(ran.exit_code == 0 for ran in trials[1:])
        return EndStep(f"They pass on {passes} of {len(trials) - 1} others.")

    def after_command(self, task: Task, ran: CommandRan) -> None:
        return None
