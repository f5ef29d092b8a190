"""Appending and reading one session's events."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from teams_tui.journal.codec import decode
from teams_tui.journal.database import FILE, connect, explained
from teams_tui.journal.images import ImageStore
from teams_tui.schema.events.base import Record, Row
from teams_tui.schema.events.changes import Replacement
from teams_tui.schema.events.entries import Began, Blob, Compacted, Entry, ToolEnded
from teams_tui.schema.events.stored import STORED_NAMES, encode
from teams_tui.schema.listing import Listing

_SYNC_AFTER_SECONDS = 1
_EVENTS = "SELECT seq, at, type, data FROM events WHERE seq > ? ORDER BY seq"


class Journal:
    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.folder = folder
        self.images = ImageStore(folder)
        self._listing: Listing | None = None
        self._sync: threading.Timer | None = None
        with explained(folder):
            self._database = connect(folder, create=create)

    def close(self) -> None:
        if sync := self._sync:
            sync.cancel()
            self._sync_to_disk()
        self._database.close()

    def append(self, records: list[Record], listing: Listing | None) -> None:
        """All or nothing."""
        with explained(self.folder):
            self._append(records, listing)
            # Files that were replaced must not outlast, in a power cut, the record by which they are undone.
            if any(isinstance(record.event, Replacement) for record in records):
                self._database.execute("PRAGMA wal_checkpoint(PASSIVE)")
        if not self._sync:
            self._sync = threading.Timer(_SYNC_AFTER_SECONDS, self._sync_to_disk)
            self._sync.daemon = True
            self._sync.start()

    def _sync_to_disk(self) -> None:
        """In a thread, so that no commit waits for the disk. SQLite holds no lock on this file."""
        self._sync = None
        with suppress(OSError), (self.folder / f"{FILE}-wal").open("rb") as log:
            os.fsync(log.fileno())

    def _append(self, records: list[Record], listing: Listing | None) -> None:
        with self._database as database:
            for record in records:
                if isinstance(event := record.event, Entry):
                    database.execute("INSERT INTO entries VALUES (?1, ?2, ?5, ?3, ?4)", (*encode(record), event.agent))
                else:
                    database.execute("INSERT INTO events VALUES (?, ?, ?, ?)", encode(record))
            if listing and listing != self._listing:
                database.execute("REPLACE INTO listing VALUES (?, ?, ?, ?, ?, ?, ?)", listing)
                self._listing = listing

    def events(self, after: int = 0) -> list[Record]:
        """Everything but the agents' histories."""
        return self._read(_EVENTS, after)

    def rows(self) -> list[Row]:
        """The same as they were stored, which is what an audit checks."""
        with explained(self.folder):
            return list(map(Row._make, self._database.execute(_EVENTS, (0,))))

    def has_replacement(self, write: str) -> bool:
        """Whether the apply, undo or redo of this id is recorded."""
        names = [STORED_NAMES[kind] for kind in Replacement.__subclasses__()]
        query = "SELECT 1 FROM events WHERE type IN (?, ?, ?) AND json_extract(data, '$.write') = ?"
        with explained(self.folder):
            return self._database.execute(query, (*names, write)).fetchone() is not None

    def last(self) -> tuple[int, float]:
        """The sequence number and time of the newest record."""
        query = "SELECT max(seq), at FROM events UNION SELECT max(seq), at FROM entries ORDER BY 1 DESC"
        with explained(self.folder):
            seq, at = self._database.execute(query).fetchone()
        return seq or 0, at or 0.0

    def history(self, agent: str) -> list[Record]:
        """All that an agent read, said and did, for people."""
        query = "SELECT seq, at, type, data FROM entries WHERE agent = ? AND type != ? ORDER BY seq"
        return self._read(query, agent, STORED_NAMES[Blob])

    def result_of(self, agent: str, call_id: str) -> ToolEnded:
        query = """
            SELECT seq, at, type, data FROM entries WHERE agent = ? AND type = ? AND json_extract(data, '$.call_id') = ?
            ORDER BY seq DESC LIMIT 1
        """
        (record,) = self._read(query, agent, STORED_NAMES[ToolEnded], call_id)
        assert isinstance(record.event, ToolEnded)
        return record.event

    def conversation(self, agent: str) -> list[Entry]:
        """The part of an agent's history that its model still sees, for its engine."""
        with explained(self.folder):
            records = decode(self.conversation_rows(agent))
        return [record.event for record in records if isinstance(record.event, Entry)]

    def conversation_rows(self, agent: str) -> list[Row]:
        query = """
            SELECT seq, at, type, data FROM entries WHERE agent = ?1 AND type != ?2 AND seq >=
                (SELECT coalesce(max(seq), 0) FROM entries WHERE agent = ?1 AND type IN (?2, ?3))
            ORDER BY seq
        """
        with explained(self.folder):
            rows = self._database.execute(query, (agent, STORED_NAMES[Began], STORED_NAMES[Compacted]))
            return list(map(Row._make, rows))

    def _read(self, query: str, *parameters: str | int) -> list[Record]:
        with explained(self.folder):
            return decode(self._database.execute(query, parameters))
