"""The core, as one agent's engine sees it: everything that the engine reports becomes a command."""

import json
import os
import time
from contextlib import suppress
from typing import Any, Literal

import anyio

from teams_tui.rules.agent_kinds import why_not_write
from teams_tui.rules.approvals import is_granted
from teams_tui.rules.state import Agent
from teams_tui.schema.commands import core as commands
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import ChildStarted, Estimated, WaitBegan, WaitEnded, Wasted
from teams_tui.schema.events.base import Delta
from teams_tui.schema.events.entries import Blob, Call, Entry, Responded, ToolEnded, ToolStarted
from teams_tui.schema.events.session import ApprovalKind, Noticed
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import cut
from teams_tui.schema.usage import Usage
from teams_tui.session.agents.core_tools import CoreTools
from teams_tui.session.services import Services
from teams_tui.session.tool_effects import ToolEffects
from teams_tui.workspace.commands.checks import is_check
from teams_tui.workspace.store.ledger import WriteKind

_FEW_TOKENS = 200
_SHELLS: dict[str, WriteKind] = {"bash": "command", "run": "command", "setup": "command", "verify": "check"}


def _only_checks(call: Call) -> bool:
    with suppress(ValueError, KeyError, TypeError):
        return is_check(json.loads(call.arguments)["command"])
    return False


class AgentHost:
    def __init__(
        self, services: Services, agent: Agent, cwd: str, effects: ToolEffects | None, *, announces_tools: bool
    ) -> None:
        self._announces_tools = announces_tools
        self.agent = agent
        self.turn = agent.turn
        """The turn that it speaks for."""
        self.used_shell = not announces_tools
        self._services = services
        self._effects = effects
        self._core = services.core
        self._cwd = os.path.realpath(cwd)
        self._asking = anyio.Lock(fast_acquire=True)
        self._provider = (agent.profile.model or agent.profile.engine).partition("/")[0]

    def send(self, command: type[commands.TurnCommand], **fields: Any) -> Any:
        return self._core.execute(command(agent=self.agent.address, turn=self.turn, **fields))

    def conversation(self) -> list[Entry]:
        return self._core.journal.conversation(self.agent.address)

    def started(self, pid: int) -> None:
        self._core.record(ChildStarted(agent=self.agent.address, pid=pid))

    async def next_input(self) -> str | None:
        agent, back_off = self.agent, self._services.back_offs[self._provider]
        while True:
            if back_off.left and not agent.ending and agent.turn == self.turn:
                cause, until = cut(back_off.cause, 200, "…"), time.time() + back_off.left
                self._core.record(WaitBegan(agent=agent.address, on="provider", detail=cause, until=until))
                await back_off.wait()
                if agent.wait:
                    self._core.record(WaitEnded(agent=agent.address))
            text: str | None = self.send(commands.NextInput)
            if text is not None or agent.ending or agent.turn != self.turn:
                return text
            await self._core.until(lambda: not agent.wait)

    @property
    def has_unread(self) -> bool:
        return self.agent.has_unread

    def keep(self, blob: Blob) -> None:
        self._core.record(blob)

    def stream(self, kind: Literal["text", "thinking", "reset"], text: str) -> None:
        self._core.publish([Delta(self.agent.address, kind, text)])

    def respond(
        self,
        response: Responded,
        *,
        blob: Blob | None = None,
        usage: Usage | None = None,
        final: bool = False,
        error: str | None = None,
    ) -> None:
        self.send(commands.Respond, response=response, blob=blob, usage=usage, final=final, error=error)

    def notice(self, text: str) -> None:
        self._core.record(Noticed(text=text))

    def estimate(self, usage: Usage | None) -> None:
        """Journals the first estimate of a request, and then each that has grown by a quarter."""
        known = self.agent.in_flight
        if usage and known and usage.output_tokens < max(known.output_tokens * 1.25, _FEW_TOKENS):
            return
        if usage != known:
            self._core.record(Estimated(agent=self.agent.address, usage=usage))

    def waste(self, usage: Usage) -> None:
        self._core.record(Wasted(agent=self.agent.address, usage=usage))

    async def call(self, call: Call) -> ToolReply:
        return await CoreTools(self._services, self).answer(call)

    async def begin_tool(self, call: Call) -> None:
        self.used_shell |= call.name in _SHELLS
        if self._effects and self._follows(call.name):
            self._effects.command = call.arguments
            await self._effects.begin("check" if _only_checks(call) else _SHELLS[call.name])
        self._core.record(ToolStarted(agent=self.agent.address, call=call))

    def _follows(self, tool: str) -> bool:
        """A program that announces nothing is followed for a whole turn, but the core's own commands never are."""
        return tool in _SHELLS and (self._announces_tools or tool != "bash")

    def end_tool(self, call: Call, reply: ToolReply) -> None:
        self._core.record(
            ToolEnded(agent=self.agent.address, call_id=call.id, name=call.name, text=reply.text, ok=reply.ok)
        )

    async def after_tool(self, reply: ToolReply) -> ToolReply:
        notes = await self._effects.end() if self._effects else []
        return reply.model_copy(update={"text": "\n".join([reply.text, *(f"[{note}]" for note in notes)])})

    async def approve(self, kind: ApprovalKind, subject: str, reason: str) -> str | None:
        running = self._effects and await self._effects.pause()
        refusal = await self._ask(kind, subject, reason)
        if self._effects and running:
            is_outside = (kind == "command" and not refusal) or not self._announces_tools
            await self._effects.begin(running, sandboxed=not is_outside)
        return refusal

    def is_allowed(self, command: str) -> bool:
        """Whether the user has approved, in advance, that it runs outside the sandbox."""
        return is_granted("command", command, self._core.state)

    async def _ask(self, kind: ApprovalKind, subject: str, reason: str) -> str | None:
        async with self._asking:
            try:
                self.send(commands.Ask, kind=kind, subject=subject, reason=reason)
            except UserError as error:
                return str(error)
            await self._core.until(lambda: not self.agent.wait)
            return "Your turn has ended." if self.agent.ending and self.agent.ending.aborted else self.agent.refusal

    async def may_write(self, path: str, *more: str) -> str | None:
        for each in (path, *more):
            if refusal := why_not_write(self.agent, os.path.relpath(each, self._cwd)):
                return refusal
        if self._effects and self._announces_tools:
            try:
                await self._effects.begin("file", (path, *more))
            except UserError as error:
                return f"Nothing was written, since it could not be undone. {error}"
        return None

    def back_off(self, cause: str, failures: int, retry_after: float | None) -> bool:
        return self._services.back_offs[self._provider].failed(cause, failures, retry_after)

    def compact(self, summary: str, usage: Usage) -> str:
        text: str = self.send(commands.Compact, summary=summary, usage=usage)
        return text
