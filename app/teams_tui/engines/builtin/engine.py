"""Drives a built-in agent, which lives in a child that it shares with others."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

import anyio

from teams_tui.channel import Received
from teams_tui.engines.base import Abilities, Child, EngineHost
from teams_tui.engines.builtin.pool import Lane, Pool, SharedChild
from teams_tui.engines.external.resuming import record_of
from teams_tui.log import logger, where_logged
from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.base import FrozenModel
from teams_tui.schema.endpoint import ModelEndpoint
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Blob
from teams_tui.schema.outages import Outage, QuotaSpent
from teams_tui.schema.usage import Usage
from teams_tui.worker import protocol

_MOST_DEATHS = 3
_OUR_FORMATS = "pydantic-ai/"


class BuiltIn:
    abilities = Abilities(steers=True, ends_turn=True, usage_per_request=True, resumes=True)

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    @asynccontextmanager
    async def open(self, spec: AgentSpec, host: EngineHost) -> AsyncIterator[Child]:
        past = host.conversation()
        if any(isinstance(entry, Blob) and not entry.format.startswith(_OUR_FORMATS) for entry in past):
            # It has come from another engine.
            host.compact(record_of(past), Usage())
        with closing(_Agent(spec, host, self._pool)) as agent:
            yield agent

    async def search(self, endpoint: ModelEndpoint, stall_seconds: float, query: str) -> protocol.Searched:
        """With the provider's own search."""
        with closing(await self._pool.lane(endpoint.api, apart=False)) as lane:
            await lane.send(protocol.Search(endpoint=endpoint, stall_seconds=stall_seconds, query=query))
            received = await lane.receive()
        if received and isinstance(received.message, protocol.Searched):
            return received.message
        return protocol.Searched(text="The search was cut short. Try it again.")


class _Agent:
    alive = True
    """If its child has died, its next turn goes on from the journal in another."""

    def __init__(self, spec: AgentSpec, host: EngineHost, pool: Pool) -> None:
        self._spec = spec
        self._host = host
        self._pool = pool
        self._lane: Lane | None = None
        self._in_flight: Usage | None = None
        """The cost so far of the request under way."""
        self._has_begun = False
        """Whether the turn has come as far as its first input."""
        self._deaths = 0
        """Of children that it was working in, since its last response."""
        self._is_interrupted = False
        self._has_failed = False
        """Whether a response has ended the turn with an error."""
        self._is_at_rest = False
        """Whether the last turn in its lane ended in order, so that no call there still lacks its result."""

    def close(self) -> None:
        if self._in_flight:
            self._host.waste(self._in_flight)
        if self._lane:
            self._lane.close()
        self._lane = self._in_flight = None
        self._is_at_rest = False

    async def interrupt(self) -> None:
        self._is_interrupted = True
        if self._lane:
            await self._lane.send(protocol.Interrupt())
        self._host.stop_call()

    async def turn(self, *, resuming: bool) -> None:
        self._has_begun, self._deaths, self._is_interrupted, self._has_failed = resuming, 0, False, False
        over = None
        while not over and not self._has_failed:
            over = await (self._stand_trial() if self._deaths == _MOST_DEATHS - 1 else self._work())
        self._is_at_rest = over is not None and not over.error and self._lane is not None
        if over and over.traceback:
            logger.error("%s failed in its child:\n%s", self._spec.agent, over.traceback)
        if over and over.error and over.outage:
            raise QuotaSpent(over.error, until=over.until) if over.outage == "quota" else Outage(over.error)
        if over and over.error:
            raise UserError(over.error + (where_logged() if over.traceback else ""))

    async def _work(self) -> protocol.TurnOver | None:
        last = await self._serve(await self._go(apart=False), until=(protocol.TurnOver,))
        return last if isinstance(last, protocol.TurnOver) else None

    async def _stand_trial(self) -> protocol.TurnOver | None:
        """Its last chance is in a child apart, where no other agent can be to blame. It stays for one response."""
        async with self._pool.on_trial:
            with closing(self):
                lane = await self._go(apart=True)
                last = await self._serve(lane, until=(protocol.TurnOver, protocol.Respond, protocol.CallTool))
        if isinstance(last, protocol.Respond):
            self._note(last)
        elif isinstance(last, protocol.CallTool):  # It may wait for others, who wait for their own trials.
            await self._host.call(last.call)
        return last if isinstance(last, protocol.TurnOver) else None

    async def _go(self, *, apart: bool) -> Lane:
        if not (lane := self._lane) or lane.child.death:
            self.close()
            assert self._spec.endpoint
            lane = self._lane = await self._pool.lane(self._spec.endpoint.api, apart=apart)
            self._host.started(lane.child.process.pid)
            await lane.send(protocol.Setup(spec=self._spec, history=tuple(self._host.stored_conversation())))
        resuming = self._has_begun
        first = await self._next_input() if self._is_at_rest else None
        await lane.send(protocol.Go(resuming=resuming, is_interrupted=self._is_interrupted, first_input=first))
        return lane

    async def _next_input(self) -> protocol.TextReply:
        self._has_begun, self._is_interrupted, self._is_at_rest = True, False, False
        return protocol.TextReply(text=await self._host.next_input())

    async def _serve(self, lane: Lane, until: tuple[type[FrozenModel], ...]) -> FrozenModel | None:
        """None if the child dies. A tool that is running then runs to its end, so that its result is not lost."""
        async with anyio.create_task_group() as calls, anyio.create_task_group() as answers:
            while received := await lane.receive():
                self._meter(message := received.message)
                if isinstance(message, until):
                    break
                if received.id:
                    tasks = calls if isinstance(message, protocol.CallTool) else answers
                    tasks.start_soon(self._answer, lane, received)
                else:
                    self._note(message)
            answers.cancel_scope.cancel()
        if not received:
            self._note_death(lane.child)
        return received.message if received else None

    def _note_death(self, child: SharedChild) -> None:
        self.close()
        self._host.stream("reset", "")
        self._deaths += 1
        if child.cannot_start:
            raise UserError(f"the agents' process {child.death}")
        if self._deaths == _MOST_DEATHS:
            raise UserError(f"its process died {_MOST_DEATHS} times in a row. The last one {child.death}")
        logger.warning("The process of %s %s. It goes on in another.", self._spec.agent, child.death)

    def _meter(self, message: FrozenModel) -> None:
        match message:
            case protocol.Running():
                self._in_flight = message.usage
                self._host.estimate(message.usage)
            case protocol.Respond() | protocol.Waste() | protocol.Compact():
                self._in_flight = None
            case protocol.RetryRequest() | protocol.NextInput() | protocol.Stream(kind="reset"):
                self._in_flight = None
                self._host.estimate(None)

    def _note(self, message: FrozenModel) -> None:
        match message:
            case protocol.Stream():
                self._host.stream(message.kind, message.text)
            case protocol.Respond(response=response):
                self._deaths, self._has_failed = 0, message.error is not None
                self._host.respond(
                    response,
                    blob=message.blob,
                    usage=message.usage,
                    final=not response.calls,
                    error=message.error,
                    context=(message.usage.tokens, message.window),
                )
            case protocol.Waste():
                self._host.waste(message.usage)
            case protocol.NoEffort():
                self._host.set_effort(None)
            case protocol.Notice():
                self._host.notice(message.text)
            case protocol.NotRun():
                self._host.record_result(message.call, message.reply)

    async def _answer(self, lane: Lane, received: Received) -> None:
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
                answer = await self._next_input()
        await lane.child.channel.reply(received.id, answer)
