"""Follows a session, and keeps what the screen needs beyond its state."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable
from heapq import merge
from operator import attrgetter

import anyio.lowlevel

from teams_tui.rules.state import LEADER
from teams_tui.schema.events.base import AgentEvent, Delta, Record
from teams_tui.schema.events.entries import Entry, ToolStarted
from teams_tui.session.client import SessionClient, Update
from teams_tui.ui.view.chat import Chat
from teams_tui.ui.view.live_activity import LiveActivities
from teams_tui.ui.view.transcript import Transcript, is_shown
from teams_tui.ui.view.wakes import Wakes

_KEPT_TRANSCRIPTS = 8
_TAKEN_AT_ONCE = 250


async def _in_order(*sources: Iterable[Record]) -> AsyncIterator[Record]:
    """Merged by sequence number, with pauses for the core, which shares the event loop."""
    for number, record in enumerate(merge(*sources, key=attrgetter("seq")), 1):
        yield record
        if not number % _TAKEN_AT_ONCE:
            await anyio.lowlevel.checkpoint()


class SessionView:
    def __init__(self, client: SessionClient, clock: Callable[[], float], key: Callable[[str], str]) -> None:
        self._client = client
        self.activities = LiveActivities()
        self.chat = Chat(client.state, self.activities, clock, key)
        self._wakes = Wakes(client.state)
        self._caught_up = anyio.Event()
        self._past_seq = self._leader_seq = 0
        self._transcripts: dict[str, Transcript] = {}
        self._loading: list[tuple[str, list[Record]]] = []
        self._verdicts: defaultdict[str, list[Record]] = defaultdict(list)
        """By agent, the events that its transcript shows and its history lacks."""

    async def catch_up(self) -> None:
        """Call once, after starting to follow and before the first `take`."""
        past = await self._client.past()
        self._past_seq = past[-1].seq if past else 0
        said = await self._client.history(LEADER) if LEADER in self._client.state.agents else []
        # What the leader said after `past` was read is followed, in its place among the other events.
        said = [record for record in said if record.seq <= self._past_seq]
        async for record in _in_order(past, said):
            self._file(record)
        self._leader_seq = said[-1].seq if said else 0
        self._caught_up.set()
        await self._find_calls_under_way()

    async def _find_calls_under_way(self) -> None:
        state = self._client.state
        for address in list(state.working):
            # A call from before the last launch, or from an earlier turn, never got its result and never will.
            since = max([state.launch_seq, *(record.seq for record in self._verdicts.get(address, [])[-1:])])
            for record in (await self._client.history(address))[-1:]:
                if record.seq > since and isinstance(record.event, ToolStarted):
                    self.activities.take(record.event)
            await anyio.lowlevel.checkpoint()

    def take(self, updates: list[Update]) -> list[Record]:
        """Returns the records that are news."""
        news = []
        for update in updates:
            if isinstance(update, Delta):
                self.activities.stream(update)
                continue
            event = update.event
            if update.seq > (self._leader_seq if isinstance(event, Entry) else self._past_seq):
                self._file(update)
                news.append(update)
            if isinstance(event, AgentEvent):
                self.activities.take(event)
                if transcript := self._transcripts.get(event.agent):
                    transcript.take(update)
                for address, missed in self._loading:
                    if address == event.agent:
                        missed.append(update)
        return news

    def _file(self, record: Record) -> None:
        self.chat.take(record.event)
        self._wakes.take(record)
        if isinstance(record.event, AgentEvent) and is_shown(record):
            self._verdicts[record.event.agent].append(record)

    def at_hand(self, address: str) -> Transcript | None:
        if transcript := self._transcripts.pop(address, None):
            self._transcripts[address] = transcript
        return transcript

    async def load(self, address: str) -> Transcript:
        """It is kept up to date, and at hand, until several others have been asked for."""
        await self._caught_up.wait()
        transcript = Transcript(self._client.state.agents[address], self.activities, self._wakes)
        missed: list[Record] = []
        self._loading.append(loading := (address, missed))
        try:
            history = await self._client.history(address)
            known = [*self._verdicts.get(address, ()), *missed]
            async for record in _in_order(history, sorted(known, key=attrgetter("seq"))):
                transcript.take(record)
        finally:
            self._loading = [other for other in self._loading if other is not loading]
        for record in missed:
            transcript.take(record)
        self._transcripts[address] = transcript
        if len(self._transcripts) > _KEPT_TRANSCRIPTS:
            del self._transcripts[next(iter(self._transcripts))]
        return transcript
