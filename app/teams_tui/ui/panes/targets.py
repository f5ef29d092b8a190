"""What the roster and the node table share: one selection, and the row that heads a group."""

from teams_tui.rules.state import Group, Target
from teams_tui.rules.work import is_applied
from teams_tui.ui.draw.figures import changed, cost, stopwatch
from teams_tui.ui.draw.text import Line, Span, brief, cells, join, spread
from teams_tui.ui.view.status import group_status
from teams_tui.ui.widgets.rows import Rows

_TITLE_ROOM = 24


class Targets(Rows[Target]):
    _last: Target | None = None

    @property
    def current(self) -> Target | None:
        return self.host.selected

    def pick(self, item: Target) -> None:
        self._last = item
        self.host.select(item)

    def enter(self) -> None:
        self.app.call_next(self.run_action, "screen.detail")

    def take_cursor(self) -> None:
        if self.items and self.index is None:
            first = next((item for item in self.items if not isinstance(item, Group)), self.items[0])
            self.pick(self._last if self._last and self._last in self.items else first)

    def group_row(self, group: Group, width: int) -> Line:
        state, now = self.host.state, self.host.now
        status, work = group_status(group, state, now), state.work.get(group.id)
        parts = [status.reason]
        if work and work.changes:
            parts.append(changed(work.changes) + ([Span(" applied", "success")] if is_applied(group, state) else []))
        parts += [[Span(text, "muted")] for text in (stopwatch(group.clock.read(now)), cost(group.usage)) if text]
        while len(parts) > 1 and cells(join(parts, "  ")) > width - _TITLE_ROOM:
            parts.pop()
        left = [status.mark, Span(f" {group.id}", "bold"), Span(f"  {brief(group.title)}")]
        return spread(left, join(parts, "  "), width)
