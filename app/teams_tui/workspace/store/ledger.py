"""Who changed what. Each change that a scan finds is claimed by the writes that were under way."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from teams_tui.workspace.disk import folders_above, is_within, look
from teams_tui.workspace.git.history import Edit
from teams_tui.workspace.git.objects import Version
from teams_tui.workspace.processes import DIED
from teams_tui.workspace.secrets import is_secret_file

_TABLES = """
CREATE TABLE IF NOT EXISTS open_writes (write TEXT PRIMARY KEY, about TEXT, pid INTEGER, born REAL, began INTEGER);
CREATE TABLE IF NOT EXISTS changes (
    number INTEGER PRIMARY KEY, path BLOB, before_mode INTEGER, before_blob TEXT, after_mode INTEGER, after_blob TEXT
);
CREATE TABLE IF NOT EXISTS claims (write TEXT, number INTEGER, doubt INTEGER, PRIMARY KEY (write, number));
CREATE INDEX IF NOT EXISTS claims_by_change ON claims (number);
"""

_LOCK_FILES = ("Cargo.lock", "uv.lock", "go.sum", "pnpm-lock.yaml")
"""Building brings these up to date, and nobody edits them by hand."""

WriteKind = Literal["file", "command", "check", "background"]


class Doubt(IntEnum):
    NONE = 0
    UNEXPECTED = 1
    """It came during a check, or while only a background process ran. The user is as likely to have made it."""
    UNKNOWN = 2
    """It came after a kill, or while another's command ran too."""


class WriteWindow(NamedTuple):
    """A stretch of time in which an agent may change files."""

    id: str
    kind: WriteKind
    paths: list[str]
    """The files that a file tool writes, or else where the agent was told to work."""
    session: str
    """Its session's folder."""


class Attributed(NamedTuple):
    number: int
    edit: Edit
    doubt: Doubt


class _Open(NamedTuple):
    write: WriteWindow
    died_ns: int | None
    """For one whose process is gone: when it went, or 0 if that is not known."""


