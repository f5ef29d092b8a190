"""Telling that a command has edited git's own files, as a search and replace over the whole project does."""

import filecmp
import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from teams_tui.workspace.disk import is_folder
from teams_tui.workspace.git.mirror import copy_file

_NAMED_BY_CONTENT = re.compile(r"[0-9a-f]{38,64}|pack-[0-9a-f]+\.(pack|idx)")
_CHECKABLE = re.compile(r"index|sharedindex\.\w+|packed-refs")
_PACKED_REF = re.compile(rb"#.*|\^[0-9a-f]+|[0-9a-f]+ \S+|")
_CLOCK_TICK_NS = 20_000_000


def mend(mirror: Path, git_dir: Path, since_ns: int, *, are_objects: bool = False) -> bool:
    """Put back each object and index that has been spoilt since then. Returns whether there was one."""
    if not is_folder(git_dir):
        return False
    mended = False
    with os.scandir(mirror) as listing:
        kept = list(listing)
    with os.scandir(git_dir) as listing:
        present = {entry.name: entry for entry in listing}
    for old in kept:
        if not (new := present.get(old.name)):
            continue
        if old.is_dir(follow_symlinks=False):
            if old.name not in ("refs", "logs"):
                inner = are_objects or old.name == "objects"
                mended |= mend(Path(old.path), Path(new.path), since_ns, are_objects=inner)
        elif (are_objects or _CHECKABLE.fullmatch(old.name)) and old.inode() != new.inode():
            with suppress(FileNotFoundError):
                is_touched = new.is_file(follow_symlinks=False) and new.stat().st_ctime_ns > since_ns - _CLOCK_TICK_NS
                if is_touched and _is_spoilt(Path(old.path), Path(new.path)):
                    copy_file(Path(old.path), Path(new.path))
                    mended = True
    return mended


def _is_spoilt(old: Path, new: Path) -> bool:
    if _NAMED_BY_CONTENT.fullmatch(old.name):
        return not filecmp.cmp(old, new, shallow=False)
    if old.name == "packed-refs":
        return not all(map(_PACKED_REF.fullmatch, new.read_bytes().split(b"\n")))
    return not _has_its_checksum(new) and _has_its_checksum(old)


def _has_its_checksum(file: Path) -> bool:
    """Git's binary files end in one. Under `index.skipHash` it is zeros."""
    content = file.read_bytes()
    sums = (hashlib.new(name, content[:-size]).digest() for name, size in (("sha1", 20), ("sha256", 32)))
    return content.endswith(bytes(20)) or any(map(content.endswith, sums))
