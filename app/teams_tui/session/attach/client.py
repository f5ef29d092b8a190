"""A client of a session that another process runs.

The past is read from the journal, so that a client costs the session only what is new.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing
from pathlib import Path
from typing import NamedTuple

import anyio
from anyio.to_thread import run_sync

from teams_tui.channel import MessageChannel
from teams_tui.journal.codec import decode
from teams_tui.journal.journal import Journal
from teams_tui.journal.session_store import is_live
from teams_tui.rules import dispatch
from teams_tui.rules.dispatch import apply
from teams_tui.rules.session_result import is_busy
from teams_tui.rules.state import State
from teams_tui.schema.commands.base import UserCommand
from teams_tui.schema.errors import NotRunning, UserError
from teams_tui.schema.events.base import Delta, Record
from teams_tui.session import replay
from teams_tui.session.attach.messages import KEY, MESSAGES, Accepted, Done, Hello, Stop, Updates, address
from teams_tui.session.client import Update
from teams_tui.session.core import StatePublisher
from teams_tui.workspace.concurrency import task_group

_ANSWER_SECONDS = 30
# A lock that is let go, or a socket that appears, announces nothing.
_LOOK_AGAIN_SECONDS = 0.05


def not_running(folder: Path) -> NotRunning:
    id = folder.name
    return NotRunning(
        f"Session {id} is not running. `teams-tui show {id}` prints its result; `teams-tui resume {id}` opens it."
    )


class _Connection(NamedTuple):
    channel: MessageChannel
    seq: int


def _is_running(folder: Path) -> bool:
    try:
        return is_live(folder)
    except FileNotFoundError:  # A session in which nothing was started leaves no folder.
        return False


async def _say_hello(folder: Path) -> _Connection | None:
    async with AsyncExitStack() as stack:
        try:
            with address(folder) as name:
                channel = MessageChannel(await anyio.connect_unix(name), MESSAGES)
            stack.push_async_callback(channel.aclose)
            await channel.send(Hello(key=(folder / KEY).read_text()))
        except OSError:
            return None
        if (received := await channel.receive()) and isinstance(received.message, Accepted):
            stack.pop_all()
            return _Connection(channel, received.message.seq)
    return None


async def _wait_for_connection(folder: Path) -> _Connection | None:
    """None if the session is not running. One that is starting, or saving its work as it stops, is waited for."""
    while _is_running(folder):
        if connection := await _say_hello(folder):
            return connection
        await anyio.sleep(_LOOK_AGAIN_SECONDS)
    return None


async def _connect(folder: Path) -> _Connection:
    with anyio.move_on_after(_ANSWER_SECONDS):
        if not (connection := await _wait_for_connection(folder)):
            raise not_running(folder)
        return connection
    raise UserError(
        f"Session {folder.name} is running but does not answer. Its process may be suspended, or of an earlier release."
    )


async def _drain(channel: MessageChannel) -> None:
    while await channel.receive():
        pass


async def send_to_live(folder: Path, command: UserCommand) -> str:
    """Have the process that runs a session carry out one command. Raises NotRunning if there is none."""
    async with aclosing((await _connect(folder)).channel) as channel, task_group() as tasks:
        tasks.start_soon(_drain, channel)
        done = await channel.request(command, Done)
    return done.text


async def stop_live(folder: Path) -> None:
    """Returns once the session has saved its work and let go."""
    async with aclosing((await _connect(folder)).channel) as channel:
        await channel.send(Stop())
        await _drain(channel)
    if resumed := await _wait_for_connection(folder):
        await resumed.channel.aclose()


class AttachedClient(StatePublisher):
    def __init__(self, journal: Journal, state: State, connection: _Connection) -> None:
        super().__init__(state)
        self._journal = journal
        self._connection: _Connection | None = connection
        state.seq = connection.seq

    async def send(self, command: UserCommand) -> str:
        if not self._connection:
            raise not_running(self._journal.folder)
        return (await self._connection.channel.request(command, Done)).text

    @property
    def is_done(self) -> bool:
        return not self.state.live or not is_busy(self.state)

    async def past(self, after: int = 0) -> list[Record]:
        return await replay.read_beside(self._journal.folder, self.state.seq, lambda journal: journal.events(after))

    async def history(self, agent: str) -> list[Record]:
        return await replay.read_beside(self._journal.folder, self.state.seq, lambda journal: journal.history(agent))

    async def listen(self) -> None:
        """Keep the state up to date until the session ends."""
        while connection := self._connection:
            async with aclosing(connection.channel) as channel:
                while received := await channel.receive():
                    if isinstance(news := received.message, Updates):
                        self._take([one if isinstance(one, Delta) else decode([one])[0] for one in news.updates])
            self._connection = None
            self._connection = await _wait_for_connection(self._journal.folder)
            self._catch_up(self._connection.seq if self._connection else self._journal.last()[0])
        self.publish(list(replay.mark_stopped(self.state)))
        self.wake()

    def _catch_up(self, until: int) -> None:
        def missed(records: list[Record]) -> list[Record]:
            return [record for record in records if self.state.seq < record.seq <= until]

        events = missed(self._journal.events())
        agents = {*self.state.working, *(getattr(record.event, "agent", "") for record in events)}
        entries = [record for agent in agents for record in missed(self._journal.history(agent))]
        self._take(sorted([*events, *entries], key=lambda record: record.seq))

    def _take(self, updates: Sequence[Update]) -> None:
        for update in updates:
            if isinstance(update, Record):
                apply(update, self.state)
        self.publish(list(updates))
        self.wake()


@asynccontextmanager
async def attach_to(folder: Path) -> AsyncIterator[AttachedClient]:
    """Leaving stops nothing. If the session ends first, the client's state says so."""
    connection = await _connect(folder)
    async with aclosing(connection.channel):
        with closing(Journal(folder)) as journal:
            past = await replay.read_beside(folder, connection.seq, Journal.events)
            client = AttachedClient(journal, await run_sync(dispatch.replay, past), connection)
            async with task_group() as tasks:
                tasks.start_soon(client.listen)
                yield client
