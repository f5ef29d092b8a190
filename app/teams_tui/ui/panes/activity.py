"""What the selection is doing and has done."""

from teams_tui.rules.state import Agent, Job, Target
from teams_tui.ui.draw.text import Line, Span, item
from teams_tui.ui.view.names import address, named
from teams_tui.ui.view.status import agent_status
from teams_tui.ui.view.timeline import job_timeline
from teams_tui.ui.widgets.log import START, Log, Position


class Activity(Log):
    def __init__(self) -> None:
        super().__init__(id="activity")
        self._target: Target | None = None
        self._left_at: dict[Target, Position | None] = {}
        self._timeline_at: int | None = None

    def gather(self) -> None:
        state, target = self.console.state, self.console.selected
        if target is not self._target:
            if self._target and self.blocks:
                self._left_at[self._target] = self.top
            self._target, self._timeline_at = target, None
            self.show((), START if isinstance(target, Job) else None)
            if isinstance(target, Agent):
                if at_hand := self.console.view.at_hand(target.address):
                    self.show(at_hand.blocks, self._left_at.get(target))
                else:
                    self.run_worker(self._load(target), exclusive=True)
        if isinstance(target, Job) and self._timeline_at != self.console.moment:
            self._timeline_at, self.blocks = self.console.moment, job_timeline(target, state, self.console.now)

    async def _load(self, agent: Agent) -> None:
        with self.console.reporting():
            transcript = await self.console.view.load(agent.address)
            if agent is self._target:
                self.show(transcript.blocks, self._left_at.get(agent))
                self.paint()

    def caption(self) -> Line:
        title = self.titled("Timeline" if isinstance(self._target, Job) else "Activity")
        return (
            [title, Span(" · ", "muted"), named(address(self._target), self.console.state)] if self._target else [title]
        )

    def blank(self, width: int, height: int) -> list[Line]:
        if not isinstance(self._target, Agent) or not self.blocks:
            return []
        status = agent_status(self._target, self.console.state, self.console.view.activities, self.console.now)
        return item([status.mark, Span(" ")], status.reason, width)
