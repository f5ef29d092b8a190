"""The core, as one agent's engine sees it: everything that the engine reports becomes a command."""

import time
from typing import Literal

import anyio

from teams_tui.machines.base import Workspace
from teams_tui.rules.agent_kinds import agent_kind
from teams_tui.schema.commands import core as commands
from teams_tui.schema.events.agent import (
    ChildStarted,
    ContextMeasured,
    EffortAdjusted,
    Estimated,
    Spent,
    WaitBegan,
    WaitEnded,
    Wasted,
)
from teams_tui.schema.events.base import Delta, Row
from teams_tui.schema.events.entries import Blob, Call, Entry, Responded
from teams_tui.schema.events.session import ApprovalKind, Noticed
from teams_tui.schema.images import Image
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import cut
from teams_tui.schema.usage import Budget, Usage
from teams_tui.session.agents.connected_tools import ConnectedTools
from teams_tui.session.agents.core_tools import CoreTools
from teams_tui.session.agents.link import AgentLink
from teams_tui.session.services import Services
from teams_tui.tools.runner import OwnToolUse

_FEW_TOKENS = 200
_INTERRUPTED = ToolReply(text="The user interrupted this call before it finished.", ok=False)


class AgentHost:
    def __init__(self, services: Services, link: AgentLink, workspace: Workspace, connected: ConnectedTools) -> None:
        self._services = services
        self._core = services.core
        self._link = link
        self._agent = link.agent
        self._workspace = workspace
        self._connected = connected
        choice = link.agent.profile.choice
        self._provider = (choice.model or choice.engine_name).partition("/")[0]
        self._running = anyio.CancelScope()
        self._calls_are_stopped = False

    def conversation(self) -> list[Entry]:
        return self._core.journal.conversation(self._agent.address)

    def stored_conversation(self) -> list[Row]:
        return self._core.journal.conversation_rows(self._agent.address)

    def images_in(self, text: str) -> list[Image]:
        return self._core.journal.images.shown_by(text)

    def started(self, pid: int) -> None:
        self._core.record(ChildStarted(agent=self._agent.address, pid=pid))

    async def next_input(self) -> str | None:
        agent, back_off = self._agent, self._services.back_offs[self._provider]
        while True:
            if back_off.left and not agent.ending and agent.turn == self._link.turn:
                cause, until = cut(back_off.cause, 200, "…"), time.time() + back_off.left
                self._core.record(WaitBegan(agent=agent.address, on="provider", detail=cause, until=until))
                await back_off.wait()
                if agent.wait:
                    self._core.record(WaitEnded(agent=agent.address))
            self._calls_are_stopped = False
            text: str | None = self._link.send(commands.NextInput)
            if text is not None or agent.ending or agent.turn != self._link.turn:
                return text
            await self._core.until(lambda: not agent.wait)

    @property
    def has_unread(self) -> bool:
        return self._agent.has_unread

    @property
    def is_at_limit(self) -> bool:
        agent, state = self._agent, self._core.state
        return bool(state.budget.reached(state.usage)) or agent.requests >= agent_kind(agent).request_limit(agent)

    def keep(self, blob: Blob) -> None:
        self._core.record(blob)

    def stream(self, kind: Literal["text", "thinking", "reset"], text: str) -> None:
        self._core.publish([Delta(self._agent.address, kind, text)])

    def respond(
        self,
        response: Responded,
        *,
        blob: Blob | None = None,
        usage: Usage | None = None,
        final: bool = False,
        error: str | None = None,
        context: tuple[int, int | None] | None = None,
    ) -> None:
        measured = context and self._measured(*context)
        self._link.send(
            commands.Respond, response=response, blob=blob, usage=usage, context=measured, final=final, error=error
        )
        if usage:
            self._warn_if_unpriced(usage)
        if final and not error and not (self._agent.usage.tokens or self._agent.usage.dollars):
            self._warn_of_max_cost("which reports no usage. No budget limits what it spends.")

    def measure(self, tokens: int, window: int | None) -> None:
        if tokens and (measured := self._measured(tokens, window)) != self._agent.context:
            self._core.record(measured)

    def _measured(self, tokens: int, window: int | None) -> ContextMeasured:
        return ContextMeasured(agent=self._agent.address, tokens=tokens, window=window)

    def notice(self, text: str) -> None:
        self._core.record(Noticed(text=text))

    def set_effort(self, level: str | None) -> None:
        choice = self._agent.profile.choice
        if choice.effort and level != choice.effort:
            instead = (
                f"has no effort `{choice.effort}`, and uses `{level}`"
                if level
                else f"cannot be given an effort, so `{choice.effort}` is not used"
            )
            self._warn_once(f"{choice.runs_on} {instead}.")
            self._core.record(EffortAdjusted(agent=self._agent.address, level=level))

    def _warn_once(self, text: str) -> None:
        if text not in self._services.warnings:
            self._services.warnings.add(text)
            self.notice(text)

    def estimate(self, usage: Usage | None) -> None:
        """Journals the first estimate of a request, and then each that has grown by a quarter."""
        known = self._agent.in_flight
        if usage and known and usage.output_tokens < max(known.output_tokens * 1.25, _FEW_TOKENS):
            return
        if usage != known:
            self._core.record(Estimated(agent=self._agent.address, usage=usage))

    def spend(self, usage: Usage) -> None:
        self._core.record(Spent(agent=self._agent.address, usage=usage))
        self._warn_if_unpriced(usage)

    def waste(self, usage: Usage) -> None:
        self._core.record(Wasted(agent=self._agent.address, usage=usage))
        self._warn_if_unpriced(usage)

    def _warn_if_unpriced(self, usage: Usage) -> None:
        if usage.unpriced_tokens > 0:
            limit = self._core.state.budget.token_limit
            self._warn_of_max_cost(f"whose price is not known. It stops at {limit:,} tokens, which --max-tokens sets.")

    def _warn_of_max_cost(self, why: str) -> None:
        """Once, and only to a user who has chosen a limit in dollars."""
        state, choice = self._core.state, self._agent.profile.choice
        if state.has_max_cost or state.budget.max_cost != Budget().max_cost:
            limit = f"The budget of ${state.budget.max_cost:.2f} (--max-cost)"
            self._warn_once(f"{limit} cannot bind {choice.runs_on}, {why}")

    async def call(self, call: Call) -> ToolReply:
        core_tools = agent_kind(self._agent).tools(self._agent)
        if call.name in core_tools:
            return await CoreTools(self._services, self._link).answer(call)
        self.record_call(call)
        reply, names = _INTERRUPTED, [tool.name for tool in self._workspace.tools]
        if call.name not in names and call.name not in self._connected:
            mine = ", ".join([*names, *(tool.name for tool in self._connected.specs), *core_tools])
            reply = ToolReply(text=f"You have no tool named {call.name!r}. Yours are: {mine}.", ok=False)
        elif not self._calls_are_stopped:
            with anyio.CancelScope() as self._running:
                if call.name in names:
                    reply = await self._workspace.run_tool(call)
                else:
                    reply = await self._connected.run(call, self._workspace.info.secrets)
        if reply.images:
            self._core.journal.images.add(reply.images)
            reply = reply.model_copy(update={"images": ()})
        self.record_result(call, reply)
        return reply

    def stop_call(self) -> None:
        self._calls_are_stopped = True
        self._running.cancel()

    def record_call(self, call: Call) -> None:
        self._link.record_call(call)

    def record_result(self, call: Call, reply: ToolReply) -> None:
        self._link.record_result(call, reply)

    async def permit(self, use: OwnToolUse) -> None:
        await self._workspace.permit(use)

    async def approve(self, kind: ApprovalKind, subject: str, reason: str) -> str | None:
        return await self._link.approve(kind, subject, reason)

    def back_off(self, cause: str, failures: int, retry_after: float | None) -> bool:
        return self._services.back_offs[self._provider].failed(cause, failures, retry_after)

    def compact(self, summary: str, usage: Usage) -> str:
        text: str = self._link.send(commands.Compact, summary=summary, usage=usage)
        self._workspace.forget_conversation()
        return text
