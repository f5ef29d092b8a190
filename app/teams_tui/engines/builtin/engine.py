"""Drives the built-in worker."""

import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from teams_tui.engines.base import Abilities, Child, EngineHost
from teams_tui.engines.builtin.forks import Forks
from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.stored import STORED_NAMES
from teams_tui.schema.usage import Usage
from teams_tui.worker import protocol
from teams_tui.workspace.processes import end_tree


class BuiltIn:
    abilities = Abilities(steers=True, ends_turn=True, usage_per_request=True, resumes=True, announces_tools=True)

    def __init__(self, forks: Forks) -> None:
        self._forks = forks

    @asynccontextmanager
    async def open(self, spec: AgentSpec, host: EngineHost) -> AsyncIterator[Child]:
        assert spec.endpoint
        history = tuple((STORED_NAMES[type(entry)], entry.model_dump()) for entry in host.conversation())
        end = self._forks.take(spec.endpoint.api, spec.endpoint.name)
        worker = _Worker(protocol.Line(end), host, self._forks)
        try:
            await worker.line.send(protocol.Setup(spec=spec, history=history))
            yield worker
        finally:
            end.close()
            if worker.running:
                host.waste(worker.running)
            # An idle child leaves by itself once its socket closes. A busy one may be stuck.
            if worker.busy and worker.pid:
                await end_tree(spec.sandbox.tree, worker.pid)


class _Worker:
    def __init__(self, line: protocol.Line, host: EngineHost, forks: Forks) -> None:
        self.line = line
        self.pid: int | None = None
        self.busy = False
        self.running: Usage | None = None
        """The cost so far of the request in flight."""
        self._host = host
        self._forks = forks

    @property
    def alive(self) -> bool:
        return self.line.is_quiet()

    async def interrupt(self) -> None:
        await self.line.send(protocol.Interrupt())

    async def turn(self, *, resuming: bool) -> None:
        self.busy = True
        await self.line.send(protocol.Go(resuming=resuming))
        # An answer may take long, and meanwhile the child may die.
        async with anyio.create_task_group() as answers:
            while (message := await self.line.receive()) and not isinstance(
                message, protocol.TurnOver | protocol.Exited
            ):
                if not isinstance(message, protocol.Stream) or message.kind == "reset":
                    self.running = message.usage if isinstance(message, protocol.Running) else None
                    if not isinstance(message, protocol.Respond | protocol.Waste | protocol.Compact):
                        self._host.estimate(self.running)
                if isinstance(message, protocol.Question):
                    answers.start_soon(self._answer, message)
                else:
                    self._note(message)
            answers.cancel_scope.cancel()
        if not isinstance(message, protocol.TurnOver):
            self.pid = None
            raise UserError(f"the agent's process {self._death(message)}")
        self.busy = False
        if message.error:
            raise UserError(message.error)

    def _death(self, message: protocol.Message | None) -> str:
        if isinstance(message, protocol.Exited) and message.code < 0:
            return f"was killed by {signal.Signals(-message.code).name}"
        status = f"exited with status {message.code}" if isinstance(message, protocol.Exited) else "was lost"
        return f"{status}: {self._forks.last_words()}".removesuffix(": ")

    def _note(self, message: protocol.Message) -> None:
        match message:
            case protocol.Stream():
                self._host.stream(message.kind, message.text)
            case protocol.Respond(response=response):
                self._host.respond(
                    response, blob=message.blob, usage=message.usage, final=not response.calls, error=message.error
                )
            case protocol.Waste():
                self._host.waste(message.usage)
            case protocol.EndTool():
                self._host.end_tool(message.call, message.reply)
            case protocol.Started():
                self.pid = message.pid
                self._host.started(message.pid)

    async def _answer(self, question: protocol.Question) -> None:
        host, text, reply = self._host, None, None
        match question:
            case protocol.NextInput():
                text = await host.next_input()
            case protocol.CallCore():
                reply = await host.call(question.call)
            case protocol.BeginTool():
                await host.begin_tool(question.call)
            case protocol.AfterTool():
                reply = await host.after_tool(question.reply)
            case protocol.Approve():
                text = await host.approve(question.kind, question.subject, question.reason)
            case protocol.MayWrite():
                text = await host.may_write(question.path)
            case protocol.BackOff():
                text = "" if host.back_off(question.cause, question.failures, question.retry_after) else None
            case protocol.Compact():
                text = host.compact(question.summary, question.usage)
        await self.line.send(protocol.Answer(text=text, reply=reply))
