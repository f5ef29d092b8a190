"""What a worktree needs beside the files of its commit: installed dependencies and small ignored files."""

import shutil
import subprocess
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from teams_tui.schema.errors import UserError
from teams_tui.workspace.disk import delete, folders_above, is_folder, is_within, look
from teams_tui.workspace.folder_kinds import (
    IGNORED_DATA,
    LARGE_FILE_BYTES,
    FolderKind,
    IgnoredBudget,
    exceeds,
    files_under,
    is_by_product,
    made_for,
)
from teams_tui.workspace.git.checkout import Checkout
from teams_tui.workspace.git.listing import ignored_entries
from teams_tui.workspace.programs import system_program
from teams_tui.workspace.secrets import is_secret_file


class Supplies(NamedTuple):
    """Paths from the project's root."""

    dependencies: Sequence[str] = ()
    files: Sequence[str] = ()
    """Files and folders to copy."""


def find_supplies(
    checkout: Checkout, left_out: Collection[str], globs: Sequence[str], ours: Collection[Path]
) -> Supplies:
    """`left_out` is what git shows but a snapshot lacks. `globs` name further ignored files."""
    root, dependencies, files = checkout.root, list[str](), list[str]()
    budget = IgnoredBudget()

    def consider(path: str, *, ignored: bool) -> None:
        place = root / path
        if any(folder.is_relative_to(place) for folder in ours) or not (found := look(place)):
            return
        made = made_for(place, ignored=ignored) if place.is_dir() else None
        if made is FolderKind.DEPENDENCIES:
            dependencies.append(path)
        elif not ignored:
            files.extend([] if made else [path])
        elif not is_folder(place):
            is_plain = place.is_file() or place.is_symlink()
            is_wanted = found.st_size <= LARGE_FILE_BYTES and not is_by_product(place.name) and not is_secret_file(path)
            files.extend([path] if is_wanted and is_plain and budget.takes(path, found.st_size) else [])
        elif not made and not look(place / ".git") and not exceeds(place, *IGNORED_DATA, own=True):
            for inner in sorted(place.iterdir()):
                consider(f"{path}/{inner.name}", ignored=True)

    entries = {name.removesuffix("/") for name in ignored_entries(checkout.git)}
    with_parents = {name for name in entries if not any(above in entries for above in folders_above(name))}
    for name in sorted(with_parents):
        try:
            consider(name, ignored=True)
        except PermissionError:
            continue
    for name in sorted(left_out):
        consider(name, ignored=False)
    named = [name for name in _matching(checkout, globs) if not is_within(name, dependencies)]
    return Supplies(dependencies, list(dict.fromkeys([*files, *named])))


def _matching(checkout: Checkout, globs: Sequence[str]) -> list[str]:
    if not globs:
        return []
    patterns = [f":(glob){glob.strip('/')}{inside}" for glob in globs for inside in ("", "/**")]
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *patterns)
    return [name.removesuffix("/") for name in checkout.git.names(*listing)]


def has_room(worktree: Path, path: str) -> bool:
    """Whether the worktree's commit has put nothing of its own at `path`, nor a link or file above it."""
    above = [worktree / folder for folder in folders_above(path)]
    return not any(look(folder) and not is_folder(folder) for folder in above) and not look(worktree / path)


def copy_files(root: Path, worktree: Path, paths: Sequence[str]) -> list[str]:
    """Returns the files that were copied. One that has gone, or cannot be read, is done without."""
    copied: list[str] = []
    for path in filter(lambda path: has_room(worktree, path), paths):
        source, target = root / path, worktree / path
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            if is_folder(source):
                clone(source, target)
                copied += (str(Path(entry.path).relative_to(worktree)) for entry in files_under(target))
            elif source.lstat().st_size > LARGE_FILE_BYTES:
                clone(source, target)
                copied.append(path)
            else:
                shutil.copy2(source, target, follow_symlinks=False)
                copied.append(path)
        except (FileNotFoundError, PermissionError):
            continue
    return copied


def clone(source: Path, target: Path) -> None:
    """Copy a file or folder with its times and links, sharing its blocks where the file system can."""
    program = system_program("cp") or "/bin/cp"
    for sharing in (["-c" if sys.platform == "darwin" else "--reflink=auto"], []):
        done = subprocess.run([program, "-a", *sharing, source, target], capture_output=True, env={"LC_ALL": "C"})
        complaints = done.stderr.decode(errors="replace").splitlines()
        # What an installer removes meanwhile, or another user keeps to themselves, is done without.
        if all(line.endswith(("No such file or directory", "Permission denied")) for line in complaints):
            return
        delete(target)
    raise UserError(f"Could not copy {source}: {complaints[0]}")
