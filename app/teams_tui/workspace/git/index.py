"""Turning a folder into a tree, through an index of our own.

`git add --all` would not do: it leaves out what is inside nested repositories, and runs git in them under their
own config, which an agent may have written.
"""

import os
import stat
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from teams_tui.schema.base import UserError
from teams_tui.workspace.git.command import Git, pack, unpack
from teams_tui.workspace.git.history import GITLINK

_ATTEMPTS = 3
_LISTING = ("ls-files", "-z", "--stage", "-v")
_ORDINARY = ("H 10", "H 12")  # how the record of a file or link with no flags starts


class _Entry(NamedTuple):
    tag: str  # "H" as a rule; "S" for skip-worktree; lower case for assume-unchanged
    mode: str
    blob: str
    path: str


class Index:
    """A throw-away index over the files of `git.folder`."""

    def __init__(self, git: Git, file: Path, checked_out_ns: int | None) -> None:
        self._file = file
        self._git = git.using(GIT_INDEX_FILE=str(file))
        self._folder = git.folder
        self._checked_out_ns = checked_out_ns

    @property
    def git(self) -> Git:
        if self._checked_out_ns:
            # Git re-reads every file as new as its index, to the second: a whole fresh checkout. `_touched` makes
            # the same test to the nanosecond, so the index is dated ahead.
            os.utime(self._file, (time.time() + 60,) * 2)
        return self._git

    def check_out(self, tree: str, paths: Iterable[str], folder: Path) -> None:
        self.git.run("read-tree", tree)
        self.git.run("checkout-index", "-z", "--stdin", f"--prefix={folder}/", stdin=pack(paths))

    def capture(self, *, also: Iterable[str] = (), without: Collection[str] = (), strict: bool = False) -> str:
        """The tree of all files that are not ignored, and of `also`, but `without` those files and folders.

        If `strict`, what git cannot read or store is an error rather than left out.
        """
        self._open_up()
        extra = [path for path in also if is_file(self._folder, path)]
        for _ in range(_ATTEMPTS - 1):
            with suppress(UserError):  # a file that changes while git reads it makes git give up
                return self._capture(extra, without, strict)
        return self._capture(extra, without, strict)

    def modified(self) -> list[str]:
        """The paths whose files may differ from their entries."""
        return self.git.names("diff-files", "-z", "--name-only", "--ignore-submodules=dirty")

    def _capture(self, extra: list[str], without: Collection[str], strict: bool) -> str:
        modified = {path: is_file(self._folder, path) for path in self.modified()}
        self._update("--force-remove", paths=[path for path, present in modified.items() if not present])
        new = [path for path in self._untracked(strict) if not _within(path, without)]
        paths = [*(path for path, present in modified.items() if present), *new, *extra]
        self._update("--add", "--remove", "--replace", paths=paths, fail_on="Ignoring path" if strict else None)
        return self.git.text("write-tree")

    def _untracked(self, strict: bool) -> list[str]:
        """Git names a nested repository as `folder/` and stays out, unless the index has an entry inside it."""
        placeholders: list[str] = []
        warning = "could not open directory" if strict else None
        while True:
            paths = unpack(self.git.run("ls-files", "-z", "--others", "--exclude-standard", fail_on=warning))
            nested = {f"{path}.teams-tui-placeholder" for path in paths if path.endswith("/")}.difference(placeholders)
            if not nested:
                self._update("--force-remove", paths=placeholders)
                return paths
            empty = self.git.text("hash-object", "--stdin")
            self._put_unread([_Entry("H", "100644", empty, path) for path in nested])
            placeholders += nested

    def _open_up(self) -> None:
        """Undo what hides edits from git: its two flags, coarse file times, and one entry for a whole submodule."""
        records = self.git.names(*_LISTING)
        special = [_entry(record) for record in records if not record.startswith(_ORDINARY)]
        # A skipped file that is absent lies outside a sparse checkout; it was not deleted.
        flagged = [entry for entry in special if entry.tag == "h" or is_file(self._folder, entry.path)]
        self._put_unread(flagged + self._touched(records))
        links = [entry.path for entry in special if entry.mode == GITLINK]
        while filled := [path for path in links if _is_filled_folder(self._folder / path)]:
            inner = [entry for path in filled for entry in self._submodule_entries(path)]
            self._update("--force-remove", paths=filled)
            self._put_unread(inner)
            links = [entry.path for entry in inner if entry.mode == GITLINK]

    def _touched(self, records: list[str]) -> list[_Entry]:
        if not (moment := self._checked_out_ns):
            return []
        touched, folder = [], os.open(self._folder, os.O_RDONLY)
        for record in records:
            try:
                if os.lstat(record.partition("\t")[2], dir_fd=folder).st_ctime_ns >= moment:
                    touched.append(_entry(record))
            except OSError:
                continue  # git sees for itself that a file is gone
        os.close(folder)
        return touched

    def _submodule_entries(self, path: str) -> list[_Entry]:
        # With no protocol allowed, not even a lazy fetch can run a program that this repository's config names.
        inner = Git(self._folder / path, {"GIT_DIR": ".git", "GIT_WORK_TREE": ".", "GIT_ALLOW_PROTOCOL": "none"})
        records = inner.names(*_LISTING, ok=(0, 128))  # it may be files with no repository
        return [entry._replace(path=f"{path}/{entry.path}") for entry in map(_entry, records)]

    def _put_unread(self, entries: list[_Entry]) -> None:
        """Entries put in this way have no flags and no file times, so git reads their files again."""
        if entries:
            records = (f"{entry.mode} {entry.blob}\t{entry.path}" for entry in entries)
            self.git.run("update-index", "-z", "--index-info", stdin=pack(records))

    def _update(self, *options: str, paths: list[str], fail_on: str | None = None) -> None:
        if paths:
            self.git.run("update-index", *options, "-z", "--stdin", stdin=pack(paths), fail_on=fail_on)


