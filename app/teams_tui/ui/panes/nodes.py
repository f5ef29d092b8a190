"""Every run's tasks, in the shape of its graph."""

from rich.cells import cell_len

from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import Group, Target
from teams_tui.schema.limits import listed
from teams_tui.schema.plan import BUILT_IN
from teams_tui.ui.draw.figures import changed, cost, stopwatch
from teams_tui.ui.draw.text import Line, Span, brief, cells, fit
from teams_tui.ui.view.names import who
from teams_tui.ui.view.shape import tree
from teams_tui.ui.view.status import agent_status, proof

from .targets import Targets

_WIDE = 90


def _name(task: Task) -> Line:
    branch = tree(task.group)[task]
    also = [Span(f" +{brief(listed([need.id for need in branch.also], 2))}", "muted")] if branch.also else []
    return [Span(branch.guide, "muted"), who(task.id), *also]


def _role(task: Task) -> str:
    role, engine = task.profile.role, task.profile.engine
    return brief("command" if not role else role.name if engine == BUILT_IN else engine)


class Nodes(Targets):
    def __init__(self) -> None:
        super().__init__(id="nodes")
        self._groups_seen = self._names = self._roles = 0

    def gather(self) -> None:
        """The newest run comes first. A run's tasks never change, so only a new one means work."""
        groups = self.host.state.groups
        if len(groups) != self._groups_seen:
            self._groups_seen = len(groups)
            runs = [run for run in reversed(groups.values()) if isinstance(run, Run)]
            known = set(self.items)
            for task in (task for run in runs if run not in known for task in tree(run)):
                self._names = max(self._names, cells(_name(task)))
                self._roles = max(self._roles, cell_len(_role(task)))
            items: list[Target] = []
            for run in runs:
                items += [run, *tree(run)]
            self.items = items

    def caption(self) -> Line:
        return [self.titled("Nodes")]

    def row(self, item: Target, width: int) -> Line:
        if isinstance(item, Group):
            return self.group_row(item, width)
        assert isinstance(item, Task)
        state, now = self.host.state, self.host.now
        status = agent_status(item, state, self.host.feed.doings, now)
        left = [Span(" "), status.mark, Span(" "), *fit(_name(item), min(self._names, width // 3)), Span("  ")]
        if width >= _WIDE:
            left += [*fit([Span(_role(item), "muted")], min(self._roles, 14)), Span("  ")]
        work = state.work.get(item.address)
        notes = [
            [Span("worktree kept", "error")] if work and work.error else [],
            [Span(f"try {len(item.attempts)}", "muted")] if len(item.attempts) > 1 else [],
            [Span("outside its paths", "warning")] if work and any(one.outside for one in work.changes) else [],
            changed(work.changes) if work else [],
            proof(item),
        ]
        right = [span for note in notes if note for span in (Span("  "), *note)]
        if item.attempts:
            right.append(Span(f"{stopwatch(item.clock.read(now)):>7}", "muted"))
            right += [Span(f"{cost(item.usage):>{9 if state.usage.unpriced_tokens else 7}}", "muted")]
        return [*left, *fit(status.reason, max(width - cells(left + right), 0)), *right]
