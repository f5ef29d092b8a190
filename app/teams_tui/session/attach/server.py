"""Serves a live session to the user's other processes."""

import hmac
import os
import socket
from collections.abc import Callable
from contextlib import aclosing, suppress
from pathlib import Path

import anyio
from anyio.abc import UNIXSocketStream

from teams_tui.channel import Failure, Garbled, MessageChannel
from teams_tui.log import as_error, describe, logger
from teams_tui.schema.commands.base import UserCommand
from teams_tui.schema.errors import Error
from teams_tui.schema.events.base import Delta, Record, Row
from teams_tui.schema.events.entries import Blob
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.events.stored import encode
from teams_tui.session.attach.messages import KEY, MESSAGES, SOCKET, Accepted, Done, Hello, Stop, Updates, address
from teams_tui.session.client import Update
from teams_tui.session.core import Subscription
from teams_tui.session.session import LocalSession

# A client that reads nothing for this long is let go, so that its backlog stops growing. It can come back.
_PATIENCE_SECONDS = 30
_LARGEST_HELLO = 1000
# Few enough that the largest events still fit in one.
_UPDATES_A_MESSAGE = 20


class AttachServer:
    def __init__(self, session: LocalSession, stop: Callable[[], None]) -> None:
        self.clients = 0
        self._session = session
        self._stop = stop
        self._key = os.urandom(16).hex()

    async def serve(self) -> None:
        """Until cancelled. A session that cannot be attached to still does its work."""
        folder = self._session.core.journal.folder
        try:
            with socket.socket(socket.AF_UNIX) as listener:
                self._listen(listener, folder)
                async with anyio.create_task_group() as connections:
                    while True:
                        await anyio.wait_readable(listener)
                        with suppress(BlockingIOError, ConnectionError):
                            connections.start_soon(self._admit, listener.accept()[0])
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

    async def _admit(self, connection: socket.socket) -> None:
        """What cannot be read ends that connection, and nothing else."""
        async with aclosing(MessageChannel(await UNIXSocketStream.from_socket(connection), MESSAGES)) as channel:
            try:
                if await self._has_key(channel):
                    await self._serve_client(channel)
            except Garbled as error:
                logger.warning("A client was let go: %s", error)
                with anyio.move_on_after(1):
                    await channel.send(Failure.of(error))

    async def _has_key(self, channel: MessageChannel) -> bool:
        with anyio.move_on_after(_PATIENCE_SECONDS):
            received = await channel.receive(_LARGEST_HELLO)
            if received and isinstance(hello := received.message, Hello):
                return hmac.compare_digest(hello.key.encode(), self._key.encode())
        return False

    async def _serve_client(self, channel: MessageChannel) -> None:
        self.clients += 1
        try:
            with self._session.follow() as subscription:
                await _Connection(self._session, channel, subscription, self._stop).serve()
        finally:
            self.clients -= 1
            self._session.core.wake()


class _Connection:
    def __init__(
        self, session: LocalSession, channel: MessageChannel, subscription: Subscription, stop: Callable[[], None]
    ) -> None:
        self._session = session
        self._channel = channel
        self._subscription = subscription
        self._stop = stop
        self._seq = session.state.seq
        self._replies: list[tuple[int, Done | Error]] = []

    async def serve(self) -> None:
        # A command that has begun, such as an apply, is finished even if its sender leaves.
        async with anyio.create_task_group() as commands, anyio.create_task_group() as talk:
            talk.start_soon(self._keep_informed, talk.cancel_scope)
            with suppress(Garbled):
                while received := await self._channel.receive():
                    if isinstance(received.message, UserCommand):
                        commands.start_soon(self._run, received.message, received.id)
                    elif isinstance(received.message, Stop):
                        self._stop()
            talk.cancel_scope.cancel()

    async def _run(self, command: UserCommand, id: int) -> None:
        reply: Done | Error
        try:
            reply = Done(text=await self._session.send(command))
        except Exception as error:
            reply = as_error(error)
        self._replies.append((id, reply))
        self._subscription.put([])

    async def _keep_informed(self, talk: anyio.CancelScope) -> None:
        await self._channel.send(Accepted(seq=self._seq))
        async for updates in self._subscription:
            replies, self._replies = self._replies, []
            encoded = tuple(filter(None, map(_encode, updates)))
            with anyio.move_on_after(_PATIENCE_SECONDS) as waiting:
                for start in range(0, len(encoded), _UPDATES_A_MESSAGE):
                    await self._channel.send(Updates(updates=encoded[start : start + _UPDATES_A_MESSAGE]))
                for id, reply in replies:
                    await self._channel.reply(id, reply)
            if waiting.cancelled_caught:
                talk.cancel()


def _encode(update: Update) -> Row | Delta | None:
    if not isinstance(update, Record):
        return update
    return None if isinstance(update.event, Blob) else encode(update)
