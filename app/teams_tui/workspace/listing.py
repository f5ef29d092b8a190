"""Which files git would show, or ignore, in a folder. Everything here blocks."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from teams_tui.schema.base import UserError

_TIMEOUT_SECONDS = 30


def visible_files(folder: Path) -> Iterator[str]:
    """The files under `folder` that are not ignored, relative to it, in order. Links are not followed."""
    # Nothing is listed where the folder is in no repository, or is itself ignored and yet was asked for.
    names = _list(folder, "--cached", "--others") or _list_alone(folder)
    for name in sorted(set(names)):
        path = f"{folder}/{name}"
        if os.path.isdir(path) and not os.path.islink(path):  # noqa: PTH112, PTH114 (a Path per file is slow)
            # A submodule or a nested repository.
            yield from (f"{name.rstrip('/')}/{inner}" for inner in visible_files(Path(path)))
        elif os.path.lexists(path):
            yield name


def ignored_files(folder: Path) -> list[Path]:
    """What git ignores under `folder`, without entering ignored folders. Outside a repository, the top level."""
    names = _list(folder, "--others", "--ignored", "--directory")
    return list(folder.glob("*")) if names is None else [folder / name for name in names]


def _list_alone(folder: Path) -> list[str]:
    """List `folder` as the work tree of an empty repository, so that the .gitignore files in it still count."""
    with tempfile.TemporaryDirectory() as empty:
        Path(empty, "objects").mkdir()
        Path(empty, "refs").mkdir()
        Path(empty, "HEAD").write_text("ref: refs/heads/main\n")
        return _list(folder, "--others", GIT_DIR=empty, GIT_WORK_TREE=str(folder)) or []


def _list(folder: Path, *options: str, **variables: str) -> list[str] | None:
    # This runs outside the sandbox, and an agent may have written a nested repository's config.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--exclude-standard", *options]
    environment = {name: os.environ[name] for name in ("PATH", "HOME", "XDG_CONFIG_HOME") if name in os.environ}
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"Listing {folder} took over {_TIMEOUT_SECONDS} s. Name a smaller folder.") from None
    except PermissionError:
        return None
    return None if done.returncode else [name for name in os.fsdecode(done.stdout).split("\0")[:-1] if name != "./"]
