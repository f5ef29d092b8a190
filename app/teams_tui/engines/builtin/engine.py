"""Drives the built-in worker."""

import signal
import socket
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

import anyio
from anyio.abc import UNIXSocketStream

from teams_tui.channel import MessageChannel, Received
from teams_tui.engines.base import Abilities, Child, EngineHost
from teams_tui.engines.builtin.forks import Forks
from teams_tui.log import logger, where_logged
from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.base import FrozenModel
from teams_tui.schema.errors import UserError
from teams_tui.schema.usage import Usage
from teams_tui.worker import protocol
from teams_tui.workspace.processes import end_tree


class BuiltIn:
    abilities = Abilities(steers=True, ends_turn=True, usage_per_request=True, resumes=True)

    def __init__(self, forks: Forks) -> None:
        self._forks = forks

    @asynccontextmanager
    async def open(self, spec: AgentSpec, host: EngineHost) -> AsyncIterator[Child]:
        assert spec.endpoint
        end = self._forks.take(spec.endpoint.api, spec.endpoint.name)
        channel = MessageChannel(await UNIXSocketStream.from_socket(end), protocol.MESSAGES)
        worker = _Worker(end, channel, host, self._forks)
        try:
            async with aclosing(channel):
                await channel.send(protocol.Setup(spec=spec, history=tuple(host.stored_conversation())))
                yield worker
        finally:
            if worker.in_flight:
                host.waste(worker.in_flight)
            # An idle child leaves by itself once its socket closes. A busy one may be stuck.
            if worker.busy and worker.pid:
                await end_tree(spec.workspace.process_mark, worker.pid)


class _Worker:
    def __init__(self, end: socket.socket, channel: MessageChannel, host: EngineHost, forks: Forks) -> None:
        self.pid: int | None = None
        self.busy = False
        self.in_flight: Usage | None = None
        """The cost so far of the request under way."""
        self._socket = end
        self._channel = channel
        self._host = host
        self._forks = forks

    @property
    def alive(self) -> bool:
        """Between turns a living child says nothing."""
        try:
            self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    async def interrupt(self) -> None:
        await self._channel.send(protocol.Interrupt())
        self._host.stop_call()

    async def turn(self, *, resuming: bool) -> None:
        self.busy = True
        await self._channel.send(protocol.Go(resuming=resuming))
        last = await self._serve()
        if not isinstance(last, protocol.TurnOver):
            self.pid = None
            raise UserError(f"the agent's process {self._death(last)}")
        self.busy = False
        if last.error:
            raise UserError(last.error)

    async def _serve(self) -> FrozenModel | None:
        """Returns the message that ends the turn. An answer may take long, and meanwhile the child may die."""
        async with anyio.create_task_group() as answers:
            while received := await self._channel.receive():
                if isinstance(received.message, protocol.TurnOver | protocol.Exited):
                    break
                self._meter(received.message)
                if received.id:
                    answers.start_soon(self._answer, received)
                else:
                    self._note(received.message)
            answers.cancel_scope.cancel()
        return received.message if received else None

    def _meter(self, message: FrozenModel) -> None:
        match message:
            case protocol.Running():
                self.in_flight = message.usage
                self._host.estimate(message.usage)
            case protocol.Respond() | protocol.Waste() | protocol.Compact():
                self.in_flight = None
            case protocol.RetryRequest() | protocol.NextInput() | protocol.Stream(kind="reset"):
                self.in_flight = None
                self._host.estimate(None)

    def _death(self, message: FrozenModel | None) -> str:
        if isinstance(message, protocol.Exited) and message.code < 0:
            return f"was killed by {signal.Signals(-message.code).name}"
        status = f"exited with status {message.code}" if isinstance(message, protocol.Exited) else "was lost"
        stderr = self._forks.stderr().strip()
        logger.error("A child %s. The children's standard error ends:\n%s", status, stderr)
        last_line = stderr.rpartition("\n")[2]
        return f"{status}: {last_line}{where_logged()}" if stderr else status

    def _note(self, message: FrozenModel) -> None:
        match message:
            case protocol.Stream():
                self._host.stream(message.kind, message.text)
            case protocol.Respond(response=response):
                self._host.respond(
                    response, blob=message.blob, usage=message.usage, final=not response.calls, error=message.error
                )
            case protocol.Waste():
                self._host.waste(message.usage)
            case protocol.NotRun():
                self._host.record_result(message.call, message.reply)
            case protocol.Started():
                self.pid = message.pid
                self._host.started(message.pid)

    async def _answer(self, received: Received) -> None:
        host, request = self._host, received.message
        answer: FrozenModel
        match request:
            case protocol.CallTool():
                answer = await host.call(request.call)
            case protocol.RetryRequest():
                answer = protocol.RetryDecision(
                    try_again=host.back_off(request.cause, request.failures, request.retry_after)
                )
            case protocol.Compact():
                answer = protocol.TextReply(text=host.compact(request.summary, request.usage))
            case _:
                answer = protocol.TextReply(text=await host.next_input())
        await self._channel.reply(received.id, answer)
