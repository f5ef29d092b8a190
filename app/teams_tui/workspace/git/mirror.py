"""Second names, at no cost in space, for the files that git writes once and never changes."""

import os
import shutil
from contextlib import suppress
from pathlib import Path


def link_missing(source: Path, target: Path) -> None:
    """Give `target` each file under `source` that it lacks: a hard link, or across disks a copy."""
    try:
        entries = list(os.scandir(source))
    except (FileNotFoundError, NotADirectoryError):
        return
    target.mkdir(parents=True, exist_ok=True)
    present = set(os.listdir(target))  # noqa: PTH208 (a Path for each object is slow)
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            link_missing(Path(entry.path), target / entry.name)
        elif entry.name not in present and entry.is_file(follow_symlinks=False) and not entry.name.startswith("tmp"):
            link_file(Path(entry.path), target / entry.name)


def link_file(source: Path, target: Path) -> None:
    with suppress(FileNotFoundError, FileExistsError):
        try:
            os.link(source, target, follow_symlinks=False)
        except (FileNotFoundError, FileExistsError):
            raise
        except OSError:
            copy_file(source, target)


def copy_file(source: Path, target: Path) -> None:
    draft = target.with_name(f"tmp_{target.name}")
    shutil.copy2(source, draft, follow_symlinks=False)
    draft.replace(target)
