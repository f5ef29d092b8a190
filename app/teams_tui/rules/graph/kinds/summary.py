"""The account of a whole run, written once all of its tasks have ended."""

from teams_tui.rules.graph import prompts
from teams_tui.rules.graph.kinds.agent import AgentTask
from teams_tui.rules.graph.state import Edge, Task
from teams_tui.rules.state import State
from teams_tui.schema.plan import SUMMARY, TaskPlan

_SUMMARIZE = """\
Summarize this run for the person who started it: what was found or changed, what failed or was left undone, and \
what they should do next. Use only the results below. Be brief, and keep failures in plain sight."""


class SummaryTask(AgentTask):
    name = "summary"
    field = None
    is_derived = True
    needs_files = False

    def matches(self, plan: TaskPlan) -> bool:
        return plan.id == SUMMARY

    def label(self, plan: TaskPlan) -> str:
        return "summary"

    def edges(self, task: Task) -> list[Edge]:
        return [Edge(other, task, met_when="ended", carries_files=False) for other in task.job.tasks.values()]

    def is_wanted(self, task: Task) -> bool:
        return any(source.outcome == "completed" for source in task.sources)

    def assignment(self, task: Task, state: State) -> str:
        return prompts.assignment(task, _SUMMARIZE)
