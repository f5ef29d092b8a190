"""Reaching files without following a link that an agent has put in their path."""

import errno
import os
import shutil
import sqlite3
import stat
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from itertools import groupby
from pathlib import Path

from teams_tui.schema.errors import UserError

_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


def open_file(path: Path) -> BufferedReader:
    """Open a regular file for reading. A pipe or a device would never end, so it is refused."""
    with opened_folder(path.parent) as folder:
        return _open_in(folder, path.name or ".")


def open_each(top: Path, names: Iterable[str]) -> Iterator[tuple[str, BufferedReader]]:
    """Open in turn the files at these relative paths, skipping links, pipes and what has gone or is unreadable."""
    for parent, siblings in groupby(names, lambda name: name.rpartition("/")[0]):
        # Not advanced under `suppress`, which would swallow the caller's TimeoutError.
        batch = list(siblings)
        with suppress(OSError), opened_folder(top / parent) as folder:
            for name in batch:
                with suppress(OSError, UserError), _open_in(folder, name.rpartition("/")[2]) as file:
                    yield name, file


def replace_file(path: Path, data: bytes) -> None:
    """Give `path` this content, all at once or not at all, keeping its mode and owner."""
    draft = f".{uuid.uuid4().hex}.tmp"
    with opened_folder(path.parent, create=True) as folder:
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb") as file:
                with suppress(FileNotFoundError):
                    old = os.stat(path.name, dir_fd=folder)
                    with suppress(PermissionError):
                        os.fchown(file.fileno(), old.st_uid, old.st_gid)
                    os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                file.write(data)
            os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)


def _open_in(folder: int, name: str) -> BufferedReader:
    mode = os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode
    if stat.S_ISDIR(mode):
        raise UserError(f"{name} is a folder. Use ls or find.")
    if not stat.S_ISREG(mode):
        raise UserError(f"{name} is not a regular file.")
    return os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb")


@contextmanager
def opened_folder(path: Path, *, create: bool = False) -> Iterator[int]:
    """Walk down without following links: a background command may have put one in the path since it was checked."""
    descriptor = os.open("/", _FOLDER)
    try:
        for name in path.parts[1:]:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=descriptor)
            parent, descriptor = descriptor, os.open(name, _FOLDER, dir_fd=descriptor)
            os.close(parent)
        yield descriptor
    finally:
        os.close(descriptor)


def look(path: str | Path) -> os.stat_result | None:
    """What is at `path` itself, if anything."""
    try:
        return os.lstat(path)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP):
            return None
        raise


def is_folder(path: str | Path) -> bool:
    return bool((found := look(path)) and stat.S_ISDIR(found.st_mode))


def folders_above(path: str) -> list[str]:
    """Of a relative path, outermost first."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]


def folders_holding(paths: Iterable[str]) -> set[str]:
    """Every folder above any of these relative paths. The top one is "", and is there if it holds one itself."""
    parents = {path.rpartition("/")[0] for path in paths}
    return parents | {above for parent in parents for above in folders_above(parent)}


def is_within(path: str, places: Collection[str]) -> bool:
    return bool(places) and (path in places or any(above in places for above in folders_above(path)))


def delete(path: Path) -> None:
    """Remove whatever is at `path`."""
    if not is_folder(path):
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:  # some tools, Go among them, make their folders read-only
        path.chmod(stat.S_IRWXU)
        for folder, names, _ in os.walk(path):
            for inner in filter(is_folder, (Path(folder, name) for name in names)):
                inner.chmod(stat.S_IRWXU)
        shutil.rmtree(path)


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Report a full disk, a refused permission and the like in words fit for the user."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise UserError(f"Could not {action}: {error}") from error


def may_be_alias(path: str, found: os.stat_result) -> bool:
    """Whether the file system may have `found` this under a name that differs in case or in its accents' form."""
    folder, _, name = path.rpartition("/")
    twin = look(f"{folder}/{name.swapcase()}") if name.swapcase() != name else None
    return not name.isascii() or (twin is not None and twin.st_ino == found.st_ino)
