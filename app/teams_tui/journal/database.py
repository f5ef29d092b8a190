"""A journal's file: its format, its migrations, and what its errors mean to the user."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teams_tui.schema.errors import JournalError

FILE = "journal.db"

# Step N takes a journal from format N to format N + 1. Released steps never change.
MIGRATIONS = (
    """
    CREATE TABLE events (seq INTEGER PRIMARY KEY, at REAL NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL);
    CREATE TABLE entries (
        seq INTEGER PRIMARY KEY, at REAL NOT NULL, agent TEXT NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL
    );
    CREATE INDEX entries_by_agent ON entries (agent, type);
    CREATE TABLE listing (
        id TEXT PRIMARY KEY, kind TEXT, title TEXT, status TEXT, started REAL, tokens INTEGER, cost REAL
    );
    """,
    # Format 2 has the same tables. Its rows have names, and its links a form, that format 1 does not know.
    "",
)


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError, ValueError, KeyError) as error:
        # SQLite's operational errors are about the disk; the others are about what was read from it.
        if isinstance(error, sqlite3.OperationalError | OSError):
            raise JournalError(
                f"Cannot use the journal in {folder}: {error}. What it holds is kept. "
                "If the disk is full, free some space, then run `teams-tui resume`."
            ) from error
        reason = str(error).splitlines()[0]
        raise JournalError(f"The journal in {folder} is damaged ({reason}). It was left as it is.") from error


def connect(folder: Path, *, create: bool = False) -> sqlite3.Connection:
    """Open a journal in the current format, migrating an older one."""
    path = folder / FILE
    if create:
        path.touch(0o600)
    database = sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)
    try:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            raise JournalError(
                f"Session {folder.name} was stored by a newer teams-tui (format {version}; "
                f"this one reads up to {len(MIGRATIONS)}). Upgrade teams-tui to open it."
            )
        if not version and not create:
            raise ValueError("it has no format version")
        if create:
            database.execute("PRAGMA journal_mode = WAL")
        # With WAL, a commit then survives the death of the process without waiting for the disk.
        database.execute("PRAGMA synchronous = NORMAL")
        for number, step in enumerate(MIGRATIONS[version:], version + 1):
            database.executescript(f"BEGIN IMMEDIATE; {step} PRAGMA user_version = {number}; COMMIT;")
    except BaseException:
        database.close()
        raise
    return database
