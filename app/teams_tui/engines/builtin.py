"""Drives the built-in worker."""

import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from teams_tui.schema.base import UserError
from teams_tui.schema.brief import Brief
from teams_tui.schema.events.stored import STORED_NAMES
from teams_tui.schema.usage import Usage
from teams_tui.worker import wire
from teams_tui.workspace.processes import end_tree

from .base import Abilities, Child, Host
from .forks import Forks


class BuiltIn:
    abilities = Abilities(steers=True, ends_turn=True, usage_per_request=True, resumes=True, announces_tools=True)

    def __init__(self, forks: Forks) -> None:
        self._forks = forks

    @asynccontextmanager
    async def open(self, brief: Brief, host: Host) -> AsyncIterator[Child]:
        assert brief.endpoint
        history = tuple((STORED_NAMES[type(entry)], entry.model_dump()) for entry in host.conversation())
        end = self._forks.take(brief.endpoint.api, brief.endpoint.name)
        worker = _Worker(wire.Line(end), host, self._forks)
        try:
            await worker.line.send(wire.Setup(brief=brief, history=history))
            yield worker
        finally:
            end.close()
            if worker.running:
                host.waste(worker.running)
            # An idle child leaves by itself once its socket closes. A busy one may be stuck.
            if worker.busy and worker.pid:
                await end_tree(brief.confinement.tree, worker.pid)


class _Worker:
    def __init__(self, line: wire.Line, host: Host, forks: Forks) -> None:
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
        await self.line.send(wire.Interrupt())

    async def turn(self, *, resuming: bool) -> None:
        self.busy = True
        await self.line.send(wire.Go(resuming=resuming))
        # An answer may take long, and meanwhile the child may die.
        async with anyio.create_task_group() as answers:
            while (message := await self.line.receive()) and not isinstance(message, wire.TurnOver | wire.Exited):
                if not isinstance(message, wire.Stream) or message.kind == "reset":
                    self.running = message.usage if isinstance(message, wire.Running) else None
                    if not isinstance(message, wire.Respond | wire.Waste | wire.Compact):
                        self._host.estimate(self.running)
                if isinstance(message, wire.Question):
                    answers.start_soon(self._answer, message)
                else:
                    self._note(message)
            answers.cancel_scope.cancel()
        if not isinstance(message, wire.TurnOver):
            self.pid = None
            raise UserError(f"the agent's process {self._death(message)}")
        self.busy = False
        if message.error:
            raise UserError(message.error)

    def _death(self, message: wire.Message | None) -> str:
        if isinstance(message, wire.Exited) and message.code < 0:
            return f"was killed by {signal.Signals(-message.code).name}"
        status = f"exited with status {message.code}" if isinstance(message, wire.Exited) else "was lost"
        return f"{status}: {self._forks.last_words()}".removesuffix(": ")

    def _note(self, message: wire.Message) -> None:
        match message:
            case wire.Stream():
                self._host.stream(message.kind, message.text)
            case wire.Respond(response=response):
                self._host.respond(
                    response, blob=message.blob, usage=message.usage, final=not response.calls, error=message.error
                )
            case wire.Waste():
                self._host.waste(message.usage)
            case wire.EndTool():
                self._host.end_tool(message.call, message.reply)
            case wire.Hello():
                self.pid = message.pid
                self._host.started(message.pid)

    async def _answer(self, question: wire.Question) -> None:
        host, text, reply = self._host, None, None
        match question:
            case wire.Attend():
                text = await host.attend()
            case wire.CallCore():
                reply = await host.call(question.call)
            case wire.BeginTool():
                await host.begin_tool(question.call)
            case wire.AfterTool():
                reply = await host.after_tool(question.reply)
            case wire.Approve():
                text = await host.approve(question.kind, question.subject, question.reason)
            case wire.MayWrite():
                text = await host.may_write(question.path)
            case wire.BackOff():
                text = "" if host.back_off(question.cause, question.failures, question.retry_after) else None
            case wire.Compact():
                text = host.compact(question.summary, question.usage)
        await self.line.send(wire.Answer(text=text, reply=reply))
