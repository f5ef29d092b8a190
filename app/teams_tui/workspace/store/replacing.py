"""Bringing the user's files to wanted versions, each by a rename."""

import os
import stat
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from teams_tui.schema.errors import UserError
from teams_tui.workspace.disk import folders_above, is_folder, look, opened_folder
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.git.history import Edit
from teams_tui.workspace.git.objects import Files, Reader, Version

NEW_FOLDER = Version(stat.S_IFDIR)
"""Stands for whatever mode a new folder gets."""

os.umask(_UMASK := os.umask(0o077))

Signature = tuple[int, ...] | None


class Plan(NamedTuple):
    edits: list[Edit]
    blocked: set[str]
    """Wanted files whose place is taken by something that stays. `edits` leaves them out."""


def is_file(version: Version | None) -> bool:
    return version is not None and not version.is_folder


def with_permissions(version: Version, present: Version | None) -> Version:
    """Git records only whether a file is executable. The rest of the mode stays as the user has it."""
    if not stat.S_ISREG(version.mode):
        return version
    is_executable = bool(version.mode & stat.S_IXUSR)
    mode = present.mode if present and stat.S_ISREG(present.mode) else stat.S_IFREG | 0o666 & ~_UMASK
    if is_executable != bool(mode & stat.S_IXUSR):
        mode = mode | (mode & 0o444) >> 2 if is_executable else mode & ~0o111
    return version._replace(mode=mode)


def plan(root: Path, wanted: Files, present: Callable[[str], Version | None]) -> Plan:
    """Folders are made where files need them, and a folder that is not wanted goes only if it will be empty."""
    targets = {path: version for path, version in wanted.items() if version != present(path)}
    removed = {path for path, version in targets.items() if is_file(present(path)) and not is_file(version)}
    blocked = {
        path for path, version in targets.items() if version and _is_taken(root, path, version, present, removed)
    }
    targets = {path: version for path, version in targets.items() if path not in blocked}
    edits = {path: Edit(path, present(path), version) for path, version in targets.items()}
    for path, version in targets.items():
        if is_file(version) and (now := present(path)) and now.is_folder:
            inner = (os.path.relpath(folder, root) for folder, _, _ in os.walk(root / path))
            edits |= {name: Edit(name, Version(os.lstat(root / name).st_mode), None) for name in inner if name != path}
        for above in folders_above(path) if version else ():
            if not (now := present(above)) or not now.is_folder:
                edits[above] = Edit(above, now, targets.get(above) or NEW_FOLDER)
            elif above in edits and not edits[above].after:
                del edits[above]
    for path in sorted(edits, reverse=True):
        _, before, after = edits[path]
        if before and before.is_folder and not after:
            inside = (edits.get(f"{path}/{name}") for name in os.listdir(root / path))  # noqa: PTH208
            if not all(edit and not edit.after for edit in inside) or _is_in_use(root / path):
                del edits[path]
    return Plan(sorted(edits.values()), {path for path in blocked if is_file(wanted[path])})


def _is_taken(
    root: Path, path: str, version: Version, present: Callable[[str], Version | None], removed: Collection[str]
) -> bool:
    for above in folders_above(path):
        if not (now := present(above)) or not now.is_folder:
            return above not in removed and look(root / above) is not None and not _is_alias(root, above, removed)
    if now := present(path):
        return now.is_folder and not version.is_folder and _holds_files(root, path, removed)
    return look(root / path) is not None and not _is_alias(root, path, removed)


def _is_alias(root: Path, path: str, removed: Collection[str]) -> bool:
    """Whether, on a file system that ignores case, what is found at `path` is something that goes."""
    prefix = f"{path.casefold()}/"
    twins = (other[: len(path)] for other in removed if f"{other.casefold()}/".startswith(prefix))
    return any(twin != path and look(root / twin) == look(root / path) for twin in twins)


def _holds_files(root: Path, path: str, removed: Collection[str]) -> bool:
    if is_folder(root / path):
        return any(_holds_files(root, f"{path}/{inner.name}", removed) for inner in (root / path).iterdir())
    return path not in removed


def _is_in_use(folder: Path) -> bool:
    """The user's shell may be in it."""
    try:
        return folder.samefile(os.curdir)
    except OSError:
        return False


def signature_of(path: Path) -> Signature:
    # Not the change time: replacing one hard link of a file sets it for the others too.
    found = look(path)
    return (found.st_ino, found.st_size, found.st_mtime_ns) if found and not stat.S_ISDIR(found.st_mode) else None


def write_edits(root: Path, edits: Sequence[Edit], seen: Mapping[str, Signature], reader: Reader, draft: str) -> None:
    """`edits` are in order of path. Stops at a file that is no longer as it was `seen`."""

    def check(path: str, expected: Signature) -> None:
        if signature_of(root / path) != expected:
            raise UserError(f"{shown(path)} was being edited just now. Try again.")

    for path, before, _ in edits:
        if before and before.is_folder and ~before.mode & stat.S_IRWXU:
            (root / path).chmod(stat.S_IMODE(before.mode) | stat.S_IRWXU)
    for path, before, after in reversed(edits):
        if before and (not after or after.is_folder != before.is_folder):
            with opened_folder((root / path).parent) as folder:
                if before.is_folder:
                    os.rmdir(Path(path).name, dir_fd=folder)
                else:
                    check(path, seen.get(path))
                    os.unlink(Path(path).name, dir_fd=folder)
    for path, before, after in edits:
        if after and not (before and before.is_folder and after.is_folder):
            with opened_folder((root / path).parent) as folder:
                if after.is_folder:
                    os.mkdir(Path(path).name, dir_fd=folder)
                    continue
                _write_draft(folder, draft, Path(path).name, after, reader)
                check(path, seen.get(path) if is_file(before) else None)
                os.replace(draft, Path(path).name, src_dir_fd=folder, dst_dir_fd=folder)
    for path, _, after in reversed(edits):
        if after and after.is_folder and after != NEW_FOLDER and is_folder(root / path):
            (root / path).chmod(stat.S_IMODE(after.mode))


def _write_draft(folder: int, draft: str, name: str, version: Version, reader: Reader) -> None:
    if stat.S_ISLNK(version.mode):
        os.symlink(reader.read(version.blob), os.fsencode(draft), dir_fd=folder)
        return
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
        reader.copy(version.blob, file)
        file.flush()
        with suppress(FileNotFoundError, PermissionError):
            old = os.stat(name, dir_fd=folder, follow_symlinks=False)
            os.fchown(file.fileno(), old.st_uid, old.st_gid)
        os.fchmod(file.fileno(), stat.S_IMODE(version.mode))


def remove_drafts(root: Path, edits: Sequence[Edit], draft: str) -> None:
    for parent in {(root / edit.path).parent for edit in edits}:
        with suppress(OSError), opened_folder(parent) as folder:
            os.unlink(draft, dir_fd=folder)
