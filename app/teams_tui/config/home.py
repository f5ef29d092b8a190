"""Where settings and state are kept, and what counts as the project."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from teams_tui.config.project_keys import key_of, note_place
from teams_tui.schema.errors import UserError

BUNDLED = Path(__file__).parent.parent / "bundled"
_APP = "teams-tui"
REPLACING = "replacing.json"
"""A file in a store's folder, there from when an apply, undo or redo begins to write until it is recorded."""


def project_root(cwd: Path) -> Path:
    """The nearest folder that holds `.git`, else `cwd`."""
    cwd = cwd.resolve()
    return next((folder for folder in (cwd, *cwd.parents) if os.path.lexists(folder / ".git")), cwd)


def user_folder(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def expand(path: str, environ: Mapping[str, str]) -> Path:
    """`path` with a leading `~` read as the user's folder."""
    return user_folder(environ) / path[2:] if path == "~" or path.startswith("~/") else Path(path)


def folder_named_by(environ: Mapping[str, str], variable: str, usual: str) -> Path:
    """Another program's, which the user can move."""
    return expand(environ.get(variable) or usual, environ)


@dataclass(frozen=True)
class Home:
    """The methods make the folder that they return, private to the user."""

    settings: Path
    state: Path
    # The sandbox hides `state` from agents, so what they must reach is kept beside it, never inside.
    all_worktrees: Path
    all_caches: Path

    @classmethod
    def locate(cls, environ: Mapping[str, str]) -> Self:
        if chosen := environ.get("TEAMS_TUI_HOME"):
            root = expand(chosen, environ).resolve()
            return cls(root, root / "state", root / "worktrees", root / "cache")
        import platformdirs

        folders = platformdirs.PlatformDirs(_APP, appauthor=False)
        # On macOS the settings and state folders are one and the same, hence the subfolder. Their path holds a space,
        # which many builds cannot run under.
        data = user_folder(environ) / ".local/share" / _APP if sys.platform == "darwin" else folders.user_data_path
        return cls(
            folders.user_config_path,
            folders.user_state_path / "state",
            data / "worktrees",
            folders.user_cache_path,
        )

    @property
    def settings_file(self) -> Path:
        return self.settings / "settings.yaml"

    @property
    def agents(self) -> Path:
        return self.settings / "agents"

    @property
    def themes(self) -> Path:
        return self.settings / "themes"

    def make_state(self) -> Path:
        return _make(self.state)

    def note_project(self, project: Path) -> None:
        """So that it is found again if its folder is renamed."""
        note_place(project.resolve(), self.state, key_of(project, self.state))

    def sessions(self, project: Path) -> Path:
        return _make(self.state, "sessions", key_of(project, self.state))

    def worktrees(self, project: Path) -> Path:
        return _make(self.all_worktrees, key_of(project, self.state))

    def cache(self, project: Path) -> Path:
        return _make(self.all_caches, key_of(project, self.state))

    def store(self, project: Path) -> Path:
        """Not made here, so that asking costs nothing where no agent has written."""
        return self.state / "stores" / key_of(project, self.state)

    @property
    def guards(self) -> Path:
        """What the sandbox compares protected files with, and what it has moved out of projects."""
        return self.state / "guards"

    @property
    def folders(self) -> tuple[Path, ...]:
        return tuple(folder.resolve() for folder in (self.state, self.all_worktrees, self.all_caches))


def _make(folder: Path, *below: str) -> Path:
    try:
        for name in ("", *below):
            folder /= name
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot make {folder}: {error.strerror}. Set TEAMS_TUI_HOME to a writable folder.") from None
    return folder
