"""Keeps the console up with its session, repainting at a steady pace.

All that knows events is imported from here, so that a blank session's first frame can do without it.
"""

import math

import anyio
from anyio.to_thread import run_sync

from teams_tui.rules.alerts import alert
from teams_tui.rules.state import State
from teams_tui.session.client import SessionClient
from teams_tui.ui.console import Console
from teams_tui.ui.panes.activity import Activity
from teams_tui.ui.panes.nodes import Nodes
from teams_tui.ui.panes.roster import Roster
from teams_tui.ui.screens.main import Main
from teams_tui.ui.view.session_view import SessionView
from teams_tui.ui.view.status import TICK

# Waiting before a paint merges what comes meanwhile, and lets the core start the next agent first.
_FRAME = 0.05
_GATHER = 0.02
_BRANCH_SECONDS = 2
_COUNTDOWN_SECONDS = 20


def _rest(state: State) -> float:
    """How long the screen stays true by itself. A quota's reset is counted down in minutes."""
    waits = [agent.wait for agent in state.working.values()] if state.live else []
    if any(not wait or wait.on == "provider" for wait in waits):
        return 0
    return _COUNTDOWN_SECONDS if any(wait and wait.until for wait in waits) else math.inf


class Following:
    def __init__(self, console: Console, main: Main, client: SessionClient) -> None:
        self._console, self._main, self.client = console, main, client
        self.view = SessionView(client, console.options.clock, console.key_from_here)
        self._stale = anyio.Event()

    async def start(self) -> None:
        console = self._console
        await self._main.panes.mount_panes(Roster(), Nodes(), Activity())
        self._main.gather()
        console.run_worker(self._follow())
        console.run_worker(self._keep_painted())
        console.run_worker(self._follow_branch())

    def paint_soon(self) -> None:
        self._stale.set()

    async def _follow(self) -> None:
        console, state = self._console, self.client.state
        with console.reporting(), self.client.follow() as updates:
            await self.view.catch_up()
            self.paint_soon()
            async for batch in updates:
                news = self.view.take(batch)
                alerts = filter(None, (alert(one.event, state) for one in news))
                if worth := [one for one in alerts if one.kind != "answered" or not console.app_focus]:
                    console.ring(worth[-1].text)
                self.paint_soon()
                await anyio.sleep(_GATHER)

    async def _follow_branch(self) -> None:
        """The user may switch it in another window, which announces nothing."""
        console = self._console
        console.branch = console.state.branch
        while read := console.options.branch:
            await anyio.sleep(_BRANCH_SECONDS)
            if (branch := await run_sync(read)) != console.branch:
                console.branch = branch
                console.paint()

    async def _keep_painted(self) -> None:
        """Streamed text is painted every frame, and all else every tick. At rest nothing wakes."""
        state, seq, due = self.client.state, -1, 0.0
        while True:
            with anyio.move_on_at(due + _rest(state)):
                await self._stale.wait()
                await anyio.sleep(_FRAME)
            self._stale = anyio.Event()
            if whole := seq != state.seq or anyio.current_time() >= due:
                seq, due = state.seq, anyio.current_time() + TICK
            self._console.paint(whole=whole)
