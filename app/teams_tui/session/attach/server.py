"""Serves a live session's door to the user's other processes."""

import hmac
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import anyio

from teams_tui.schema.commands.user import USER_COMMANDS
from teams_tui.schema.errors import describe
from teams_tui.schema.events.base import Delta, Record
from teams_tui.schema.events.entries import Blob
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.events.stored import Row, encode
from teams_tui.session.attach.messages import KEY, SOCKET, Accepted, Halt, Hello, Order, Outcome, Updates, address
from teams_tui.session.client import Update
from teams_tui.session.core import Subscription
from teams_tui.session.session import Session
from teams_tui.worker.protocol import Line

# A visitor that reads nothing for this long is let go, so that its backlog stops growing. It can come back.
_PATIENCE_SECONDS = 30


class AttachServer:
    def __init__(self, session: Session, halt: Callable[[], None]) -> None:
        self.clients = 0
        self._session = session
        self._halt = halt
        self._key = os.urandom(16).hex()

    async def serve(self) -> None:
        """Until cancelled. A session that cannot be attached to still does its work."""
        folder = self._session.core.journal.folder
        try:
            with socket.socket(socket.AF_UNIX) as listener:
                self._listen(listener, folder)
                async with anyio.create_task_group() as visits:
                    while True:
                        await anyio.wait_readable(listener)
                        with suppress(BlockingIOError, ConnectionError):
                            visits.start_soon(self._visit, listener.accept()[0])
        except* OSError as errors:
            self._session.core.record(Noticed(text=f"This session cannot be attached to: {describe(errors)}"))
        finally:
            with suppress(OSError):
                (folder / SOCKET).unlink()

    def _listen(self, listener: socket.socket, folder: Path) -> None:
        (folder / SOCKET).unlink(missing_ok=True)
        (folder / KEY).touch(0o600)
        (folder / KEY).write_text(self._key)
        with address(folder) as name:
            listener.bind(name)
        (folder / SOCKET).chmod(0o600)
        listener.setblocking(False)
        listener.listen()

    async def _visit(self, connection: socket.socket) -> None:
        # What cannot be read ends that visit, and nothing else.
        with connection, suppress(KeyError, ValueError, OSError):
            line = Line(connection)
            with anyio.fail_after(_PATIENCE_SECONDS):
                knock = await line.receive()
            if isinstance(knock, Hello) and hmac.compare_digest(knock.key.encode(), self._key.encode()):
                self.clients += 1
                try:
                    await self._entertain(line)
                finally:
                    self.clients -= 1
                    self._session.core.wake()

    async def _entertain(self, line: Line) -> None:
        outcomes: list[Outcome] = []

        async def carry_out(order: Order, subscription: Subscription) -> None:
            try:
                text = await self._session.send(USER_COMMANDS[order.type].model_validate_json(order.data))
                outcomes.append(Outcome(number=order.number, text=text))
            except Exception as error:
                outcomes.append(Outcome(number=order.number, text=describe(error), error=type(error).__name__))
            subscription.put([])

        async def tell(subscription: Subscription, seq: int, scope: anyio.CancelScope) -> None:
            await line.send(Accepted(seq=seq))
            async for updates in subscription:
                news = Updates(updates=tuple(filter(None, map(_encode, updates))), outcomes=tuple(outcomes))
                outcomes.clear()
                with anyio.move_on_after(_PATIENCE_SECONDS) as waiting:
                    await line.send(news)
                if waiting.cancelled_caught:
                    scope.cancel()

        # A command that has begun, such as an apply, is finished even if its sender leaves.
        async with anyio.create_task_group() as orders:
            with self._session.follow() as subscription:
                seq = self._session.state.seq
                async with anyio.create_task_group() as talk:
                    talk.start_soon(tell, subscription, seq, talk.cancel_scope)
                    with suppress(KeyError, ValueError, OSError):
                        while message := await line.receive():
                            if isinstance(message, Order):
                                orders.start_soon(carry_out, message, subscription)
                            elif isinstance(message, Halt):
                                self._halt()
                    talk.cancel_scope.cancel()


def _encode(update: Update) -> Row | Delta | None:
    if not isinstance(update, Record):
        return update
    return None if isinstance(update.event, Blob) else encode(update)