class Ledger:
    def __init__(self, database: sqlite3.Connection, root: Path) -> None:
        self._database = database
        self._root = root
        database.executescript(_TABLES)

    def open(self, write: WriteWindow) -> None:
        row = (write.id, json.dumps(write), os.getpid(), psutil.Process().create_time(), time.time_ns())
        self._database.execute("REPLACE INTO open_writes VALUES (?, ?, ?, ?, ?)", row)

    def close(self, id: str) -> None:
        self._database.execute("DELETE FROM open_writes WHERE write = ?", (id,))

    def under_way(self) -> dict[str, WriteWindow]:
        return {each.write.id: each.write for each in self._open()}

    def close_abandoned(self) -> None:
        """After a whole scan, which has found all that they did."""
        for each in self._open():
            if each.died_ns is not None:
                self.close(each.write.id)

    def share_out(self, edits: Iterable[Edit], is_ignored: Callable[[str], bool]) -> None:
        """A folder's edit comes before those of what it holds."""
        under_way, doubted_folders = self._open(), set[str]()
        for edit in edits if under_way else ():
            claims = {each.write.id: self._doubt(edit, each, is_ignored) for each in _claimants(edit, under_way)}
            # The files of a folder that was moved after a kill keep their earlier times.
            if is_within(edit.path, doubted_folders):
                claims = dict.fromkeys(claims, Doubt.UNKNOWN)
            elif edit.after and edit.after.is_folder and Doubt.UNKNOWN in claims.values():
                doubted_folders.add(edit.path)
            if claims:
                self.record(edit, claims)

    def record(self, edit: Edit, claims: dict[str, Doubt]) -> None:
        row = (os.fsencode(edit.path), *(edit.before or (None, None)), *(edit.after or (None, None)))
        number = self._database.execute("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
        self._database.executemany("INSERT INTO claims VALUES (?, ?, ?)", [(id, number, d) for id, d in claims.items()])

    def changes_of(self, id: str, together: Collection[str] = ()) -> list[Attributed]:
        """A write's changes, oldest first. What a write that is not in `together` claims as well is in doubt."""
        query = """
            SELECT changes.*, mine.doubt, theirs.write FROM claims AS mine JOIN changes USING (number)
            LEFT JOIN claims AS theirs ON theirs.number = mine.number AND theirs.write != mine.write
            WHERE mine.write = ? ORDER BY mine.number
        """
        found: dict[int, Attributed] = {}
        for number, path, *versions, doubt, other in self._database.execute(query, (id,)):
            before, after = (Version(*pair) if pair[0] else None for pair in (versions[:2], versions[2:]))
            if other and other not in together:
                found[number] = Attributed(number, Edit(os.fsdecode(path), before, after), Doubt.UNKNOWN)
            else:
                found.setdefault(number, Attributed(number, Edit(os.fsdecode(path), before, after), Doubt(doubt)))
        return list(found.values())

    def forget(self, id: str) -> None:
        self._database.execute("DELETE FROM claims WHERE write = ?", (id,))

    def copied(self, path: str, uncopied: Version, version: Version) -> None:
        """A large file has been copied after all, as it is about to be replaced."""
        update = "UPDATE changes SET after_blob = ? WHERE path = ? AND after_blob = ?"
        self._database.execute(update, (version.blob, os.fsencode(path), uncopied.blob))

    def blobs(self) -> set[str]:
        query = "SELECT before_blob, after_blob FROM changes WHERE number IN (SELECT number FROM claims)"
        return {blob for row in self._database.execute(query) for blob in row if blob}

    def _open(self) -> list[_Open]:
        found = []
        for about, pid, born, began in self._database.execute("SELECT about, pid, born, began FROM open_writes"):
            write, died = WriteWindow(*json.loads(about)), None
            if not _is_running(pid, born):
                stamp = look(Path(write.session, DIED))
                died = stamp.st_mtime_ns if stamp and stamp.st_mtime_ns > began else 0
            found.append(_Open(write, died))
        return found

    def _doubt(self, edit: Edit, claimant: _Open, is_ignored: Callable[[str], bool]) -> Doubt:
        if claimant.died_ns is not None and self._changed_ns(edit.path) >= claimant.died_ns:
            return Doubt.UNKNOWN
        if claimant.write.kind in ("file", "command"):
            return Doubt.NONE
        is_by_product = not edit.before and is_ignored(edit.path) and not is_secret_file(edit.path)
        return Doubt.NONE if is_by_product or edit.path.endswith(_LOCK_FILES) else Doubt.UNEXPECTED

    def _changed_ns(self, path: str) -> int:
        """When a path last changed or, if it is gone, the folder that it was in."""
        for place in (path, *reversed(folders_above(path)), ""):
            with suppress(OSError):
                return (self._root / place).lstat().st_ctime_ns
        return time.time_ns()


def _claimants(edit: Edit, under_way: list[_Open]) -> list[_Open]:
    """A file tool's file is its own. Among commands, the likelier ones claim a change."""

    def is_its_file(write: WriteWindow) -> bool:
        return any(path == edit.path or (not edit.before and path.startswith(f"{edit.path}/")) for path in write.paths)

    def rank(each: _Open) -> tuple[bool, bool]:
        return each.write.kind != "background", "." in each.write.paths or is_within(edit.path, each.write.paths)

    tools = [each for each in under_way if each.write.kind == "file" and is_its_file(each.write)]
    commands = [each for each in under_way if each.write.kind != "file"]
    if living := [each for each in tools if each.died_ns is None]:
        return living
    best = max(map(rank, commands), default=None)
    return tools + [each for each in commands if rank(each) == best]


def _is_running(pid: int, born: float) -> bool:
    try:
        process = psutil.Process(pid)
        # The time is worked out from the clock, which may have been corrected since.
        return abs(process.create_time() - born) < 60 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
