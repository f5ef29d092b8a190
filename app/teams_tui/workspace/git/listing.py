"""Which files git shows, or ignores, in a folder. Submodules and nested repositories count as plain folders."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from teams_tui.workspace.disk import is_folder
from teams_tui.workspace.git.command import Git, make_empty_repository, unpack

_GITLINK = "160000"


class VisibleFiles(NamedTuple):
    """Paths from the folder that was listed. A tracked file may have been deleted."""

    tracked: list[str]
    untracked: list[str]


def is_in_repository(folder: Path) -> bool:
    return any(os.path.lexists(above / ".git") for above in (folder, *folder.parents))


@contextmanager
def alone(git: Git) -> Iterator[Git]:
    """Git that takes its folder for the work tree of an empty repository, so that .gitignore files still count."""
    with tempfile.TemporaryDirectory(prefix="teams-tui-") as empty:
        make_empty_repository(Path(empty))
        yield git.using(GIT_DIR=empty).within(git.folder)


def visible_files(git: Git, timeout: float | None = None) -> VisibleFiles:
    """The files that are not ignored. Of a folder that is itself ignored, and yet was asked for, those within."""
    status, output, _ = git.attempt(
        "ls-files", "-z", "--cached", "--others", "--exclude-standard", "-t", timeout=timeout
    )
    if status or output in (b"", b"? ./\0", b"H ./\0"):
        with alone(git) as lone:
            output = lone.attempt("ls-files", "-z", "--others", "--exclude-standard", "-t", timeout=timeout)[1]
    # The untracked files come first, and each name follows a letter and a space.
    text = "\0" + os.fsdecode(output)
    end = text.find("\0", text.rfind("\0? ") + 1)
    untracked = text[:end].split("\0? ")[1:]
    tracked = text[end:-1].replace("\0S ", "\0H ").replace("\0M ", "\0H ").split("\0H ")[1:]
    nested = [name[:-1] for name in untracked if name.endswith("/")] + submodules(git)
    if not nested:
        return VisibleFiles(tracked, untracked)
    folders = set(nested)
    tracked = [name for name in tracked if name not in folders]
    untracked = [name for name in untracked if not name.endswith("/")]
    for name in filter(lambda name: is_folder(git.folder / name), nested):
        inner = visible_files(git.at(git.folder / name), timeout)
        tracked += (f"{name}/{path}" for path in inner.tracked)
        untracked += (f"{name}/{path}" for path in inner.untracked)
    return VisibleFiles(tracked, untracked)


def submodules(git: Git) -> list[str]:
    """Where the index has one entry for a whole repository."""
    # Reading every entry's mode would cost as much as the listing itself, and most projects have none.
    above = (git.folder, *git.folder.parents)
    top = next((folder for folder in above if os.path.lexists(folder / ".git")), None)
    if not top or not (top / ".gitmodules").exists():
        return []
    return gitlinks(git)


def gitlinks(git: Git) -> list[str]:
    records = unpack(git.attempt("ls-files", "-z", "--stage")[1])
    return [record.partition("\t")[2] for record in records if record.startswith(_GITLINK) and not record.endswith("/")]


def untracked_entries(git: Git, *options: str) -> list[str]:
    """A nested repository is one entry, whose name ends in a slash."""
    query = ("ls-files", "-z", "--others", "--exclude-standard", *options)
    status, output, _ = git.attempt(*query)
    if status:
        with alone(git) as lone:
            output = lone.attempt(*query)[1]
    return [name for name in unpack(output) if name != "./"]


def ignored_entries(git: Git) -> list[str]:
    """What is ignored, without entering ignored folders, whose names end in a slash."""
    found = untracked_entries(git, "--ignored", "--directory")
    for name in submodules(git):
        if os.path.lexists(git.folder / name / ".git") and is_folder(git.folder / name):
            found += (f"{name}/{inner}" for inner in ignored_entries(git.at(git.folder / name)))
    return found
