"""An index of our own, through which git tells which of very many files may have changed.

It only saves time. Git compares times to the second, so it is given just the files that have been quiet for longer.
"""

import os
import time
from collections.abc import Mapping
from pathlib import Path

from teams_tui.workspace.disk import look
from teams_tui.workspace.git.command import Git, pack, unpack
from teams_tui.workspace.store.known import KnownFiles, Seen, signature

_QUIET_NS = 2_000_000_000
# Fewer files are looked at sooner than the index is written.
WORTH_WRITING = 500


class Index:
    def __init__(self, git: Git, root: Path, file: Path) -> None:
        self._git = git.within(root).using(GIT_INDEX_FILE=str(file))
        self._root = root
        self._file = file

    def suspects(self, known: KnownFiles) -> tuple[list[str], dict[str, Seen]]:
        """The paths that differ from the index, and the rows that it does not guard."""
        if self._file.exists():
            with self._git.start("diff-files", "-z", "--name-only", "--ignore-submodules") as process:
                watched = known.watched()
                output = process.communicate()[0]
            if not process.returncode:
                return unpack(output), watched
            self._file.unlink()
        known.watch_all()
        return [], known.watched()

    def take_over(self, known: KnownFiles, differing: list[str], present: Mapping[str, Seen]) -> None:
        """After a scan, leave the quiet files to git."""
        latest = time.time_ns() - _QUIET_NS
        quiet = {
            path: seen.signature
            for path, seen in present.items()
            if seen.version.blob and seen.version.is_saved and not seen.signature.startswith("?")
            if int(seen.signature.rpartition(" ")[2]) < latest
        }
        if len(quiet.keys() | differing) < WORTH_WRITING:
            return
        self._file.with_name(f"{self._file.name}.lock").unlink(missing_ok=True)
        gone = [path for path in differing if path not in quiet]
        removal = ("update-index", "-z", "--force-remove", "--stdin")
        addition = ("update-index", "-z", "--add", "--replace", "--info-only", "--stdin")
        known.watch(gone)
        if self._git.attempt(*removal, stdin=pack(gone))[0] or self._git.attempt(*addition, stdin=pack(quiet))[0]:
            return
        taken = set(self._git.names("ls-files", "-z"))
        unchanged = (
            path for path, was in quiet.items() if (now := look(f"{self._root}/{path}")) and signature(now) == was
        )
        known.unwatch(path for path in unchanged if path in taken)
        # Or git would read every file whose time lies in the future.
        os.utime(self._file, (time.time() + 86_400,) * 2)
