"""The door of a session that another process runs.

The past is read from the journal, so that a visitor costs the session only what is new.
"""

import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import anyio

from teams_tui.journal.codec import decode
from teams_tui.journal.journal import Journal
from teams_tui.journal.session_store import is_live
from teams_tui.rules.machine import apply
from teams_tui.rules.state import State
from teams_tui.schema import errors
from teams_tui.schema.commands.base import UserCommand
from teams_tui.schema.errors import UserError, root_cause
from teams_tui.schema.events.base import Delta, Record
from teams_tui.session import replay
from teams_tui.session.attach.messages import KEY, Accepted, Halt, Hello, Order, Outcome, Updates, address
from teams_tui.session.client import Update
from teams_tui.session.core import StatePublisher
from teams_tui.worker.protocol import Line

_ANSWER_SECONDS = 30
# A lock that is let go, or a socket that appears, announces nothing.
_LOOK_AGAIN_SECONDS = 0.05


class Ended(UserError):
    """The session is not running, so nothing was asked of it."""

    def __init__(self, folder: Path) -> None:
        id = folder.name
        super().__init__(
            f"Session {id} is not running. `teams-tui show {id}` prints its result; `teams-tui resume {id}` opens it."
        )


class _Connection(NamedTuple):
    connection: socket.socket
    line: Line
    seq: int

    def close(self) -> None:
        self.connection.close()


def _is_running(folder: Path) -> bool:
    try:
        return is_live(folder)
    except FileNotFoundError:  # A session in which nothing was started leaves no folder.
        return False


async def _knock(folder: Path) -> _Connection | None:
    connection = socket.socket(socket.AF_UNIX)
    line, answer = Line(connection), None
    try:
        with suppress(OSError):
            with address(folder) as name:
                connection.connect(name)
            await line.send(Hello(key=(folder / KEY).read_text()))
            answer = await line.receive()
    finally:
        if not isinstance(answer, Accepted):
            connection.close()
    return _Connection(connection, line, answer.seq) if isinstance(answer, Accepted) else None


async def _enter(folder: Path) -> _Connection | None:
    """None if the session is not running. One that is starting, or saving its work as it stops, is waited for."""
    while _is_running(folder):
        if visit := await _knock(folder):
            return visit
        await anyio.sleep(_LOOK_AGAIN_SECONDS)
    return None


async def _visit(folder: Path) -> _Connection:
    with anyio.move_on_after(_ANSWER_SECONDS):
        if not (visit := await _enter(folder)):
            raise Ended(folder)
        return visit
    raise UserError(f"Session {folder.name} is running but does not answer. Its process may be suspended.")


def _order(number: int, command: UserCommand) -> Order:
    return Order(number=number, type=type(command).__name__, data=command.model_dump_json())


def _reply(outcome: Outcome | None) -> str:
    if not outcome:
        raise UserError("The session stopped before it answered.")
    if outcome.error:
        raise errors.BY_NAME.get(outcome.error, UserError)(outcome.text)
    return outcome.text


async def send_to_live(folder: Path, command: UserCommand) -> str:
    """Have the process that runs a session carry out one command. Raises Ended if there is none."""
    with closing(await _visit(folder)) as visit:
        await visit.line.send(_order(0, command))
        while isinstance(news := await visit.line.receive(), Updates):
            if news.outcomes:
                return _reply(news.outcomes[0])
    return _reply(None)


async def stop_live(folder: Path) -> None:
    """Returns once the session has saved its work and let go."""
    with closing(await _visit(folder)) as visit:
        await visit.line.send(Halt())
        while await visit.line.receive():
            pass
    if resumed := await _enter(folder):
        resumed.close()


class AttachedClient(StatePublisher):
    def __init__(self, journal: Journal, visit: _Connection) -> None:
        super().__init__(State())
        self._journal = journal
        self._visit: _Connection | None = visit
        self._numbers = count()
        self._outcomes: dict[int, Outcome] = {}
        for record in journal.events():
            if record.seq <= visit.seq:
                apply(record, self.state)
        self.state.seq = visit.seq

    async def send(self, command: UserCommand) -> str:
        if not (visit := self._visit):
            raise Ended(self._journal.folder)
        number = next(self._numbers)
        await visit.line.send(_order(number, command))
        await self.until(lambda: number in self._outcomes or self._visit is not visit)
        return _reply(self._outcomes.pop(number, None))

    async def past(self) -> list[Record]:
        return self._known(self._journal.events())

    async def history(self, agent: str) -> list[Record]:
        return self._known(self._journal.history(agent))

    def _known(self, records: list[Record]) -> list[Record]:
        """The journal runs ahead of what has arrived here."""
        return [record for record in records if record.seq <= self.state.seq]

    async def listen(self) -> None:
        """Keep the state up to date until the session ends."""
        while visit := self._visit:
            with closing(visit):
                while isinstance(news := await visit.line.receive(), Updates):
                    self._outcomes |= {outcome.number: outcome for outcome in news.outcomes}
                    self._take([one if isinstance(one, Delta) else decode([one])[0] for one in news.updates])
            self._visit = None
            self.wake()
            self._visit = await _enter(self._journal.folder)
            self._catch_up(self._visit.seq if self._visit else self._journal.last()[0])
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
    """Leaving stops nothing. If the session ends first, the door's state says so."""
    with closing(await _visit(folder)) as visit, closing(Journal(folder)) as journal:
        client = AttachedClient(journal, visit)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(client.listen)
                yield client
                tasks.cancel_scope.cancel()
        except BaseExceptionGroup as errors:
            raise root_cause(errors) from None
