"""Putting back the protected files that a back end could not keep a command from changing."""

import fcntl
import hashlib
import json
import math
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from teams_tui.schema.confinement import Confinement
from teams_tui.workspace.sandbox import bubblewrap
from teams_tui.workspace.sandbox.policy import Policy, real

# What makes git run a program later, outside the sandbox.
_GIT_SETTINGS = ("config", "config.worktree", "commondir", "hooks")

Snapshot = dict[str, tuple[int, str]]
"""By path, the mode, and the content or link target as Latin-1. Parents come first."""


class Restorer:
    """Notes the exposed files as a command starts; `finish` puts them back. Both block.

    Commands that overlap in one workspace share the first one's snapshot, through a locked file. Otherwise
    a later one would take a change for the original, and bring it back after it had been undone.
    """

    def __init__(self, exposed: list[Path], confinement: Confinement, *, left_since: float = math.inf) -> None:
        """A snapshot that no command holds was left by a killed worker, and counts only if newer than `left_since`."""
        self._cache = confinement.cache
        self._file = _snapshot_file(confinement)
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with self._turn():
            self._in_use = self._file.open("a")
            found = self._file.stat()
            if self._is_alone() and not (found.st_size and found.st_mtime >= left_since):
                self._file.write_text(json.dumps([list(map(str, exposed)), _snapshot(exposed)]))
            tops, before = json.loads(self._file.read_text())
            self._exposed = list(map(Path, tops))
            self._before = {path: (mode, data) for path, (mode, data) in before.items()}
            fcntl.flock(self._in_use, fcntl.LOCK_SH)

    def finish(self) -> str | None:
        """Undo any change, and return a note if there was one."""
        with self._turn(), self._in_use:
            if self._is_alone():
                self._file.unlink()
            now = _snapshot(self._exposed)
            changed = [top for top in self._exposed if _under(top, now) != _under(top, self._before)]
            if not changed:
                return None
            # The change may have been the user's own, so it is moved aside and not deleted.
            aside = Path(tempfile.mkdtemp(prefix="undone-", dir=self._cache))
            for top in changed:
                if str(top) in now:
                    shutil.move(top, aside / top.name)
                _recreate(_under(top, self._before))
        names = ", ".join(map(str, changed))
        return f"[Commands may not change {names}. The change was undone, and is kept in {aside}.]"

    def _is_alone(self) -> bool:
        try:
            fcntl.flock(self._in_use, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._file.with_name("lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def restore_protected(confinement: Confinement) -> str | None:
    """Do the putting back that a worker could not, having been killed in the middle of a command. Blocks."""
    if not _snapshot_file(confinement).exists():
        return None
    return Restorer([], confinement, left_since=psutil.Process().create_time()).finish()


def exposed_files(policy: Policy, confinement: Confinement) -> list[Path]:
    """The protected files that this back end leaves writable."""
    if confinement.sandbox not in ("bubblewrap", "landlock"):
        return []
    exposed = []
    for path in policy.protected:
        if confinement.sandbox == "bubblewrap" and bubblewrap.can_protect(path):
            continue
        if path.name == ".git" and path.is_dir():
            exposed += [path / name for name in _GIT_SETTINGS]
        elif path.name != ".git" or path.exists():
            exposed.append(path)
    return exposed


def _snapshot_file(confinement: Confinement) -> Path:
    """In the state folder, where no command can reach it."""
    name = hashlib.sha256(os.fsencode(real(confinement.root))).hexdigest()[:16]
    return Path(next(iter(confinement.hidden), confinement.cache), "protected", name)


def _snapshot(paths: list[Path]) -> Snapshot:
    found: Snapshot = {}
    for path in filter(os.path.lexists, paths):
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            found[str(path)] = mode, str(path.readlink())
        else:
            found[str(path)] = mode, path.read_bytes().decode("latin-1") if stat.S_ISREG(mode) else ""
        if stat.S_ISDIR(mode):
            found |= _snapshot(list(path.iterdir()))
    return found


def _under(top: Path, snapshot: Snapshot) -> Snapshot:
    return {path: entry for path, entry in snapshot.items() if f"{path}/".startswith(f"{top}/")}


def _recreate(snapshot: Snapshot) -> None:
    for name, (mode, data) in snapshot.items():
        path = Path(name)
        if stat.S_ISLNK(mode):
            path.symlink_to(data)
            continue
        if stat.S_ISDIR(mode):
            path.mkdir()
        else:
            path.write_bytes(data.encode("latin-1"))
        path.chmod(stat.S_IMODE(mode))
