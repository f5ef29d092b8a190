"""A git directory of our own, which holds files as their exact bytes: no filter, hook or setting of the project's."""

import hashlib
import os
import re
import stat
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple

from teams_tui.schema.errors import UserError
from teams_tui.workspace.git.command import Git, locked, make_empty_repository

EXACT_BYTES = "* -text -filter -ident -working-tree-encoding\n"
"""Attributes that keep git from converting a file on its way in or out."""

_CHUNK_BYTES = 1 << 20
_SETTINGS = """\
[core]
    compression = 1
    protectNTFS = false
    protectHFS = false
[merge]
    directoryRenames = false
[gc]
    auto = 0
    packRefs = false
"""
_SCRATCH_BRANCH = b"refs/teams-tui/importing"


class Version(NamedTuple):
    """What is at a path: a file or link with its content's id, or a folder, which has none."""

    mode: int
    """As `lstat` gives it."""
    blob: str = ""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_saved(self) -> bool:
        """Where the content was not copied, `blob` is a tilde and something that changes with it."""
        return not self.blob.startswith("~")

    @property
    def git_mode(self) -> int:
        if stat.S_ISLNK(self.mode):
            return stat.S_IFLNK
        return stat.S_IFREG | (0o755 if self.mode & stat.S_IXUSR else 0o644)


Files = Mapping[str, Version | None]
"""By path. None says that nothing is there."""


class People(NamedTuple):
    """Each with a name, an address and a time, as `git var` gives them."""

    author: bytes
    committer: bytes


class Writer:
    """Adds contents and commits to a repository. They can be read once its block is left."""

    def __init__(self, git: Git, algorithm: str, stack: ExitStack) -> None:
        self._git = git
        self._algorithm = algorithm
        self._stack = stack
        self._marks: dict[str, bytes] = {}
        """For the commits that it has made, which git does not yet know by their ids."""

    def add(self, source: IO[bytes], size: int) -> str:
        """The id of the next `size` bytes. A file that shrinks meanwhile is filled up with zeros."""
        digest = hashlib.new(self._algorithm, b"blob %d\0" % size, usedforsecurity=False)
        self._send(b"blob\ndata %d\n" % size)
        while size:
            chunk = source.read(min(size, _CHUNK_BYTES)) or bytes(min(size, _CHUNK_BYTES))
            digest.update(chunk)
            self._send(chunk)
            size -= len(chunk)
        return digest.hexdigest()

    def add_bytes(self, content: bytes) -> str:
        return self.add(BytesIO(content), len(content))

    def commit(
        self, message: str, parent: str | None, files: Files, *, alone: bool = False, people: People | None = None
    ) -> str:
        """A commit of `files` over those of `parent`, or `alone` in their place."""
        text, mark = message.replace("\0", "").encode(errors="replace") + b"\n", b":%d" % (len(self._marks) + 1)
        ours = b"teams-tui <teams-tui@localhost> %d +0000" % int(time.time())
        lines = [b"commit %b\nmark %b" % (_SCRATCH_BRANCH, mark)]
        lines.append(b"author %b\ncommitter %b" % (people or (ours, ours)))
        lines.append(b"data %d\n%b" % (len(text), text))
        if parent:
            lines.append(b"from %b" % self._marks.get(parent, parent.encode()))
        if alone:
            lines.append(b"deleteall")
        # Removals go first, and so make way for a folder of the same name.
        lines += [b"D %b" % quoted_path(path) for path, version in files.items() if not version]
        lines += [b"M %o %b %b" % (v.git_mode, v.blob.encode(), quoted_path(path)) for path, v in files.items() if v]
        # A branch that is reset to nothing leaves no ref.
        self._send(b"\n".join([*lines, b"", b"get-mark %b" % mark, b"reset %b" % _SCRATCH_BRANCH, b"", b""]))
        assert self._process.stdin and self._process.stdout
        self._process.stdin.flush()
        commit = self._process.stdout.readline().decode().strip()
        self._marks.setdefault(commit, mark)
        return commit

    def _send(self, data: bytes) -> None:
        assert self._process.stdin
        self._process.stdin.write(data)

    @cached_property
    def _process(self) -> subprocess.Popen[bytes]:
        return self._stack.enter_context(_importing(self._git))


