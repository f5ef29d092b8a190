"""A team in place of an agent. It works on the task's files, and its report is the result."""

from teams_tui.rules.graph import prompts
from teams_tui.rules.graph.kinds.agent import AgentTask
from teams_tui.rules.graph.kinds.base import Step, TeamStep
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import State


class TeamTask(AgentTask):
    name = "team"
    field = "team"
    has_agent = False

    def work(self, task: Task) -> Step:
        return TeamStep()

    def assignment(self, task: Task, state: State) -> str:
        assert task.plan.team
        limits = "" if task.plan.paths == (".",) else f"Work only within: {', '.join(task.plan.paths)}."
        notes = f"{limits}{prompts.circumstances(task, self.checks(task))}".strip()
        return "\n\n".join(filter(None, [task.plan.team.initial_message, notes, prompts.handoff(task)]))
