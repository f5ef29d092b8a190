"""The one queue of all that only the user can answer."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from teams_tui.rules.graph.state import Task
from teams_tui.rules.pauses import until_words
from teams_tui.rules.state import State
from teams_tui.schema.commands.base import UserCommand
from teams_tui.schema.commands.user import Answer, Retry, Say, SetBudget
from teams_tui.schema.events.session import Grant
from teams_tui.schema.limits import MAX_OPTIONS
from teams_tui.schema.printable import spell_out
from teams_tui.ui import keys
from teams_tui.ui.choosing import choose_other
from teams_tui.ui.draw.blocks import Block, document, heading, remark
from teams_tui.ui.draw.figures import moment
from teams_tui.ui.draw.text import LONGEST_LINE, Line, Span, one_line
from teams_tui.ui.panes.bars import Footer, Header
from teams_tui.ui.screens.editor import PlanEditor
from teams_tui.ui.screens.page import Overlay, TextPage
from teams_tui.ui.view.names import named
from teams_tui.ui.view.needs import BLOCKED, BUDGET, QUOTA, TRY_AGAIN, Need, needs
from teams_tui.ui.widgets.rows import Rows

_WISHES = {
    "command": "wants to run, outside the sandbox",
    "read": "wants to read, outside the project",
    "tool": "wants to use a tool",
    "trust": "needs your trust",
    "plan": "wants to start this",
    "question": "asks",
    BLOCKED: "asks",
    BUDGET: "is paused",
    QUOTA: "is paused",
}


class Queue(Rows[Need]):
    def caption(self) -> Line:
        return [self.titled("Needs you"), Span(f" · {len(self.items)} waiting", "muted")]

    def pick(self, item: Need) -> None:
        super().pick(item)
        self.console.paint()

    def row(self, item: Need, width: int) -> Line:
        return [Span("◆ ", "warning"), named(item.agent, self.console.state), Span(f"  {one_line(item.subject)}")]


def _request(need: Need, state: State, now: float) -> list[Block]:
    agent = state.agents[need.agent]
    title = heading(one_line(f"{agent.label}{f' of {agent.job.id}' if agent.job else ''} {_WISHES[need.kind]}"))
    if need.kind == QUOTA and agent.wait:
        title = heading(
            one_line(f"All work on {agent.profile.choice.runs_on} is paused{until_words(agent.wait.until, now)}")
        )
        need = need._replace(
            reason=f"If you wait, it goes on by itself at {moment(agent.wait.until)}." if agent.wait.until else ""
        )
    if need.kind == "plan":
        return [
            title,
            *map(_plan_line, need.subject.split("\n")),
            heading("In full"),
            *document(need.reason, style="muted"),
        ]
    if need.takes_text or need.options:
        details = [remark([], []), *document(need.reason)] if need.reason else []
        choices = [_choice(number, option) for number, option in enumerate(need.options, 1)]
        return [title, *document(need.subject), remark([], []), *choices, *details]
    # Nothing of what is being approved may be cut or hidden.
    lines = spell_out(need.subject).split("\n")
    whole = "\n".join(line[at : at + LONGEST_LINE] for line in lines for at in range(0, len(line) + 1, LONGEST_LINE))
    why = [heading("Its reason"), *document(need.reason, style="")] if need.reason else []
    return [title, *document(whole, style="bold warning"), *why]


def _plan_line(text: str) -> Block:
    """A task's line has its id first, and the indented one below it says what it does."""
    if text.startswith("○ "):
        head, _, facts = spell_out(text[2:]).partition("  ")
        return remark([Span("○ ", "accent")], [Span(head, "bold"), Span(f"  {facts}")])
    if text.startswith("    "):
        return remark([Span("  ")], [Span(spell_out(text.strip()), "muted")])
    return remark([], [Span(spell_out(text))])


def _choice(number: int, option: str) -> Block:
    action = f"screen.choose({number})"
    return remark([Span(f" {number}  ", "bold accent", action)], [Span(one_line(option), "bold", action)])