@contextmanager
def _importing(git: Git) -> Iterator[subprocess.Popen[bytes]]:
    with tempfile.TemporaryFile() as complaints:
        process = git.start("fast-import", "--quiet", "--depth=0", stderr=complaints)
        # If git has gone, what it said is the cause.
        with suppress(BrokenPipeError), process:
            yield process
        if process.wait():
            complaints.seek(0)
            raise git.failure("fast-import", complaints.read().decode(errors="replace"))


@contextmanager
def writing(git: Git, algorithm: str) -> Iterator[Writer]:
    with ExitStack() as stack:
        yield Writer(git, algorithm, stack)


def quoted_path(path: str) -> bytes:
    return b'"%b"' % re.sub(rb'[\n"\\]', lambda match: b"\\%03o" % match[0][0], os.fsencode(path))


class Reader:
    """Hands out stored contents, one after another."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self._requests, self._answers = process.stdin, process.stdout

    def copy(self, blob: str, target: IO[bytes]) -> None:
        size = self._ask(blob)
        try:
            while size and (chunk := self._answers.read(min(size, _CHUNK_BYTES))):
                size -= len(chunk)
                target.write(chunk)
        finally:
            rest = self._answers.read(size + 1)
        if rest != b"\n":
            raise UserError(f"The saved content {blob} is damaged.")

    def read(self, blob: str) -> bytes:
        self.copy(blob, content := BytesIO())
        return content.getvalue()

    def transfer(self, version: Version, writer: Writer) -> Version:
        """The same version, in another repository."""
        blob = writer.add(self._answers, self._ask(version.blob))
        if self._answers.read(1) != b"\n":
            raise UserError(f"The saved content {version.blob} is damaged.")
        return version._replace(blob=blob)

    def _ask(self, blob: str) -> int:
        self._requests.write(f"{blob}\n".encode())
        self._requests.flush()
        header = self._answers.readline().split()
        if len(header) != 3:
            raise UserError(f"The saved content {blob} is missing.")
        return int(header[2])


@contextmanager
def reading(git: Git) -> Iterator[Reader]:
    with git.start("cat-file", "--batch", stderr=subprocess.DEVNULL) as process:
        yield Reader(process)


class Objects:
    def __init__(self, git: Git, folder: Path, algorithm: str = "sha1") -> None:
        self.folder = folder
        self.algorithm = algorithm
        self.git = git.private(folder)
        if not (folder / "config").exists():
            self._create()

    def _create(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self.folder):
            if not (self.folder / "config").exists():
                make_empty_repository(self.folder)
                (self.folder / "info/attributes").write_text(EXACT_BYTES)
                (self.folder / "config.new").write_text(format_settings(self.algorithm) + _SETTINGS)
                (self.folder / "config.new").rename(self.folder / "config")

    def writer(self) -> AbstractContextManager[Writer]:
        return writing(self.git, self.algorithm)

    def reader(self) -> AbstractContextManager[Reader]:
        return reading(self.git)

    def commit(self, message: str, parent: str | None, files: Files, *, alone: bool = False) -> str:
        with self.writer() as writer:
            commit = writer.commit(message, parent, files, alone=alone)
        return commit  # noqa: RET504 (leaving the block may raise)

    def sizes(self, blobs: Iterable[str]) -> list[int]:
        asked = "".join(f"{blob}\n" for blob in blobs).encode()
        return list(map(int, self.git.text("cat-file", "--batch-check=%(objectsize)", stdin=asked).split()))

    def collect_garbage(self, older_than: str) -> None:
        """Drop what no ref leads to."""
        self.git.run("repack", "-A", "-d", "-q", "--window=0", f"--unpack-unreachable={older_than}")
        self.git.run("prune", f"--expire={older_than}")


def format_settings(algorithm: str) -> str:
    """The start of a repository's config."""
    if algorithm == "sha1":
        return "[core]\n    repositoryformatversion = 0\n"
    return f"[core]\n    repositoryformatversion = 1\n[extensions]\n    objectformat = {algorithm}\n"
