"""What the roster and the node table share: one selection, and the row that heads a job."""

from textual import events

from teams_tui.rules.changes import is_applied, is_committed
from teams_tui.rules.state import Job, Target
from teams_tui.ui import keys
from teams_tui.ui.draw.figures import changed, cost, stopwatch
from teams_tui.ui.draw.text import Line, Span, cells, join, one_line, spread
from teams_tui.ui.view.status import job_status
from teams_tui.ui.widgets.rows import Rows

_TITLE_ROOM = 24


class Targets(Rows[Target]):
    BINDINGS = keys.bindings(keys.LOG)
    _last: Target | None = None

    @property
    def current(self) -> Target | None:
        return self.console.selected

    def pick(self, item: Target) -> None:
        self._last = item
        self.console.select(item)

    def enter(self) -> None:
        self.app.call_next(self.run_action, "screen.detail")

    async def action_unfold(self) -> None:
        await self.run_action("screen.unfold_activity")

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.take_cursor()
        self.focus()

    def take_cursor(self) -> None:
        if self.items and self.index is None:
            first = next((item for item in self.items if not isinstance(item, Job)), self.items[0])
            self.pick(self._last if self._last and self._last in self.items else first)

    def job_row(self, job: Job, width: int) -> Line:
        state, now = self.console.state, self.console.now
        status, changes = job_status(job, state, now), state.changes.get(job.id)
        parts = [status.reason]
        if changes and changes.files:
            parts.append(changed(changes.files) + ([Span(" applied", "success")] if is_applied(job, state) else []))
        if (branch := job.branch) and is_committed(job, state):
            is_pushed = branch.pushed and branch.pushed.tip == branch.committed.tip
            parts.append([Span("pushed" if is_pushed else "committed", "success")])
        parts += [[Span(text, "muted")] for text in (stopwatch(job.clock.read(now)), cost(job.usage)) if text]
        while len(parts) > 1 and cells(join(parts, "  ")) > width - _TITLE_ROOM:
            parts.pop()
        left = [status.mark, Span(f" {job.id}", "bold"), Span(f"  {one_line(job.title)}")]
        return spread(left, join(parts, "  "), width)
