"""A session that this process runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.abc import TaskGroup

from teams_tui.api.session import Session
from teams_tui.api.sessions import AWAITS_AN_ANSWER
from teams_tui.api.starting import Start
from teams_tui.engines.builtin.children import Children
from teams_tui.journal.session_store import SessionStore
from teams_tui.rules.pauses import paused
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.session import BudgetSet
from teams_tui.session.agents.mcp_leader import McpLeader
from teams_tui.session.attach.server import AttachServer
from teams_tui.session.planning.preflight import warm_up
from teams_tui.session.planning.resolving import roster
from teams_tui.session.session import LocalSession, open_local_session
from teams_tui.workspace.concurrency import task_group


class LiveSession:
    def __init__(self, client: LocalSession, start: Start, children: Children, scope: anyio.CancelScope) -> None:
        self.client = client
        self.session = Session(client, start.terms.context, after=client.state.seq)
        self.folder = client.core.folder
        self.was_stopped = False
        """By a signal or `teams-tui stop`, and not by its owner."""
        self._start = start
        self._children = children
        self._scope = scope
        self.attach_server = AttachServer(client, lambda: self.stop("it was ended with `teams-tui stop`"))

    def stop(self, reason: str) -> None:
        """Cancels the block that holds it."""
        self.client.stop_reason, self.was_stopped = reason, True
        self._scope.cancel()

    async def begin(self, *, attended: bool) -> None:
        """Go on with whatever was under way, and start its first work."""
        client, start = self.client, self._start
        budget, launched = start.terms.budget(client.state), start.terms.launched(client.state, attended=attended)
        client.launch(BudgetSet(budget=budget), launched, *filter(None, [start.chosen]))
        for command in start.commands:
            await client.send(command)

    async def finish(self) -> None:
        """With nobody to ask: wait until its work has ended, or its budget is spent."""
        await self.session.wait()
        state = self.client.state
        quota = next((agent.wait.detail for agent in paused(state) if agent.wait), None)
        otherwise = AWAITS_AN_ANSWER if state.approvals else "it had ended"
        self.client.stop_reason = state.budget.reached(state.usage) or quota or otherwise

    async def finish_in_background(self) -> None:
        await self.client.until(lambda: self.client.is_done and not self.attach_server.clients)
        self.client.stop_reason = "it had ended"

    async def warm_up_for_the_leader(self) -> None:
        """While the user types."""
        state = self.client.state
        await self.client.until(lambda: state.kind == "leader" and state.choice.model)
        with suppress(UserError):  # The first message says what is wrong.
            warm_up(self._start.terms.context, self._children, [state.choice])

    async def mcp_leader(self, tasks: TaskGroup) -> McpLeader:
        """Makes the user's own agent program the leader. Its calls go on in `tasks`."""
        facts = await self.client.machine.describe()
        return McpLeader(self.client.services, roster(self._start.terms.context, facts), tasks)


@asynccontextmanager
async def go_live(start: Start, children: Children) -> AsyncIterator[LiveSession]:
    """Nothing runs until `begin`. Leaving stops the session, resumably. A failure of its core is raised here."""
    context = start.terms.context
    folder = start.folder or SessionStore(context.home.sessions(context.project)).create()
    opening = open_local_session(context, children, folder, kind=start.kind, trusting=start.terms.options.trust)
    async with opening as client, task_group() as tasks:

        async def stop_on_failure() -> None:
            await client.until(lambda: client.core.failure)
            tasks.cancel_scope.cancel()

        live = LiveSession(client, start, children, tasks.cancel_scope)
        tasks.start_soon(stop_on_failure)
        tasks.start_soon(live.attach_server.serve)
        yield live