class Approvals(Overlay):
    AUTO_FOCUS = "Queue"
    BINDINGS = [  # noqa: RUF012
        *keys.bindings(keys.PLAN),
        *keys.bindings(keys.APPROVALS),
        *keys.bindings(keys.QUESTIONS),
        *(Binding(str(number), f"choose({number})", priority=True) for number in range(1, MAX_OPTIONS + 1)),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._queue, self._page, self._input = Queue(), TextPage("Request"), Input(id="answer")
        self._input.cursor_blink = False
        self._shown: Need | None = None
        self._answered: Need | None = None

    def compose(self) -> ComposeResult:
        yield Header()
        yield self._queue
        yield self._page
        yield self._input
        yield Footer(self._hints)

    def _hints(self) -> list[str]:
        if self._plan:
            return [*(key.id for key in keys.PLAN), "close"]
        if self._race and self.focused is not self._input:
            return ["compare", "close"]
        if self._is_approval:
            return [*(key.id for key in keys.APPROVALS), "close"]
        if self.focused is self._input:
            return ["send", "close"]
        return ["write-answer", "close"] if self._shown and self._shown.takes_text else ["close"]

    @property
    def _is_approval(self) -> bool:
        return self._shown is not None and not (self._shown.takes_text or self._shown.options or self._plan)

    @property
    def _plan(self) -> Need | None:
        return self._shown if self._shown and self._shown.kind == "plan" else None

    @property
    def _race(self) -> Task | None:
        asker = self._shown and self.console.state.agents[self._shown.agent]
        return asker if isinstance(asker, Task) and asker.kind == "race" else None

    def gather(self) -> None:
        waiting, queue = needs(self.console.state), self._queue
        if not waiting and not self._input.value:
            self.leave()
        queue.items = waiting
        queue.styles.height = min(len(waiting), 6) + 2
        # If a request is withdrawn, the next one does not slip under a key that was meant for it.
        if waiting and queue.current not in waiting and queue.current == self._answered:
            queue.pick(waiting[0])
        elif (current := queue.current if queue.current in waiting else None) != self._shown:
            self._show(current)

    def _show(self, need: Need | None) -> None:
        self._shown = need
        self._page.show(
            _request(need, self.console.state, self.console.now) if need else document("That request was withdrawn.")
        )
        if need:
            self._input.display = need.takes_text
            self._input.placeholder = need.hint
            # Further down, the user is only passing through with the arrow keys.
            writes = need.takes_text and not need.options and self._queue.index == 0
            self.set_focus(self._input if writes else self._queue)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Enter must reach the input behind the text that was typed before it."""
        if action in ("accept", "edit_plan", "refuse"):
            return self._plan is not None
        return action != "write" or self.focused is not self._input

    def action_write(self) -> None:
        if self._input.display:
            self.set_focus(self._input)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._reply(event.value)

    def action_choose(self, number: int) -> None:
        if self._shown and number <= len(self._shown.options):
            self._reply(self._shown.options[number - 1])

    def _reply(self, text: str) -> None:
        async def reply(need: Need) -> None:
            if not (command := await self._command(need, text)):
                return
            self._answered = need
            await self.console.send(command)
            self._input.clear()
            self.paint()

        if self._shown and text.strip():
            self.console.start(reply(self._shown))

    async def _command(self, need: Need, text: str) -> UserCommand | None:
        if need.kind == QUOTA:
            return Retry(target=need.agent) if text == TRY_AGAIN else await choose_other(self.console, need.agent)
        if need.id:
            return Answer(approval=need.id, grant="once", reason=text)
        return SetBudget() if need.kind == BUDGET else Say(to=need.agent, text=text)

    def action_race(self) -> None:
        from teams_tui.ui.screens.race import Race

        if self._race:
            self.app.push_screen(Race(self._race))

    def action_accept(self) -> None:
        if (need := self._plan) and need.id:
            self.console.start(self._answer(need.id, need, "once"))

    def action_refuse(self) -> None:
        if (need := self._plan) and need.id:
            self.console.start(self._answer(need.id, need, "deny"))

    def action_edit_plan(self) -> None:
        async def edit(id: int, need: Need) -> None:
            if (text := await self.console.ask(PlanEditor("The leader's plan", need.reason))) and text.strip():
                self._answered = need
                await self.console.send(Answer(approval=id, grant="once", reason=text))

        if (need := self._plan) and need.id:
            self.console.start(edit(need.id, need))

    def action_answer(self, grant: Grant) -> None:
        if self._shown and self._shown.id and self._is_approval:
            self.console.start(self._answer(self._shown.id, self._shown, grant))

    async def _answer(self, id: int, need: Need, grant: Grant) -> None:
        prefix = reason = None
        if grant == "deny":
            if (reason := await self.console.ask_text("Deny", "A reason for the agent, if you like")) is None:
                return
        elif grant != "once" and need.kind == "command" and need.subject.isprintable():
            span = "for good" if grant == "always" else "in this session"
            title = f"Allow {span} every command that starts with"
            if (prefix := await self.console.ask_text(title, "", need.subject)) is None:
                return
        self._answered = need
        await self.console.send(Answer(approval=id, grant=grant, prefix=prefix, reason=reason or ""))
