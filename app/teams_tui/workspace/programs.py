"""Finding the programs that run outside the sandbox, where no agent can have put one."""

import os
import shutil
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path

from teams_tui.config.home import project_root


def trusted_path(search_path: str, project: Path) -> str:
    """`search_path` without the folders that an agent can write to, such as an active `.venv/bin`."""
    entries = [entry for entry in search_path.split(os.pathsep) if entry.startswith("/")]
    return os.pathsep.join(entry for entry in entries if not _is_writable(entry, project)) or os.defpath


def find_program(name: str, search_path: str, project: Path) -> str | None:
    found = (shutil.which(name, path=entry) for entry in trusted_path(search_path, project).split(os.pathsep))
    return next((program for program in found if program and not _is_writable(program, project)), None)


@cache
def system_program(name: str) -> str | None:
    """One of the system's own. Only where it has none in the usual places, as on NixOS, is the PATH searched."""
    return find_program(name, f"{os.defpath}{os.pathsep}{os.environ.get('PATH', '')}", project_root(Path.cwd()))


def _is_writable(path: str, project: Path) -> bool:
    # In a container the project may be the root folder, and nothing would be left.
    return project != project.parent and any(
        Path(form).is_relative_to(project) for form in (path, os.path.realpath(path))
    )


def users_environment(environ: Mapping[str, str], keys: Collection[str]) -> dict[str, str]:
    """For what runs as the user: all but the providers' `keys`, and what would point git at another repository."""
    elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
    return {name: value for name, value in environ.items() if value.strip() not in keys and name not in elsewhere}


def trusted_environment(environ: Mapping[str, str], keys: Collection[str], project: Path) -> dict[str, str]:
    """The same, for a program of the user's that we start: no program of an agent's is on its PATH."""
    return users_environment(environ, keys) | {"PATH": trusted_path(environ.get("PATH", ""), project)}
