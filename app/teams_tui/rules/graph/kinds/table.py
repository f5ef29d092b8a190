"""Every kind of task."""

from teams_tui.rules.graph.kinds.agent import AgentTask
from teams_tui.rules.graph.kinds.base import Step, TaskKind
from teams_tui.rules.graph.kinds.command import CommandTask
from teams_tui.rules.graph.kinds.integration import IntegrationTask
from teams_tui.rules.graph.kinds.summary import SummaryTask
from teams_tui.rules.graph.state import Task
from teams_tui.schema.plan import TaskPlan

_KINDS = (AgentTask(), CommandTask(), IntegrationTask(), SummaryTask())
TASK_KINDS: dict[str, TaskKind] = {kind.name: kind for kind in _KINDS}


def kind_for(plan: TaskPlan) -> TaskKind:
    """A plan that asks for none is not valid, and is checked further as an agent's."""
    return next((kind for kind in TASK_KINDS.values() if kind.matches(plan)), TASK_KINDS[AgentTask.name])


def kind_of(task: Task) -> TaskKind:
    return TASK_KINDS[task.kind]


def next_step(task: Task) -> Step | None:
    return kind_of(task).next_step(task) if task.working else None
