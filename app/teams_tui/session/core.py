"""The one way in which anything changes: command, rules, events, journal, and only then effects and view."""

import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anyio

from teams_tui.journal.journal import Journal
from teams_tui.log import as_fault
from teams_tui.rules import dispatch
from teams_tui.rules.dispatch import begin
from teams_tui.rules.session_result import listing
from teams_tui.rules.state import State
from teams_tui.rules.stopwatch import Stopwatch
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.base import Command
from teams_tui.schema.errors import Error, JournalError, UserError
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.entries import Entry
from teams_tui.schema.events.session import Slept
from teams_tui.session.client import Update
from teams_tui.workspace.concurrency import HEARTBEAT_SECONDS


class Subscription:
    """Collects updates for a follower, who takes all that have come whenever it is ready."""

    def __init__(self) -> None:
        self._updates: list[Update] = []
        self._arrived = anyio.Event()

    def put(self, updates: list[Update]) -> None:
        self._updates += updates
        self._arrived.set()

    def take(self) -> list[Update]:
        updates, self._updates, self._arrived = self._updates, [], anyio.Event()
        return updates

    def __aiter__(self) -> AsyncIterator[list[Update]]:
        return self

    async def __anext__(self) -> list[Update]:
        await self._arrived.wait()
        return self.take()


class StatePublisher:
    """A state, and those who follow or wait on it."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._subscriptions: list[Subscription] = []
        self._waiters: dict[anyio.Event, Callable[[], object]] = {}

    @contextmanager
    def follow(self) -> Iterator[Subscription]:
        self._subscriptions.append(subscription := Subscription())
        try:
            yield subscription
        finally:
            self._subscriptions.remove(subscription)

    def publish(self, updates: list[Update]) -> None:
        for subscription in self._subscriptions:
            subscription.put(updates)

    def wake(self) -> None:
        for woken, condition in self._waiters.items():
            if condition():
                woken.set()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._waiters[woken := anyio.Event()] = condition
            try:
                await woken.wait()
            finally:
                del self._waiters[woken]


def _changes_state(tx: Tx) -> bool:
    """An agent's history does not, and that is most of what a tool call records."""
    return not all(isinstance(record.event, Entry) for record in tx.records)


class Core(StatePublisher):
    """Commits take about 0.1 ms and run on the event loop, so nothing can come between an event and its journaling."""

    def __init__(self, journal: Journal, state: State, react: Callable[[Event], None]) -> None:
        super().__init__(state)
        self.journal = journal
        self.failure: Error | None = None
        self._react = react
        self._awake_at: float | None = None
        """When this process was last seen to run, while agents work."""

    @property
    def folder(self) -> Path:
        return self.journal.folder

    def execute(self, command: Command) -> Any:
        self._notice_sleep()
        with self._transaction() as tx:
            return dispatch.execute(command, tx)

    def record(self, *events: Event) -> None:
        """Journal facts that need no decision."""
        self._notice_sleep()
        with self._transaction() as tx:
            for event in events:
                tx.emit(event)
            if _changes_state(tx):
                dispatch.advance(tx)

    def fail(self, error: Error) -> None:
        """Take no more commands. Whoever runs the session then stops it, resumably."""
        self.failure = error
        self.wake()

    @contextmanager
    def _transaction(self) -> Iterator[Tx]:
        if self.failure:
            raise self.failure
        tx = begin(self.state, time.time())
        try:
            yield tx
            if tx.records:
                self.journal.append(tx.records, listing(self.state) if _changes_state(tx) else None)
        except Exception as error:
            if isinstance(error, UserError) and not tx.records:
                raise
            # The state may now be ahead of the journal. Nothing may act on it, and `resume` reads the journal anew.
            failure = error if isinstance(error, JournalError) else as_fault(error)
            self.fail(failure)
            raise failure from None
        if tx.records:
            self._announce(tx)

    def _announce(self, tx: Tx) -> None:
        for record in tx.records:
            self._react(record.event)
        self.publish(list(tx.records))
        self.wake()

    async def watch_for_sleep(self) -> None:
        """Until cancelled. Time that this process spends suspended or asleep is taken off every clock."""
        while True:
            await self.until(lambda: self.state.working)
            self._awake_at = time.time()
            while self.state.working:
                await anyio.sleep(HEARTBEAT_SECONDS)
                self._notice_sleep()
            self._awake_at = None

    def _notice_sleep(self) -> None:
        if (before := self._awake_at) is not None:
            self._awake_at = time.time()
            if (gap := self._awake_at - before) > 2 * HEARTBEAT_SECONDS:
                self.record(Slept(seconds=gap))

    async def run_out(self, clock: Callable[[], Stopwatch], limit: Callable[[], float | None]) -> None:
        """Return once the clock has run for the limit. Both may change meanwhile."""
        while True:
            await self.until(lambda: clock().since is not None and limit() is not None)
            self._notice_sleep()
            watch = clock()
            if (left := (limit() or 0) - watch.read(time.time())) <= 0:
                return
            with anyio.move_on_after(left):
                await self.until(lambda watch=watch: clock() is not watch)  # type: ignore[misc]
