"""Which child each built-in agent lives in, and its lane to that child."""

import os
import signal
from contextlib import suppress
from itertools import count
from math import inf

import anyio
import psutil
from anyio.abc import TaskGroup, UNIXSocketStream
from anyio.streams.memory import MemoryObjectSendStream

from teams_tui.channel import Garbled, MessageChannel, Received
from teams_tui.engines.builtin.children import ChildProcess, Children
from teams_tui.log import logger, where_logged
from teams_tui.schema.base import FrozenModel
from teams_tui.schema.errors import NotRunning
from teams_tui.worker import protocol

# A child costs as much memory as several hundred agents, so a short burst does not call for another.
_BUSY_SHARE, _BUSY_SECONDS = 0.75, 2.0
_STUCK_SECONDS = 5
_SPARE_SECONDS = 3


class SharedChild:
    def __init__(self, process: ChildProcess, channel: MessageChannel) -> None:
        self.process = process
        self.channel = channel
        self.inboxes: dict[int, MemoryObjectSendStream[Received]] = {}
        self.is_ready = False
        self.has_had_work = True
        self.death: str | None = None
        """How it ended, in words."""
        self.cannot_start = False
        self._is_busy = False
        self._sample = (inf, 0.0)

    async def listen(self) -> None:
        try:
            with suppress(Garbled):
                while received := await self.channel.receive():
                    if inbox := self.inboxes.get(received.lane):
                        inbox.send_nowait(received)
                    elif isinstance(received.message, protocol.Ready):
                        self.is_ready, self._sample = True, self._measure()
            await self._let_exit()
        finally:
            self._note_death(*self.process.close())
            for inbox in self.inboxes.values():
                inbox.close()
            await self.channel.aclose()

    async def _let_exit(self) -> None:
        """Python closes its sockets a little before it exits, and its status would be lost to a kill."""
        with anyio.move_on_after(1):
            while self.process.is_running:
                await anyio.sleep(0.01)

    def _note_death(self, status: int, stderr: str) -> None:
        self.cannot_start = status >= 0 and not self.is_ready
        if status < 0:
            self.death = f"was killed by {signal.Signals(-status).name}"
        else:
            logger.error("A child exited with status %s. Its standard error ends:\n%s", status, stderr)
            lines = (line.strip(" |") for line in reversed(stderr.splitlines()))
            last_words = next((line for line in lines if any(map(str.isalpha, line))), "")
            self.death = f"exited with status {status}" + (f": {last_words}{where_logged()}" if last_words else "")

    async def drop(self, lane: int) -> None:
        """A child that does not answer may still be spending for that agent. Its others go on in a new one."""
        with suppress(NotRunning):
            with anyio.move_on_after(_STUCK_SECONDS if self.is_ready else None) as waited:
                await self.channel.request(protocol.Drop(), protocol.Dropped, lane=lane)
            if waited.cancelled_caught:
                self.process.kill()

    def is_busy(self) -> bool:
        then, used = self._sample
        if anyio.current_time() - then >= _BUSY_SECONDS:
            self._sample = now, total = self._measure()
            self._is_busy = total - used > _BUSY_SHARE * (now - then)
        return self._is_busy

    def _measure(self) -> tuple[float, float]:
        with suppress(psutil.Error):
            return anyio.current_time(), sum(psutil.Process(self.process.pid).cpu_times()[:2])
        return inf, 0.0


class Lane:
    def __init__(self, child: SharedChild, number: int, tasks: TaskGroup) -> None:
        self.child = child
        self._number = number
        self._tasks = tasks
        child.has_had_work = True
        child.inboxes[number], self._inbox = anyio.create_memory_object_stream[Received](inf)

    async def send(self, message: FrozenModel) -> None:
        await self.child.channel.send(message, lane=self._number)

    async def receive(self) -> Received | None:
        """None once the child has died."""
        return await anext(self._inbox, None)

    def close(self) -> None:
        self.child.inboxes.pop(self._number).close()
        self._inbox.close()
        if not self.child.death:
            self._tasks.start_soon(self.child.drop, self._number)


class Pool:
    def __init__(self, children: Children, tasks: TaskGroup) -> None:
        self._children = children
        self._tasks = tasks
        self._shared: list[SharedChild] = []
        self._apart: SharedChild | None = None
        self._numbers = count(1)
        self._starting = anyio.Lock(fast_acquire=True)
        self.on_trial = anyio.Semaphore(1)
        """Held by the one agent that is apart, until it has shown that it does not kill its child."""

    async def lane(self, api: str, *, apart: bool) -> Lane:
        async with self._starting:
            if apart and (not self._apart or self._apart.death):
                self._apart = await self._start(api, is_extra=True)
            child = self._apart if apart and self._apart else await self._least_busy(api)
            return Lane(child, next(self._numbers), self._tasks)

    async def _least_busy(self, api: str) -> SharedChild:
        self._shared = [child for child in self._shared if not child.death]
        if all(child.is_busy() for child in self._shared) and len(self._shared) < (os.cpu_count() or 1):
            self._shared.append(await self._start(api, is_extra=bool(self._shared)))
        return min(self._shared, key=lambda child: (not child.is_ready, child.is_busy(), len(child.inboxes)))

    async def _start(self, api: str, *, is_extra: bool) -> SharedChild:
        process = self._children.take()
        process.load(api)
        with anyio.CancelScope(shield=True):
            stream = await UNIXSocketStream.from_socket(process.socket.dup())
        process.socket.close()
        child = SharedChild(process, MessageChannel(stream, protocol.MESSAGES))
        self._tasks.start_soon(child.listen)
        if is_extra:
            self._tasks.start_soon(self._end_when_spare, child)
        return child

    async def _end_when_spare(self, child: SharedChild) -> None:
        """It gives its memory back."""
        while child.inboxes or not child.is_ready or child.has_had_work:
            child.has_had_work = False
            await anyio.sleep(_SPARE_SECONDS)
            if child.death:
                return
        child.death = "was no longer needed"
        child.process.kill()
