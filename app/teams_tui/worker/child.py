"""A child's life: one agent, turn after turn, until its parent lets go."""

import os
import socket

import anyio

from teams_tui.worker import protocol
from teams_tui.worker.loop import Loop
from teams_tui.worker.parent import Parent
from teams_tui.workspace.processes import adopt_orphans, end_tree


def run(end: socket.socket) -> None:
    anyio.run(_live, end)


async def _live(end: socket.socket) -> None:
    parent = Parent(protocol.Line(end))
    loop: Loop | None = None

    async def work() -> None:
        nonlocal loop
        await parent.tell(protocol.Started(pid=os.getpid()))
        setup = await parent.next()
        assert isinstance(setup, protocol.Setup)
        adopt_orphans(setup.spec.sandbox.tree)
        loop = Loop(setup, parent)
        while isinstance(go := await parent.next(), protocol.Go):
            await parent.tell(protocol.TurnOver(error=await loop.turn(resuming=go.resuming)))

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(work)
        await parent.listen()
        if loop and loop.ran_commands:
            await end_tree(loop.spec.sandbox.tree)
        # Nothing here is worth keeping, and unwinding would wait for answers that cannot come.
        os._exit(0)
