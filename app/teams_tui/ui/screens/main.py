"""The main screen, and what its keys do."""

from textual.app import ComposeResult
from textual.containers import Horizontal

from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import LEADER, Agent, Group, Target
from teams_tui.rules.team.state import Member
from teams_tui.schema.commands.user import Cancel, Retry, SetBudget
from teams_tui.ui.draw.text import Span, brief
from teams_tui.ui.panes.bars import Footer, Header
from teams_tui.ui.panes.completion import Suggestions
from teams_tui.ui.panes.prompt import Addressee, Prompt
from teams_tui.ui.view.names import address, named
from teams_tui.ui.widgets.pane import Pane

from .base import Painted
from .layout import Panes

_TALL = 30


class Main(Painted[None]):
    AUTO_FOCUS = ""

    def __init__(self) -> None:
        super().__init__()
        self.panes = Panes()
        self._suggestions = Suggestions()
        self.prompt = Prompt(self._suggestions)
        self._groups_seen = 0
        self._last_pane: Pane = self.panes.chat

    def compose(self) -> ComposeResult:
        # Set before there are widgets to restyle.
        self._fit()
        yield Header()
        yield self.panes
        yield self._suggestions
        yield Horizontal(Addressee(self.prompt), self.prompt, id="prompt-row")
        yield Footer(self._hints)

    async def on_mount(self) -> None:
        self.set_focus(self.prompt if self.host.state.kind == "leader" else self.panes.chat)
        await self.host.take_up()

    def _fit(self) -> None:
        self.set_class(self.app.size.height >= _TALL, "tall")

    def gather(self) -> None:
        state, panes = self.host.state, self.panes
        self._fit()
        if not panes.furnished:
            return
        first = self.host.selected is None and bool(state.groups)
        if len(state.groups) > self._groups_seen:
            self._groups_seen, shown = len(state.groups), self.host.selected_group
            # New work takes the place of old only while the user is talking, and not reading.
            if first or (self.focused is self.prompt and shown and shown.id not in state.active):
                self.host.select_group(next(reversed(state.active or state.groups)))
        panes.gather()
        if self.focused is not self.prompt and not self.prompt.text:
            # In a session without a leader's conversation, the selection is the likelier reader.
            selected = self.host.selected
            self.prompt.address(address(selected) if selected and state.kind != "leader" else LEADER)
        if isinstance(self.focused, Pane):
            if first or not self.focused.display:
                self.set_focus(self._list_of_selection())
            self._last_pane = self.focused
        elif first:
            self._last_pane = self._list_of_selection()

    def _list_of_selection(self) -> Pane:
        lists = (self.panes.nodes, self.panes.roster)
        return next((pane for pane in lists if pane.display and pane.index is not None), self.panes.chat)

    def _hints(self) -> list[str]:
        state, target = self.host.state, self.host.selected
        if self.focused is self.prompt:
            busy = ["stop-leader"] * (LEADER in state.working) + ["send-now"] * (self.prompt.to in state.working)
            return ["send", *busy, "newline", "leave-prompt", "palette"]
        ended = isinstance(target, Task | Run) and target.outcome is not None
        group = self.host.selected_group
        under_way = group and group.id in state.active and not ended
        useful = {
            "approvals": state.approvals,
            "budget": state.budget.reached(state.usage),
            "back": self.panes.zoomed or self.panes.chat.topic,
            "cancel": LEADER in state.working if self._target() is state.agents.get(LEADER) else under_way,
            "message": not ended,
            "retry": ended,
            "detail": target,
            "diff": state.work,
            "timeline": group,
            "zoom": group,
            "leader": target,
            "filter": group,
            "search": True,
            "palette": True,
        }
        return [*(id for id, shown in useful.items() if shown), "help", "quit"]

    def _target(self) -> Target | None:
        return self.host.selected or self.host.state.agents.get(LEADER)

    def action_cancel(self) -> None:
        target = self._target()
        if isinstance(target, Group):
            self.action_cancel_all()
        elif target:
            self.host.command(Cancel(target=target.address))

    def action_cancel_all(self) -> None:
        async def cancel(group: Group) -> None:
            explanation = "All of its agents stop. What they have done is kept."
            if await self.host.confirm(f"Cancel {group.id}?", explanation, "cancel it"):
                await self.host.send(Cancel(target=group.id))

        if group := self.host.selected_group:
            self.host.start(cancel(group))

    def action_retry(self) -> None:
        target = self._target()
        if isinstance(target, Task) and target.outcome == "completed" and not target.plan.run:
            from .diff import send_back

            self.host.start(send_back(self.host, target))
        elif target:
            self.host.command(Retry(target=address(target)))

    def action_message(self) -> None:
        self._write_to(address(self.host.selected) if self.host.selected else LEADER)

    def action_leader(self) -> None:
        self._write_to(LEADER)

    def _write_to(self, to: str) -> None:
        self.set_focus(self.prompt)
        self.prompt.address(to)
        self.paint()

    def begin_typing(self, text: str) -> None:
        self.prompt.put(text + self.prompt.text)
        self.set_focus(self.prompt)

    def action_leave_prompt(self) -> None:
        self.set_focus(self._last_pane if self._last_pane.display else self._list_of_selection())

    def action_complete(self, index: int) -> None:
        self.prompt.accept(index)

    def action_attend(self) -> None:
        """Go to whoever needs the user."""
        from teams_tui.ui.view.status import needs_user

        state = self.host.state
        if state.approvals:
            self.action_approvals()
        elif member := next((a for a in state.agents.values() if isinstance(a, Member) and needs_user(a)), None):
            self.host.select(member)
            self.action_message()

    def action_budget(self) -> None:
        self.host.command(SetBudget())

    def action_approvals(self) -> None:
        from .approvals import Approvals

        if self.host.state.approvals:
            self.app.push_screen(Approvals())
        else:
            self.host.toast("Nothing waits for approval.")

    def action_diff(self) -> None:
        from .diff import Diff

        target = self.host.selected if isinstance(self.host.selected, Task) else self.host.selected_group
        if isinstance(target, Task) and target.address not in self.host.state.work:
            target = target.group
        if target:
            self.app.push_screen(Diff(target))
        else:
            self.host.toast("No agent has changed anything yet.")

    def action_review(self, group: str) -> None:
        self.host.select(self.host.state.groups[group])
        self.action_diff()

    def action_detail(self) -> None:
        from teams_tui.ui.view.detail import detail

        from .page import Page

        if target := self._target():
            host = self.host
            title = [named(address(target), host.state)]
            if isinstance(target, Agent) and target.group:
                title.append(Span(f"  {target.group.id} {brief(target.group.title)}", "muted"))
            self.app.push_screen(Page("Detail", lambda: detail(target, host.state, host.feed.doings, host.now), title))

    def action_timeline(self) -> None:
        from teams_tui.ui.view.timeline import session_timeline

        from .page import Page

        self.app.push_screen(Page("Timeline and cost", lambda: session_timeline(self.host.state, self.host.now)))

    def action_help(self) -> None:
        from .page import Page
        from .palette import help_blocks

        blocks = help_blocks(self.host.options.keys)
        self.app.push_screen(Page("Help", lambda: blocks))

    def action_filter(self) -> None:
        async def narrow() -> None:
            topics = self.host.feed.chat.topics()
            topic = await self.host.choose("Show in the chat", {"": [Span("everything")], **topics})
            if topic is not None:
                self.panes.chat.narrow(topic or None)

        self.host.start(narrow())

    def action_zoom(self) -> None:
        pane = self.focused if isinstance(self.focused, Pane) else self._last_pane
        self.panes.zoomed = None if self.panes.zoomed else pane
        self.paint()

    def action_back(self) -> None:
        if isinstance(self.focused, Pane) and self.focused.forget():
            return
        if self.panes.zoomed:
            self.action_zoom()
        elif self.panes.chat.topic:
            self.panes.chat.narrow(None)