@contextmanager
def scratch_index(git: Git, like: Path | None = None, *, is_checkout: bool = False) -> Iterator[Index]:
    """An empty index, or a copy of `like`, whose file times spare git from reading what has not changed.

    `is_checkout` says that `like` was written by the checkout that made the files, with nobody else at work on them.
    """
    with tempfile.TemporaryDirectory(prefix="teams-tui-") as folder:
        file = Path(folder, "index")
        if like and like.exists():
            with like.open("rb") as source:
                file.write_bytes(source.read())
                # Git tells from the index's own time which entries are too fresh to trust.
                os.utime(file, ns=(os.fstat(source.fileno()).st_mtime_ns,) * 2)
        yield Index(git, file, file.stat().st_mtime_ns if is_checkout else None)


def look(path: Path) -> os.stat_result | None:
    """What is at `path` itself, if anything."""
    try:
        return path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_folder(path: Path) -> bool:
    return bool((found := look(path)) and stat.S_ISDIR(found.st_mode))


def folders_above(path: str) -> list[str]:
    """Outermost first."""
    return [path[:end] for end, character in enumerate(path) if character == "/"]


def is_file(folder: Path, path: str) -> bool:
    """Whether `path` is a file or a link, and not reached through a link."""
    if not all(is_folder(folder / above) for above in folders_above(path)):
        return False
    return bool((found := look(folder / path)) and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)))


def _is_filled_folder(path: Path) -> bool:
    return is_folder(path) and any(path.iterdir())


def _within(path: str, places: Collection[str]) -> bool:
    return bool(places) and (path in places or any(above in places for above in folders_above(path)))


def _entry(record: str) -> _Entry:
    header, path = record.split("\t", 1)
    tag, mode, blob, _ = header.split()
    return _Entry(tag, mode, blob, path)
