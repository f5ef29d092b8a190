"""Where settings and state are kept, and what counts as the project."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from teams_tui.schema.base import UserError

BUNDLED = Path(__file__).parent.parent / "bundled"
_APP = "teams-tui"


def project_root(cwd: Path) -> Path:
    """The nearest folder that holds `.git`, else `cwd`."""
    cwd = cwd.resolve()
    return next((folder for folder in (cwd, *cwd.parents) if os.path.lexists(folder / ".git")), cwd)


def user_folder(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def expand(path: str, environ: Mapping[str, str]) -> Path:
    """`path` with a leading `~` read as the user's folder."""
    return user_folder(environ) / path[2:] if path == "~" or path.startswith("~/") else Path(path)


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
        # On macOS the settings, state and data folders are one and the same, hence the subfolders.
        return cls(
            folders.user_config_path,
            folders.user_state_path / "state",
            folders.user_data_path / "worktrees",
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

    def sessions(self, project: Path) -> Path:
        return _make(self.state, "sessions", _key(project))

    def worktrees(self, project: Path) -> Path:
        return _make(self.all_worktrees, _key(project))

    def cache(self, project: Path) -> Path:
        return _make(self.all_caches, _key(project))


def _key(project: Path) -> str:
    project = project.resolve()
    name = re.sub(r"[^A-Za-z0-9_]+", "-", project.name).strip("-")[:40] or "project"
    return f"{name}-{hashlib.sha256(os.fsencode(project)).hexdigest()[:12]}"


def _make(folder: Path, *below: str) -> Path:
    try:
        for name in ("", *below):
            folder /= name
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot make {folder}: {error.strerror}. Set TEAMS_TUI_HOME to a writable folder.") from None
    return folder
