"""Every kind of task."""

from teams_tui.rules.graph.kinds.agent import AgentTask
from teams_tui.rules.graph.kinds.base import Step, TaskKind
from teams_tui.rules.graph.kinds.command import CommandTask
from teams_tui.rules.graph.kinds.cross import CrossTask
from teams_tui.rules.graph.kinds.each import EachTask
from teams_tui.rules.graph.kinds.examiners import JudgeTask, ReviewTask
from teams_tui.rules.graph.kinds.gate import GateTask
from teams_tui.rules.graph.kinds.integration import IntegrationTask
from teams_tui.rules.graph.kinds.race import RaceTask
from teams_tui.rules.graph.kinds.summary import SummaryTask
from teams_tui.rules.graph.kinds.team import TeamTask
from teams_tui.rules.graph.state import Task
from teams_tui.schema.plan import TaskPlan

# The first that matches a plan is its kind. So a task with `forEach` has items that may each be a race.
_KINDS = (
    *(EachTask(), RaceTask(), AgentTask(), CommandTask(), GateTask(), TeamTask()),
    *(ReviewTask(), CrossTask(), JudgeTask(), IntegrationTask(), SummaryTask()),
)
TASK_KINDS: dict[str, TaskKind] = {kind.name: kind for kind in _KINDS}


def kind_for(plan: TaskPlan) -> TaskKind:
    """A plan that asks for none is not valid, and is checked further as an agent's."""
    return next((kind for kind in _KINDS if kind.matches(plan)), TASK_KINDS[AgentTask.name])


def kind_of_part(part: str, plan: TaskPlan) -> TaskKind:
    return TASK_KINDS.get(part) or kind_for(plan)


def kind_of(task: Task) -> TaskKind:
    return TASK_KINDS[task.kind]


def next_step(task: Task) -> Step | None:
    return kind_of(task).next_step(task) if task.working else None
