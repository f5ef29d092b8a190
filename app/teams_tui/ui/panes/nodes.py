"""Every run's tasks, in the shape of its graph."""

from rich.cells import cell_len

from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import Job, Target
from teams_tui.schema.truncation import listed
from teams_tui.ui.draw.figures import changed, cost, count, stopwatch
from teams_tui.ui.draw.text import Line, Span, cells, fit, one_line
from teams_tui.ui.panes.targets import Targets
from teams_tui.ui.view.names import short_model, who
from teams_tui.ui.view.parts import elapsed, lineage, part_name, rounds, visible_parts
from teams_tui.ui.view.shape import tree
from teams_tui.ui.view.status import agent_status, fullness, proof

_WIDE = 90


def _name(task: Task, *, is_unfolded: bool = False) -> Line:
    *parts, whole = lineage(task)
    branch = tree(task.job)[whole]
    fold = [Span(" ▾" if is_unfolded else " ▸", "muted", "screen.fold")] if task.parts else []
    if parts:
        guide = branch.guide.replace("├", "│").replace("└", " ") + "  " * (len(parts) - 1)
        return [Span(f"{guide}· ", "muted"), who(task.id, part_name(task)), *fold]
    also = [Span(f" +{one_line(listed([need.id for need in branch.also], 2))}", "muted")] if branch.also else []
    return [Span(branch.guide, "muted"), who(task.id, task.label), *fold, *also]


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
        self._names = self._roles = self._models = 0
        self._seen: object = None
        self._measured: dict[Task, tuple[bool, object]] = {}

    def gather(self) -> None:
        """The newest run comes first. Which parts show can change with any event; other rows only come and stay."""
        console, state = self.console, self.console.state
        runs = [run for run in reversed(state.jobs.values()) if isinstance(run, Run)]
        folds = any(run.parts for run in runs) and (state.seq, console.selected, len(console.unfolded))
        if (
            seen := ([(len(tree(run)), run.amendments) for run in runs], state.choice, len(state.moves), folds)
        ) == self._seen:
            return
        self._seen = seen
        items: list[Target] = []
        for run in runs:
            items.append(run)
            for task in tree(run):
                items += [task, *visible_parts(task, console.unfolded, console.selected)] if task.parts else [task]
        self.items = items
        for item in items:
            if isinstance(item, Task):
                self._measure(item)

    def _measure(self, task: Task) -> None:
        if self._measured.get(task) != (looks := (bool(task.parts), task.profile)):
            self._measured[task] = looks
            self._names = max(self._names, cells(_name(task)))
            self._roles = max(self._roles, cell_len(_role(task)))
            self._models = max(self._models, cell_len(_model(task)))

    def caption(self) -> Line:
        return [self.titled("Nodes")]

    def row(self, item: Target, width: int) -> Line:
        if isinstance(item, Job):
            return self.job_row(item, width)
        assert isinstance(item, Task)
        state, now = self.console.state, self.console.now
        status = agent_status(item, state, self.console.view.activities, now)
        name = _name(item, is_unfolded=item in self.console.unfolded)
        left = [Span(" "), status.mark, Span(" "), *fit(name, min(self._names, width // 3)), Span("  ")]
        if width >= _WIDE:
            left += [*fit([Span(_role(item), "muted")], min(self._roles, 14)), Span("  ")]
        left += [*fit([Span(_model(item), "muted")], min(self._models, width // 5)), Span("  ")]
        changes = (item.winner or item).changes
        notes = [
            [Span("worktree kept", "error")] if changes and changes.error else [],
            _history(item) if item.takes_turns else [],
            rounds(item),
            [Span("outside its paths", "warning")] if changes and any(one.outside for one in changes.files) else [],
            changed(changes.files) if changes else [],
            proof(item),
            fullness(item),
        ]
        right = [span for note in notes if note for span in (Span("  "), *note)]
        if item.attempts and item.kind != "gate":
            right.append(Span(f"{stopwatch(elapsed(item, now if state.live else state.at)):>7}", "muted"))
            right += [Span(f"{cost(item.total_usage):>{9 if state.usage.unpriced_tokens else 7}}", "muted")]
        return [*left, *fit(status.reason, max(width - cells(left + right), 0)), *right]
