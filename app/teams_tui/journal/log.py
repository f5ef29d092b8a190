"""Appending and reading one session's events."""

from collections.abc import Iterable
from pathlib import Path

from teams_tui.schema.events.base import Event, Record
from teams_tui.schema.events.entries import Began, Blob, Compacted, Entry
from teams_tui.schema.listing import Listing

from .database import connect, explained


class Journal:
    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.folder = folder
        self._listing: Listing | None = None
        with explained(folder):
            self._database = connect(folder, create=create)

    def close(self) -> None:
        self._database.close()

    def append(self, records: list[Record], listing: Listing | None) -> None:
        """All or nothing."""
        with explained(self.folder), self._database as database:
            for seq, at, event in records:
                # By field name, and with defaults spelled out, so that a later change of one rewrites no history.
                row = (seq, at, type(event).__name__, event.model_dump_json(by_alias=False))
                if isinstance(event, Entry):
                    database.execute("INSERT INTO entries VALUES (?1, ?2, ?5, ?3, ?4)", (*row, event.agent))
                else:
                    database.execute("INSERT INTO events VALUES (?, ?, ?, ?)", row)
            if listing and listing != self._listing:
                database.execute("REPLACE INTO listing VALUES (?, ?, ?, ?, ?, ?, ?)", listing)
                self._listing = listing

    def events(self) -> list[Record]:
        """Everything but the agents' histories."""
        return self._read("SELECT seq, at, type, data FROM events ORDER BY seq")

    def last(self) -> tuple[int, float]:
        """The sequence number and time of the newest record."""
        query = "SELECT max(seq), at FROM events UNION SELECT max(seq), at FROM entries ORDER BY 1 DESC"
        with explained(self.folder):
            seq, at = self._database.execute(query).fetchone()
        return seq or 0, at or 0.0

    def history(self, agent: str) -> list[Record]:
        """All that an agent read, said and did, for people."""
        query = "SELECT seq, at, type, data FROM entries WHERE agent = ? AND type != ? ORDER BY seq"
        return self._read(query, agent, Blob.__name__)

    def conversation(self, agent: str) -> list[Entry]:
        """The part of an agent's history that its model still sees, for its engine."""
        query = """
            SELECT seq, at, type, data FROM entries WHERE agent = ?1 AND seq >=
                (SELECT coalesce(max(seq), 0) FROM entries WHERE agent = ?1 AND type IN (?2, ?3))
            ORDER BY seq
        """
        records = self._read(query, agent, Began.__name__, Compacted.__name__)
        return [record.event for record in records if isinstance(record.event, Entry)]

    def _read(self, query: str, *parameters: str) -> list[Record]:
        with explained(self.folder):
            return decode(self._database.execute(query, parameters))


def decode(rows: Iterable[tuple[int, float, str, str]]) -> list[Record]:
    return [Record(seq, at, Event.types[kind].model_validate_json(data)) for seq, at, kind, data in rows]
