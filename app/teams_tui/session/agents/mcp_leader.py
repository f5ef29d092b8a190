"""The user's own agent program as the leader. It has no driver: a turn lasts while any of its calls is open."""

from collections.abc import Iterator
from contextlib import contextmanager

import anyio
from anyio.abc import TaskGroup

from teams_tui.log import describe
from teams_tui.rules.leader import mcp_leader as rules
from teams_tui.rules.leader.prompts import MCP_GUIDANCE
from teams_tui.rules.leader.state import MCP_ENGINE, Leader, leader_of
from teams_tui.schema.commands.core import EndMcpTurn, ReadNews, StopAwaiting
from teams_tui.schema.events.agent import NoteSent, TurnStarted
from teams_tui.schema.events.entries import Call
from teams_tui.schema.events.leader import LeaderAppointed
from teams_tui.schema.roles import Role
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.tools.leader import LEADER_TOOLS, ListJobs
from teams_tui.session.agents.core_tools import CoreTools
from teams_tui.session.agents.link import AgentLink
from teams_tui.session.services import Services

_ROLE = Role(
    name="leader", description="Your own agent program", prompt="", tools=(), scope="ephemeral", source=MCP_ENGINE
)


class McpLeader:
    def __init__(self, services: Services, roster: str, tasks: TaskGroup) -> None:
        self._services = services
        self._core = services.core
        self._appointment = LeaderAppointed(role=_ROLE, engine=MCP_ENGINE, model=None, roster=roster)
        self._tasks = tasks
        self.tools = [tool.spec() for tool in LEADER_TOOLS.values()]
        self.instructions = MCP_GUIDANCE
        self._has_roster = False
        self._link: AgentLink | None = None
        self._open_calls = 0
        # A new session stays empty until the first call, so a program that only starts the server leaves none behind.
        if self._core.state.agents:
            self._core.record(self._appointment)

    async def call(self, call: Call) -> ToolReply:
        """Answer with the result, then the news, then whatever waits for the user."""
        core, state = self._core, self._core.state
        replies: list[ToolReply] = []
        known, listening = rules.needs_user(state), True

        async def answer() -> None:
            with self._turn() as link:
                try:
                    replies.append(await CoreTools(self._services, link).answer(call))
                except Exception as error:
                    replies.append(ToolReply(text=describe(error), ok=False))
            if not listening:
                text = f"Your earlier {call.name} call came back:\n{replies[0].text}"
                core.record(NoteSent(agent=link.agent.address, sender="runtime", text=text))
            core.wake()

        def has_news_for_user(leader: Leader) -> bool:
            return bool((call.id in leader.awaits or leader.wait) and set(rules.needs_user(state)) - set(known))

        with self._turn() as link:
            leader = link.agent
            assert isinstance(leader, Leader)
            # The call outlives this answer if it has to wait for an approval, which the user must first be told of.
            self._tasks.start_soon(answer)
            try:
                with anyio.move_on_after(rules.LONGEST_CALL_SECONDS):
                    await core.until(lambda: replies or has_news_for_user(leader))
                if call.id in leader.awaits:
                    link.send(StopAwaiting, call_id=call.id)
                    await core.until(lambda: replies)
            finally:
                listening = False
            reply = replies[0] if replies else ToolReply(text=rules.PENDING)
            text = reply.text + self._roster(call) + core.execute(ReadNews())
            return ToolReply(text=text, ok=reply.ok, images=tuple(core.journal.images.shown_by(text)))

    def _roster(self, call: Call) -> str:
        """Whenever it is asked for, and with the first result for a leader that did not ask."""
        if self._has_roster and call.name != ListJobs.tool_name:
            return ""
        self._has_roster = True
        return f"\n\n=== WHAT IS ON OFFER ===\n{self._appointment.roster}"

    @contextmanager
    def _turn(self) -> Iterator[AgentLink]:
        core = self._core
        if not self._link:
            if not leader_of(core.state):
                core.record(self._appointment)
            leader = leader_of(core.state)
            assert leader
            core.record(TurnStarted(agent=leader.address))
            self._link = AgentLink(core, leader)
        self._open_calls += 1
        try:
            yield self._link
        finally:
            self._open_calls -= 1
            if not self._open_calls:
                self._link = None
                core.execute(EndMcpTurn())
