"""Changing the user's files, all or nothing."""

import os
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from teams_tui.schema.base import UserError
from teams_tui.schema.limits import listed
from teams_tui.workspace.git.command import Git, shown
from teams_tui.workspace.git.history import Step
from teams_tui.workspace.git.index import Index, folders_above, is_folder, look, scratch_index

_MOST_FILES_NAMED = 20


class Conflict(UserError):
    """The user's files stand in the way of a change. Nothing was changed."""

    def __init__(self, files: Iterable[str], problem: str, fix: str) -> None:
        self.files = tuple(sorted(map(shown, files)))
        super().__init__(f"{problem}: {listed(self.files, _MOST_FILES_NAMED)}. Nothing was changed. {fix}")


def blocked(root: Path, steps: Sequence[Step]) -> set[str]:
    """The new files whose place is taken by something that these steps do not remove, such as an ignored file."""
    removed = {step.path for step in steps if not step.exists}
    return {step.path for step in steps if not step.existed and _is_taken(root, step.path, removed)}


def write(git: Git, present: Index, before: str, after: str, steps: Sequence[Step]) -> None:
    """Take `steps` from the tree `before`, which `present` captured, to the tree `after`."""
    root = git.folder
    # In the git folder, files are out of the user's sight and, as a rule, one rename away from their place.
    with tempfile.TemporaryDirectory(prefix="teams-tui-", dir=git.env["GIT_DIR"]) as scratch:
        old, new, aside = (Path(scratch, name) for name in ("old", "new", "aside"))
        aside.mkdir()
        edits = [step.path for step in steps if step.existed and step.exists]
        with scratch_index(git) as index:
            index.check_out(before, edits, old)
            index.check_out(after, (step.path for step in steps if step.exists), new)
        for path in edits:
            _keep_local_form(root / path, old / path, new / path)

        seen = {step.path: _signature(root / step.path) for step in steps if step.existed}
        if edited := seen.keys() & present.modified():
            raise _edited_meanwhile(edited)
        with ExitStack() as rollback:
            for number, step in enumerate(sorted(steps, key=lambda step: step.exists)):
                target = root / step.path
                if _signature(target) != seen[step.path] if step.existed else _is_taken(root, step.path, ()):
                    raise _edited_meanwhile([step.path])
                if look(target):
                    shutil.move(target, aside / str(number))
                    rollback.callback(shutil.move, aside / str(number), target)
                if step.exists:
                    _put(new / step.path, root, step.path, rollback)
            rollback.pop_all()
    _remove_emptied_folders(root, (step.path for step in steps if not step.exists))


def _edited_meanwhile(paths: Iterable[str]) -> Conflict:
    return Conflict(paths, "These files were being edited just now", "Try again.")


def _is_taken(root: Path, path: str, removed: Collection[str]) -> bool:
    for above in folders_above(path):
        if not is_folder(root / above):
            return look(root / above) is not None and above not in removed
    return _holds_files(root, path, removed)


def _holds_files(root: Path, path: str, removed: Collection[str]) -> bool:
    if is_folder(root / path):
        return any(_holds_files(root, f"{path}/{inner.name}", removed) for inner in (root / path).iterdir())
    return look(root / path) is not None and path not in removed


def _signature(path: Path) -> tuple[int, ...] | None:
    # Not the change time: moving one hard link of a file aside sets it for the others too.
    return (found.st_ino, found.st_size, found.st_mtime_ns) if (found := look(path)) else None


def _put(source: Path, root: Path, path: str, rollback: ExitStack) -> None:
    for folder in (root / above for above in folders_above(path)):
        if not is_folder(folder):
            folder.mkdir()
            rollback.callback(folder.rmdir)
    rollback.callback((root / path).unlink, missing_ok=True)  # first, as a move between disks can stop halfway
    shutil.move(source, root / path)


def _keep_local_form(users: Path, old: Path, new: Path) -> None:
    """Carry over what git does not record of the user's file: its permissions, and line ends that git converts."""
    if not all(file.is_file() and not file.is_symlink() for file in (users, old, new)):
        return
    mode = stat.S_IMODE(users.stat().st_mode)
    if (executable := new.stat().st_mode & stat.S_IXUSR) != old.stat().st_mode & stat.S_IXUSR:
        mode = mode | (mode & 0o444) >> 2 if executable else mode & ~0o111
    actual, expected = users.read_bytes(), old.read_bytes()
    if actual != expected and b"\0" not in (content := new.read_bytes()):
        for ending in (b"\n", b"\r\n"):
            if actual == _with_line_ends(expected, ending):
                new.write_bytes(_with_line_ends(content, ending))
    new.chmod(mode)


def _with_line_ends(content: bytes, ending: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n").replace(b"\n", ending)


def _remove_emptied_folders(root: Path, removed: Iterable[str]) -> None:
    for folder in sorted({above for path in removed for above in folders_above(path)}, reverse=True):
        with suppress(OSError):  # it is not empty
            # The user's shell may be in it, and a link may now stand where a folder above it was.
            if not (root / folder).samefile(os.curdir) and (root / folder).resolve() == root / folder:
                (root / folder).rmdir()
