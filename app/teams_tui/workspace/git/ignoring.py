"""A folder's ignore rules as they were at one moment, so that changing them does not change what counts as changed."""

import os
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from teams_tui.schema.errors import UserError
from teams_tui.workspace.disk import open_file
from teams_tui.workspace.git.command import Git, make_empty_repository


def freeze_rules(root: Path, names: Iterable[str], excludes: bytes, folder: Path) -> None:
    """Copy into `folder` the .gitignore files among `names`, and the rules that are in none."""
    make_empty_repository(folder / ".git")
    (folder / ".git/info/exclude").write_bytes(excludes)
    for name in names:
        if name.rpartition("/")[2] == ".gitignore":
            with suppress(OSError, UserError), open_file(root / name) as file:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(file.read())


class IgnoreRules:
    """Answers from the rules frozen in `folder` or, given `live`, from the .gitignore files that are there now."""

    def __init__(self, git: Git, folder: Path, live: Path | None = None) -> None:
        self._git = git.private(folder / ".git").within(live or folder).using(GIT_FLUSH="1")
        self._process: subprocess.Popen[bytes] | None = None

    def ignores(self, path: str) -> bool:
        """A folder's path ends in a slash."""
        if not self._process or self._process.poll() is not None:
            self.close()
            query = ("check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching")
            self._process = self._git.start(*query, stderr=subprocess.DEVNULL)
        assert self._process.stdin and self._process.stdout
        answer = b""
        with suppress(BrokenPipeError):
            # "./" keeps a leading colon literal.
            self._process.stdin.write(os.fsencode(f"./{path}\0"))
            self._process.stdin.flush()
            while answer.count(b"\0") < 4 and (more := os.read(self._process.stdout.fileno(), 8192)):
                answer += more
        if answer.count(b"\0") < 4:  # Git gives up on a path that has come to lead through a link.
            self.close()
            return False
        pattern = answer.split(b"\0")[2]
        return bool(pattern) and not pattern.startswith(b"!")

    def close(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process:
                pass
            self._process = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
