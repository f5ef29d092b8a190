"""The one queue of requests that only the user can answer."""

from textual.app import ComposeResult

from teams_tui.schema.commands.user import Answer
from teams_tui.schema.events.session import ApprovalAsked, Grant
from teams_tui.schema.printable import spell_out
from teams_tui.ui import keys
from teams_tui.ui.draw.blocks import Block, document, heading
from teams_tui.ui.draw.text import LONGEST_LINE, Line, Span, one_line
from teams_tui.ui.panes.bars import Footer, Header
from teams_tui.ui.screens.page import Overlay, TextPage
from teams_tui.ui.view.names import named
from teams_tui.ui.widgets.rows import Rows

_WISHES = {
    "command": "wants to run, outside the sandbox",
    "read": "wants to read, outside the project",
    "tool": "wants to use a tool",
    "trust": "needs your trust",
}


class Queue(Rows[int]):
    def caption(self) -> Line:
        return [self.titled("Approvals"), Span(f" · {len(self.items)} waiting", "muted")]

    def pick(self, item: int) -> None:
        super().pick(item)
        self.console.paint()

    def row(self, item: int, width: int) -> Line:
        if not (asked := self.console.state.approvals.get(item)):
            return []
        return [Span("◆ ", "warning"), named(asked.agent, self.console.state), Span(f"  {one_line(asked.subject)}")]


def _request(asked: ApprovalAsked) -> list[Block]:
    # Nothing of what is being approved may be cut or hidden.
    lines = spell_out(asked.subject).split("\n")
    whole = "\n".join(line[at : at + LONGEST_LINE] for line in lines for at in range(0, len(line) + 1, LONGEST_LINE))
    why = [heading("Its reason"), *document(asked.reason, style="")] if asked.reason else []
    return [heading(f"{one_line(asked.agent)} {_WISHES[asked.kind]}"), *document(whole, style="bold warning"), *why]


class Approvals(Overlay):
    BINDINGS = keys.bindings(keys.APPROVALS)

    def __init__(self) -> None:
        super().__init__()
        self._queue, self._page = Queue(), TextPage("Request")
        self._shown: int | None = None
        self._answered: int | None = None

    def compose(self) -> ComposeResult:
        yield Header()
        yield self._queue
        yield self._page
        yield Footer(lambda: [*(key.id for key in keys.APPROVALS), "close"])

    def gather(self) -> None:
        waiting, queue = self.console.state.approvals, self._queue
        if not waiting:
            self.leave()
        queue.items = list(waiting)
        queue.styles.height = min(len(waiting), 6) + 2
        # If a request is withdrawn, the next one does not slip under a key that was meant for it.
        if waiting and queue.current not in waiting and queue.current == self._answered:
            queue.pick(queue.items[0])
        elif (current := queue.current if queue.current in waiting else None) != self._shown:
            self._shown = current
            self._page.show(_request(waiting[current]) if current else document("That request was withdrawn."))

    def action_answer(self, grant: Grant) -> None:
        if self._shown and (asked := self.console.state.approvals.get(self._shown)):
            self.console.start(self._answer(self._shown, asked, grant))

    async def _answer(self, id: int, asked: ApprovalAsked, grant: Grant) -> None:
        prefix = reason = None
        if grant == "deny":
            if (reason := await self.console.ask_text("Deny", "A reason for the agent, if you like")) is None:
                return
        elif grant != "once" and asked.kind == "command" and asked.subject.isprintable():
            span = "for good" if grant == "always" else "in this session"
            title = f"Allow {span} every command that starts with"
            if (prefix := await self.console.ask_text(title, "", asked.subject)) is None:
                return
        self._answered = id
        await self.console.send(Answer(approval=id, grant=grant, prefix=prefix, reason=reason or ""))
