"""The main screen, and what its keys do."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import OptionList

from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import LEADER, Agent, Job, Target
from teams_tui.rules.team.state import Team
from teams_tui.schema.commands.user import Cancel, Retry, SetBudget
from teams_tui.ui.draw.text import Span, one_line
from teams_tui.ui.panes.bars import Footer, Header
from teams_tui.ui.panes.completion import Suggestions
from teams_tui.ui.panes.prompt import Addressee, Prompt
from teams_tui.ui.screens.base import Painted
from teams_tui.ui.screens.layout import Panes
from teams_tui.ui.view.names import address, named
from teams_tui.ui.view.needs import BLOCKED, needs
from teams_tui.ui.view.parts import lineage
from teams_tui.ui.widgets.pane import Pane

_TALL = 30


class Main(Painted[None]):
    AUTO_FOCUS = ""

    def __init__(self) -> None:
        super().__init__()
        self.panes = Panes()
        self._suggestions = Suggestions()
        self.prompt = Prompt(self._suggestions)
        self._jobs_seen = 0
        self._askers: list[str] = []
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
        self.set_focus(self.prompt if self.console.state.kind == "leader" else self.panes.chat)
        await self.console.take_up()

    def _fit(self) -> None:
        self.set_class(self.app.size.height >= _TALL, "tall")

    def gather(self) -> None:
        state, panes = self.console.state, self.panes
        self._fit()
        if not panes.has_panes:
            return
        first = self.console.selected is None and bool(state.jobs)
        if len(state.jobs) > self._jobs_seen:
            self._jobs_seen, shown = len(state.jobs), self.console.selected_job
            # New work takes the place of old only while the user is talking, and not reading.
            if first or (self.focused is self.prompt and shown and shown.id not in state.active):
                self.console.select_job(next(reversed(state.active or state.jobs)))
        panes.gather()
        self._address_prompt()
        if isinstance(pane := self.focused, Pane):
            # There is one focus: a list has it only while it holds the selection.
            has_lost_it = pane in (panes.nodes, panes.roster) and pane not in self._lists_with_selection()
            if first or not pane.display or (has_lost_it and self._lists_with_selection()):
                self.set_focus(pane := self._list_of_selection())
            self._last_pane = pane
        elif first:
            self._last_pane = self._list_of_selection()

    def _address_prompt(self) -> None:
        """Never under a message that has been begun."""
        state, prompt, selected = self.console.state, self.prompt, self.console.selected
        # A task's question is not worth the risk that words for the leader are taken for its answer.
        kinds = (BLOCKED,) if state.kind == "leader" else (BLOCKED, "question")
        before, self._askers = self._askers, [need.agent for need in needs(state) if need.kind in kinds]
        if prompt.text:
            return
        prompt.address(prompt.to)
        has_answered = prompt.to in before and prompt.to not in self._askers
        if self._askers and (not before or has_answered or self.focused is not prompt):
            prompt.address(self._askers[0])
        elif has_answered or self.focused is not prompt:
            # In a session without a leader's conversation, the selection is the likelier reader.
            prompt.address(address(selected) if selected and state.kind != "leader" else LEADER)

    def _lists_with_selection(self) -> list[Pane]:
        return [pane for pane in (self.panes.nodes, self.panes.roster) if pane.display and pane.index is not None]

    def _list_of_selection(self) -> Pane:
        return next(iter(self._lists_with_selection()), self.panes.chat)

    def _hints(self) -> list[str]:
        state, target = self.console.state, self.console.selected
        if self.focused is self.prompt:
            busy = {
                "respond": needs(state),
                "stop-leader": LEADER in state.working or state.shell_command,
                "send-now": self.prompt.to in state.working,
            }
            return ["send", *(id for id, shown in busy.items() if shown), "newline", "leave-prompt", "palette"]
        ended = isinstance(target, Task | Run) and target.outcome is not None
        job = self.console.selected_job
        under_way = job and job.id in state.active and not ended
        task = target if isinstance(target, Task) else None
        is_pending = task and not (task.attempts or task.outcome or task.is_derived)
        useful = {
            "approvals": needs(state),
            "budget": state.budget.reached(state.usage),
            "back": self.panes.zoomed or self.panes.chat.topic,
            "cancel": LEADER in state.working if self._target() is state.agents.get(LEADER) else under_way,
            "message": not (ended and isinstance(target, Run)),
            "retry": ended,
            "race": self._race(),
            "fold": task and (task.parts or task.parent),
            "edit-task": is_pending and task and not task.parent,
            "drop-task": is_pending,
            "detail": target,
            "diff": state.changes,
            "board": isinstance(job, Team) and job.has_board,
            "unfold": isinstance(target, Agent),
            "timeline": job,
            "zoom": job,
            "leader": target,
            "filter": job,
            "search": True,
            "palette": True,
        }
        return [*(id for id, shown in useful.items() if shown), "help", "quit"]

    def _target(self) -> Target | None:
        return self.console.selected or self.console.state.agents.get(LEADER)

    def action_cancel(self) -> None:
        target = self._target()
        if isinstance(target, Job):
            self.action_cancel_all()
        elif target:
            self.console.command(Cancel(target=target.address))

    def action_cancel_all(self) -> None:
        async def cancel(job: Job) -> None:
            explanation = "All of its agents stop. What they have done is kept."
            if await self.console.confirm(f"Cancel {job.id}?", explanation, "cancel it"):
                await self.console.send(Cancel(target=job.id))

        if job := self.console.selected_job:
            self.console.start(cancel(job))

    def action_retry(self) -> None:
        target = self._target()
        if isinstance(target, Task) and target.outcome == "completed" and (target.winner or target).listens:
            from teams_tui.ui.screens.diff import send_back

            self.console.start(send_back(self.console, target))
        elif target:
            self.console.command(Retry(target=address(target)))

    def action_fold(self) -> None:
        if isinstance(task := self.console.selected, Task) and (whole := task if task.parts else task.parent):
            self.console.unfolded ^= {whole}
            self.console.select(task if whole in self.console.unfolded else whole)

    def _race(self) -> Task | None:
        return next((task for task in lineage(self.console.selected) if task.kind == "race" and task.parts), None)

    def action_race(self) -> None:
        from teams_tui.ui.screens.race import Race

        tasks = (agent for agent in reversed(self.console.state.agents.values()) if isinstance(agent, Task))
        if race := self._race() or next((task for task in tasks if task.kind == "race" and task.parts), None):
            self.app.push_screen(Race(race))
        else:
            self.console.toast("No race has started.")

    def action_edit_task(self) -> None:
        from teams_tui.ui.planning import edit_task

        if isinstance(self.console.selected, Task):
            self.console.start(edit_task(self.console, self.console.selected))

    def action_drop_task(self) -> None:
        from teams_tui.ui.planning import drop_task

        if isinstance(self.console.selected, Task):
            self.console.start(drop_task(self.console, self.console.selected))

    def action_message(self) -> None:
        self._write_to(address(self.console.selected) if self.console.selected else LEADER)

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

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.prompt.accept(event.option_index)

    def action_budget(self) -> None:
        self.console.command(SetBudget())

    def action_board(self, team: str = "") -> None:
        from teams_tui.ui.screens.board import Board

        if found := self.console.state.jobs.get(team) or self._team_with_board():
            assert isinstance(found, Team)
            self.app.push_screen(Board(found))
        else:
            self.console.toast("Only a team with a member that may write has a board.")

    def _team_with_board(self) -> Team | None:
        jobs = [self.console.selected_job, *reversed(self.console.state.jobs.values())]
        return next((job for job in jobs if isinstance(job, Team) and job.has_board), None)

    def action_unfold_activity(self) -> None:
        self.panes.activity.action_unfold()

    def action_diff(self) -> None:
        from teams_tui.rules.changes import work_of
        from teams_tui.ui.screens.diff import Diff

        if (found := self._work_to_review()) and isinstance(target := work_of(found), Task | Job):
            self.app.push_screen(Diff(target))
        else:
            self.console.toast("No agent has changed anything yet.")

    def _work_to_review(self) -> Task | Job | None:
        """What the chat has told of, unless the user has selected something since."""
        from teams_tui.rules.changes import changes_of, last_changed, to_review

        console, state = self.console, self.console.state
        if (waiting := to_review(state)) and waiting[0].ended_seq > console.selected_seq:
            return waiting[0]
        if console.selected_seq and isinstance(task := console.selected, Task) and changes_of(task, state):
            return task
        if console.selected_seq and console.selected_job:
            return console.selected_job
        jobs = filter(None, [console.selected_job, *reversed(state.own_jobs)])
        return next((job for job in jobs if last_changed(job, state)), console.selected_job)

    def action_review(self, job: str) -> None:
        self.console.select(self.console.state.jobs[job])
        self.action_diff()

    def action_detail(self) -> None:
        from teams_tui.ui.screens.page import Page
        from teams_tui.ui.view.detail import detail

        if target := self._target():
            console = self.console
            title = [named(address(target), console.state)]
            if isinstance(target, Agent) and target.job:
                title.append(Span(f"  {target.job.id} {one_line(target.job.title)}", "muted"))
            self.app.push_screen(
                Page("Detail", lambda: detail(target, console.state, console.view.activities, console.now), title)
            )

    def action_timeline(self) -> None:
        from teams_tui.ui.screens.page import Page
        from teams_tui.ui.view.timeline import session_timeline

        self.app.push_screen(Page("Timeline and cost", lambda: session_timeline(self.console.state, self.console.now)))

    def action_help(self) -> None:
        from teams_tui.ui.screens.page import Page
        from teams_tui.ui.screens.palette import help_blocks

        blocks = help_blocks(self.console.options.keys)
        self.app.push_screen(Page("Help", lambda: blocks))

    def action_filter(self) -> None:
        async def narrow() -> None:
            topics = self.console.view.chat.topics()
            topic = await self.console.choose("Show in the chat", {"": [Span("everything")], **topics})
            if topic is not None:
                self.panes.chat.narrow(topic or None)

        self.console.start(narrow())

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
