"""The account of a whole run, written once all of its tasks have ended."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teams_tui.rules.graph import prompts
from teams_tui.rules.graph.kinds.agent import AgentTask
from teams_tui.rules.graph.state import Edge, Task
from teams_tui.rules.state import State
from teams_tui.schema.plan import SUMMARY, TaskPlan
from teams_tui.schema.truncation import listed

if TYPE_CHECKING:
    from teams_tui.schema.events.graph import AttemptMode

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
        others = [*task.job.tasks.values(), *filter(None, [task.job.integration])]
        return [Edge(other, task, met_when="ended", carries_files=False) for other in others]

    def mode(self, task: Task) -> AttemptMode:
        """Follow-ups that went well do not pay for a new summary."""
        if task.next_mode != "recheck":
            return task.next_mode
        written = task.in_conversation[0].seq
        for source in task.sources:
            before = [attempt.outcome for attempt in source.attempts if attempt.seq < written]
            since = source.attempts[len(before) :]
            was_well = before[-1:] == ["completed"] or (source.is_derived and not before)
            if since and not (was_well and source.outcome in ("completed", "skipped")):
                return "fresh"
        return "recheck"

    def result_without_agent(self, task: Task) -> str:
        first = task.in_conversation[0]
        asked = ("follow_up", "by_hand")
        since = [s.label for s in task.sources if any(a.seq > first.seq and a.mode in asked for a in s.attempts)]
        caveat = f"\n\n[Written before further work on {listed(since, 10)}.]" if since else ""
        return f"{first.result}{caveat}"

    def is_wanted(self, task: Task) -> bool:
        return any(source.outcome == "completed" for source in task.sources)

    def assignment(self, task: Task, state: State) -> str:
        return prompts.assignment(task, _SUMMARIZE)
