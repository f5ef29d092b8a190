"""Where an agent that only reads may write, so that it can run tests. None of it reaches the user's own folders."""

import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from teams_tui.workspace.commands.caches import JVM_BUILDS
from teams_tui.workspace.disk import delete, is_folder, look
from teams_tui.workspace.folder_kinds import FolderKind, made_for
from teams_tui.workspace.git.command import git_for
from teams_tui.workspace.git.listing import ignored_entries

_IN_NODE_MODULES = (".vite-temp", ".vite", ".cache", ".tmp")
_BUILT_IN = {"pom.xml": ("target",), "build.gradle": ("build", ".gradle"), "build.gradle.kts": ("build", ".gradle")}
_MOST_MOUNTS = 64


class Scratch(NamedTuple):
    mounted: Sequence[Path] = ()
    """Folders to cover with an overlay. One that is absent is made for the time being."""
    lent: Sequence[Path] = ()
    """Folders to open as they are. They are empty or absent, and are left so again."""


def find_scratch(root: Path, on_loan: Collection[Path], *, can_mount: bool) -> Scratch:
    """In the user's own files. Blocks."""
    ignored = [root / name for name in ignored_entries(git_for(root)) if name.endswith("/")]
    made = [folder for folder in ignored if made_for(folder, ignored=True) not in (None, FolderKind.HISTORY)]
    made = sorted(made, key=lambda folder: len(folder.parts))[:_MOST_MOUNTS]
    if can_mount:
        return Scratch(
            mounted=[*made, *(folder for folder in build_folders(root) if folder not in made and _is_free(folder))]
        )
    inner = [folder / name for folder in made if folder.name == "node_modules" for name in _IN_NODE_MODULES]
    return Scratch(lent=[folder for folder in inner if folder in on_loan or _is_free(folder)])


def build_folders(root: Path) -> list[Path]:
    """Those of the tools that cannot be told to build elsewhere."""
    if not any((root / name).exists() for name in JVM_BUILDS):
        return []
    manifests = (manifest for name in _BUILT_IN for depth in ("", "*/", "*/*/") for manifest in root.glob(depth + name))
    return [manifest.with_name(name) for manifest in manifests for name in _BUILT_IN[manifest.name]]


def _is_free(folder: Path) -> bool:
    return folder.resolve() == folder and (not look(folder) or (is_folder(folder) and not any(folder.iterdir())))


class Loans:
    """The lent folders of one session. The last agent to give one back leaves it as it was found."""

    def __init__(self) -> None:
        self.borrowers: dict[Path, set[str]] = {}
        self._existed: set[Path] = set()
        self._lock = threading.Lock()

    def take(self, folders: Sequence[Path], agent: str) -> None:
        with self._lock:
            for folder in folders:
                with suppress(OSError):
                    if folder not in self.borrowers and _is_free(folder):
                        self._existed |= {folder} if folder.exists() else set()
                        folder.mkdir(exist_ok=True)
                        self.borrowers[folder] = set()
                if folder in self.borrowers:
                    self.borrowers[folder].add(agent)

    def give_back(self, agent: str) -> None:
        with self._lock:
            for folder, borrowers in list(self.borrowers.items()):
                borrowers.discard(agent)
                if not borrowers:
                    with suppress(OSError):
                        # What is in a folder that was only mounted on is somebody else's.
                        for place in list(folder.iterdir()) if folder.name in _IN_NODE_MODULES else ():
                            delete(place)
                        if folder not in self._existed:
                            folder.rmdir()
                    del self.borrowers[folder]
                    self._existed.discard(folder)
