"""A child's life: one agent, turn after turn, until its parent lets go."""

import os
import socket

import anyio
from anyio.abc import UNIXSocketStream

from teams_tui.channel import MessageChannel
from teams_tui.worker import protocol
from teams_tui.worker.loop import Loop
from teams_tui.worker.parent import Parent


def run(end: socket.socket) -> None:
    anyio.run(_live, end)


async def _live(end: socket.socket) -> None:
    parent = Parent(MessageChannel(await UNIXSocketStream.from_socket(end), protocol.MESSAGES))

    async def work() -> None:
        await parent.tell(protocol.Started(pid=os.getpid()))
        setup = await parent.next()
        assert isinstance(setup, protocol.Setup)
        loop = Loop(setup, parent)
        while isinstance(go := await parent.next(), protocol.Go):
            await parent.tell(protocol.TurnOver(error=await loop.turn(resuming=go.resuming)))

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(work)
        await parent.listen()
        # Nothing here is worth keeping.
        os._exit(0)
