"""What was last seen at each path of a folder."""

import os
import sqlite3
import stat
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from teams_tui.schema.errors import UserError
from teams_tui.workspace.disk import open_file, opened_folder
from teams_tui.workspace.git.objects import Version, Writer

_TABLES = """
CREATE TABLE IF NOT EXISTS files (
    path BLOB PRIMARY KEY, folder BLOB, mode INTEGER, blob TEXT, signature TEXT, cover TEXT, entries INTEGER,
    watched INTEGER
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS files_by_folder ON files (folder);
CREATE INDEX IF NOT EXISTS files_watched ON files (path) WHERE watched;
"""
_COLUMNS = "path, mode, blob, signature, cover, entries"
_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


class Seen(NamedTuple):
    version: Version
    signature: str = ""
    """After a question mark if the path must be read again, whatever its times say."""
    cover: str = ""
    """Of a folder: how much of it is looked at. Empty until that is decided."""
    entries: int = 0


def connect(file: Path) -> sqlite3.Connection:
    database = sqlite3.connect(file, timeout=60)
    database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {_TABLES}")
    return database


def signature(found: os.stat_result) -> str:
    return f"{found.st_ino} {found.st_mode} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


def settled_signature(found: os.stat_result) -> str:
    """A path that changed within the file system's last tick can change again and keep its times."""
    tick = _TICK_NS if found.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NS
    return signature(found) if abs(time.time_ns() - found.st_ctime_ns) > tick else f"?{signature(found)}"


def read_version(path: Path, found: os.stat_result, writer: Writer) -> Version:
    """Copy the file or link that was `found` at `path`."""
    if stat.S_ISLNK(found.st_mode):
        with opened_folder(path.parent) as folder:
            return Version(stat.S_IFLNK, writer.add_bytes(os.readlink(os.fsencode(path.name), dir_fd=folder)))
    try:
        with open_file(path) as file:
            return Version(found.st_mode, writer.add(file, os.fstat(file.fileno()).st_size))
    except UserError as error:  # It has just become something else.
        raise FileNotFoundError(str(error)) from None


class KnownFiles:
    """A row is `watched` while git's index does not stand guard over it, and every scan must look at it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, path: str) -> Seen | None:
        row = self._database.execute(f"SELECT {_COLUMNS} FROM files WHERE path = ?", (os.fsencode(path),)).fetchone()
        return Seen(Version(row[1], row[2]), *row[3:]) if row else None

    def watched(self) -> dict[str, Seen]:
        rows = self._database.execute(f"SELECT {_COLUMNS} FROM files WHERE watched")
        return {os.fsdecode(path): Seen(Version(mode, blob), *rest) for path, mode, blob, *rest in rows}

    def inside(self, folder: str) -> set[str]:
        rows = self._database.execute("SELECT path FROM files WHERE folder = ?", (os.fsencode(folder),))
        return {os.fsdecode(path) for (path,) in rows if path}

    def outermost(self, cover: str) -> dict[str, Seen]:
        """The folders of that cover that lie in no other."""
        folders = {path: seen for path, seen in self.watched().items() if seen.cover == cover}
        return {path: seen for path, seen in folders.items() if path.rpartition("/")[0] not in folders}

    def blobs(self) -> set[str]:
        return {blob for (blob,) in self._database.execute("SELECT blob FROM files")}

    def put(self, path: str, seen: Seen) -> None:
        name = os.fsencode(path)
        row = (name, name.rpartition(b"/")[0], *seen.version, *seen[1:])
        self._database.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, 1)", row)

    def forget(self, path: str) -> None:
        self._database.execute("DELETE FROM files WHERE path = ?", (os.fsencode(path),))

    def unwatch(self, paths: Iterable[str]) -> None:
        self._database.executemany("UPDATE files SET watched = 0 WHERE path = ?", ((os.fsencode(p),) for p in paths))

    def watch(self, paths: Iterable[str]) -> None:
        self._database.executemany("UPDATE files SET watched = 1 WHERE path = ?", ((os.fsencode(p),) for p in paths))

    def watch_all(self) -> None:
        self._database.execute("UPDATE files SET watched = 1 WHERE NOT watched")
