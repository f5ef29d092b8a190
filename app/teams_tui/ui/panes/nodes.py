"""Every run's tasks, in the shape of its graph."""

from rich.cells import cell_len

from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import Job, Target
from teams_tui.schema.model_choice import NO_CHOICE
from teams_tui.schema.truncation import listed
from teams_tui.ui.draw.figures import changed, cost, count, stopwatch
from teams_tui.ui.draw.text import Line, Span, cells, fit, one_line
from teams_tui.ui.panes.targets import Targets
from teams_tui.ui.view.names import short_model, who
from teams_tui.ui.view.shape import tree
from teams_tui.ui.view.status import agent_status, fullness, proof

_WIDE = 90


def _name(task: Task) -> Line:
    branch = tree(task.job)[task]
    also = [Span(f" +{one_line(listed([need.id for need in branch.also], 2))}", "muted")] if branch.also else []
    return [Span(branch.guide, "muted"), who(task.id, task.label), *also]


def _role(task: Task) -> str:
    return one_line(task.profile.role.name) if task.profile.role else task.kind


def _model(task: Task) -> str:
    return short_model(task) if task.has_agent else ""


def _history(task: Task) -> Line:
    modes = [attempt.mode for attempt in task.attempts]
    if follow_ups := modes.count("follow_up"):
        return [Span(count(follow_ups, "follow-up"), "muted")]
    return [Span(f"try {modes.count('fresh')}", "muted")] if modes.count("fresh") > 1 else []


class Nodes(Targets):
    def __init__(self) -> None:
        super().__init__(id="nodes")
        self._tasks_seen = self._names = self._roles = self._models = 0
        self._choice = (NO_CHOICE, "")

    def gather(self) -> None:
        """The newest run comes first. Only a new task means work."""
        state = self.console.state
        runs = [run for run in reversed(state.jobs.values()) if isinstance(run, Run)]
        choice = (state.choice, state.payer)
        if (shown := sum(len(tree(run)) for run in runs)) != self._tasks_seen or choice != self._choice:
            self._tasks_seen, self._choice = shown, choice
            self._models = max((cell_len(_model(task)) for run in runs for task in tree(run)), default=0)
            known = set(self.items)
            for task in (task for run in runs for task in tree(run) if task not in known):
                self._names = max(self._names, cells(_name(task)))
                self._roles = max(self._roles, cell_len(_role(task)))
            items: list[Target] = []
            for run in runs:
                items += [run, *tree(run)]
            self.items = items

    def caption(self) -> Line:
        return [self.titled("Nodes")]

    def row(self, item: Target, width: int) -> Line:
        if isinstance(item, Job):
            return self.job_row(item, width)
        assert isinstance(item, Task)
        state, now = self.console.state, self.console.now
        status = agent_status(item, state, self.console.view.activities, now)
        left = [Span(" "), status.mark, Span(" "), *fit(_name(item), min(self._names, width // 3)), Span("  ")]
        if width >= _WIDE:
            left += [*fit([Span(_role(item), "muted")], min(self._roles, 14)), Span("  ")]
        left += [*fit([Span(_model(item), "muted")], min(self._models, width // 5)), Span("  ")]
        changes = state.changes.get(item.address)
        notes = [
            [Span("worktree kept", "error")] if changes and changes.error else [],
            _history(item),
            [Span("outside its paths", "warning")] if changes and any(one.outside for one in changes.files) else [],
            changed(changes.files) if changes else [],
            proof(item),
            fullness(item),
        ]
        right = [span for note in notes if note for span in (Span("  "), *note)]
        if item.attempts:
            right.append(Span(f"{stopwatch(item.clock.read(now)):>7}", "muted"))
            right += [Span(f"{cost(item.usage):>{9 if state.usage.unpriced_tokens else 7}}", "muted")]
        return [*left, *fit(status.reason, max(width - cells(left + right), 0)), *right]
