"""A question for the user, in place of an agent. The answer is its result."""

import re

from teams_tui.rules.graph.handoff import excerpts
from teams_tui.rules.graph.kinds.base import TaskKind
from teams_tui.rules.graph.moves import Decide, End, Move
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import State
from teams_tui.schema.limits import KIB
from teams_tui.schema.plan import TaskPlan


def options_of(plan: TaskPlan) -> tuple[str, ...]:
    return plan.options or ("yes", "no")


def is_no(answer: str, options: tuple[str, ...]) -> bool:
    """The word may be followed by a reason, unless all of that is another option."""
    return answer.lower() == "no" if answer in options else bool(re.match(r"no\b", answer, re.IGNORECASE))


class GateTask(TaskKind):
    name = "gate"
    field = "gate"
    takes_turns = False

    def next_move(self, task: Task, state: State) -> Move:
        options = options_of(task.plan)
        if task.answer is None:
            return Decide(task.plan.gate or "", options, excerpts(task.sources, 16 * KIB, mark="\n[cut]"))
        if is_no(task.answer, options):
            return End("cancelled", task.answer, f"the user answered: {task.answer}")
        return End("completed", task.answer)
