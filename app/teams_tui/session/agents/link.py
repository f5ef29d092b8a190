"""One agent's line to the core."""

from typing import Any

import anyio

from teams_tui.rules.agent_kinds import why_not_write
from teams_tui.rules.approvals import is_granted
from teams_tui.rules.state import Agent
from teams_tui.schema.commands.core import Ask, TurnCommand
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.base import Delta
from teams_tui.schema.events.entries import Call, ToolEnded, ToolStarted
from teams_tui.schema.events.session import ApprovalKind
from teams_tui.schema.tools.base import ToolReply
from teams_tui.session.core import Core


class AgentLink:
    """It speaks for one turn at a time, so that what comes late from an earlier one changes nothing."""

    def __init__(self, core: Core, agent: Agent) -> None:
        self.agent = agent
        self.turn = agent.turn
        self._core = core
        self._asking = anyio.Lock(fast_acquire=True)

    def send(self, command: type[TurnCommand], /, **fields: Any) -> Any:
        return self._core.execute(command(agent=self.agent.address, turn=self.turn, **fields))

    def record_call(self, call: Call) -> None:
        self._core.record(ToolStarted(agent=self.agent.address, call=call))

    def record_result(self, call: Call, reply: ToolReply) -> None:
        self._core.record(
            ToolEnded(agent=self.agent.address, call_id=call.id, name=call.name, text=reply.text, ok=reply.ok)
        )

    async def approve(self, kind: ApprovalKind, subject: str, reason: str) -> str | None:
        async with self._asking:
            try:
                self.send(Ask, kind=kind, subject=subject, reason=reason)
            except UserError as error:
                return str(error)
            await self._core.until(lambda: not self.agent.wait)
            return "Your turn has ended." if self.agent.ending and self.agent.ending.aborted else self.agent.refusal

    def is_allowed(self, command: str) -> bool:
        return is_granted("command", command, self._core.state)

    def show_output(self, last_lines: str) -> None:
        self._core.publish([Delta(self.agent.address, "output", last_lines)])

    def why_not_write(self, path: str) -> str | None:
        return why_not_write(self.agent, path)
