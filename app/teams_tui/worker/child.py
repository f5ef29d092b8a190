"""A child's life: agents come and go on its lanes, until its parent lets go."""

import os
import socket
import traceback

import anyio
from anyio.abc import UNIXSocketStream
from anyio.to_thread import current_default_thread_limiter

from teams_tui.channel import MessageChannel
from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import MAX_AGENTS
from teams_tui.schema.outages import Outage, QuotaSpent
from teams_tui.worker import protocol
from teams_tui.worker.connection import connect
from teams_tui.worker.loop import Loop
from teams_tui.worker.parent import Parent
from teams_tui.worker.replies import sound
from teams_tui.worker.search import search
from teams_tui.workspace.secrets import mask


def run(end: socket.socket) -> None:
    anyio.run(_serve, end)


async def _serve(end: socket.socket) -> None:
    channel = MessageChannel(await UNIXSocketStream.from_socket(end), protocol.MESSAGES)
    lanes: dict[int, Parent] = {}
    # Bedrock's SDK waits for each reply in a thread.
    current_default_thread_limiter().total_tokens += MAX_AGENTS
    await channel.send(protocol.Ready())
    async with anyio.create_task_group() as tasks:
        while received := await channel.receive():
            message, id, lane = received
            if isinstance(message, protocol.Setup):
                lanes[lane] = Parent(channel, lane)
                tasks.start_soon(_be_agent, message, lanes[lane])
            elif isinstance(message, protocol.Search):
                lanes[lane] = Parent(channel, lane)
                tasks.start_soon(_search, message, lanes[lane])
            elif isinstance(message, protocol.Drop):
                if lane in lanes:
                    lanes.pop(lane).drop()
                tasks.start_soon(channel.reply, id, protocol.Dropped())
            elif lane in lanes:
                lanes[lane].hear(message)
        # Nothing here is worth keeping.
        os._exit(0)


async def _be_agent(setup: protocol.Setup, parent: Parent) -> None:
    """Whatever goes wrong fails this agent's turn alone."""
    spec, loop = setup.spec, None
    assert spec.endpoint
    with parent.scope, parent.turns:
        async for go in parent.turns:
            try:
                loop = loop or Loop(setup, parent, await connect(spec.endpoint, spec.stall_seconds, spec.choice.effort))
                await loop.turn(go)
                over = protocol.TurnOver()
            except Exception as error:
                over = _failed(error, spec.workspace.secrets)
            await parent.tell(over)


async def _search(asked: protocol.Search, parent: Parent) -> None:
    with parent.scope, parent.turns:
        try:
            found = await search(asked)
        except Exception as error:
            found = protocol.Searched(text=sound(f"The search failed. {error}"))
        await parent.tell(found)


def _failed(error: Exception, secrets: frozenset[str]) -> protocol.TurnOver:
    if isinstance(error, UserError):
        words = mask(sound(str(error)), secrets)
        if isinstance(error, QuotaSpent):
            return protocol.TurnOver(error=words, outage="quota", until=error.until)
        return protocol.TurnOver(error=words, outage="down" if isinstance(error, Outage) else None)
    trace = "".join(traceback.format_exception(error))
    return protocol.TurnOver(
        error=mask(sound(f"{type(error).__name__}: {error}"), secrets), traceback=mask(sound(trace), secrets)
    )
