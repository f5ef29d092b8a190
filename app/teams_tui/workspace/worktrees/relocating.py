"""Installers write the project's path into a few files. In a worktree those must name the worktree."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from teams_tui.schema.limits import MB

_PACKAGES = "lib/python*/site-packages"
_NAMING_THE_PROJECT = (
    "bin/*",
    ".bin/*",
    ".pnpm-workspace-state*.json",
    f"{_PACKAGES}/*.pth",
    f"{_PACKAGES}/*.egg-link",
    f"{_PACKAGES}/__editable__*.py",
    f"{_PACKAGES}/_*editable*.py",
    f"{_PACKAGES}/*.dist-info/direct_url.json",
)
_LONGEST_FIRST_LINE = 127


def relocate(source: Path, target: Path, old: Path, new: Path) -> None:
    """Write to `target` the files of the dependency folder `source` that name `old`, naming `new`. Times are kept."""
    naming = re.compile(re.escape(os.fsencode(old)) + rb"(?![\w.+-])")
    for file in _candidates(source):
        with suppress(PermissionError, FileNotFoundError):
            content = file.read_bytes()
            if b"\0" in content or not naming.search(content):
                continue
            moved = naming.sub(lambda _: os.fsencode(new), content)
            if content.startswith(b"#!" + os.fsencode(old)):
                moved = _with_usable_first_line(moved)
            copy = target / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            draft = copy.with_name(".teams-tui-draft")
            draft.unlink(missing_ok=True)
            draft.write_bytes(moved)
            shutil.copystat(file, draft)
            draft.replace(copy)


def _candidates(folder: Path) -> Iterator[Path]:
    for file in sorted({file for pattern in _NAMING_THE_PROJECT for file in folder.glob(pattern)}):
        if file.resolve() == file and file.is_file() and file.stat().st_size <= MB:
            yield file


def _with_usable_first_line(script: bytes) -> bytes:
    """The kernel cuts a first line that is long, and ends the program's name at a space."""
    first, _, rest = script.partition(b"\n")
    python = re.fullmatch(rb"#!(.*/python[\d.]*)( -\S+)?", first)
    if not python or (len(first) <= _LONGEST_FIRST_LINE and b" " not in python[1]):
        return script
    program = os.fsencode(shlex.quote(os.fsdecode(python[1])))
    return b"#!/bin/sh\n'''exec' %b%b \"$0\" \"$@\"\n' '''\n%b" % (program, python[2] or b"", rest)
