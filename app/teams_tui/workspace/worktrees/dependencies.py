"""A worktree's dependency folders: private copies or overlays of the user's, and what a task installs in them."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from teams_tui.schema.sandbox_spec import OverlayMount
from teams_tui.workspace.disk import delete, folders_above, is_folder
from teams_tui.workspace.folder_kinds import exceeds, files_under
from teams_tui.workspace.sandbox import overlays
from teams_tui.workspace.worktrees.relocating import relocate
from teams_tui.workspace.worktrees.supplies import clone, has_room

# A smaller folder is copied sooner than it is mounted for each command.
_WORTH_MOUNTING = (300, 10_000_000)
_SCRATCH = re.compile(
    r"(^|/)(\.cache|\.tmp|\.vite[^/]*|__pycache__|\.pnpm-workspace-state[^/]*|\.lock|[^/]*\.tsbuildinfo)(/|$)"
)
_PACKAGE = re.compile(
    r"lib/python[^/]*/site-packages/([^/]+)\.dist-info/METADATA|((?:@[^/]+/)?[^./@][^/]*)(?:/package\.json)?"
)

Times = dict[str, int]
"""When each file was last modified, which copying keeps."""


class Dependencies:
    def __init__(self, project: Path, worktree: Path, record: Path) -> None:
        self._project = project
        self._worktree = worktree
        self._layers = record / "layers"
        self._baseline = record / "dependencies.json"

    def supply(self, folders: Sequence[str], installs: Sequence[Path], *, may_mount: bool) -> list[str]:
        """Returns the folders that the worktree now has. `installs` are those of earlier tasks, oldest first."""
        supplied = [folder for folder in folders if has_room(self._worktree, folder)]
        notes = {install: json.loads((install / "about.json").read_text()) for install in installs}
        for folder in supplied:
            source, target = (self._project / folder).resolve(), self._worktree / folder
            target.parent.mkdir(parents=True, exist_ok=True)
            is_untouched = not any(folder in about["removed"] for about in notes.values())
            # A build begins by removing its folder, which cannot be done to a mount.
            if may_mount and is_untouched and target.name != "dist" and exceeds(source, *_WORTH_MOUNTING):
                target.mkdir()
                target = overlays.upper_of(self._overlay(folder))
                target.mkdir(parents=True)
                relocate(source, target, self._project, self._worktree)
            else:
                clone(source, target)
                relocate(target, target, self._project, self._worktree)
        for install, about in notes.items():
            for folder, removed in about["removed"].items():
                if folder in supplied or has_room(self._worktree, folder):
                    _bring_over(install / "files" / folder, self._worktree / folder, removed)
                    relocate(self._worktree / folder, self._worktree / folder, Path(about["worktree"]), self._worktree)
                    supplied += [] if folder in supplied else [folder]
        return supplied

    def overlays(self, folders: Iterable[str]) -> list[OverlayMount]:
        return [overlay for overlay in map(self._overlay, folders) if overlays.is_mounted(overlay)]

    def note_baseline(self, folders: Iterable[str]) -> None:
        """What is in the folders now is not the task's doing."""
        copies = [folder for folder in folders if not overlays.is_mounted(self._overlay(folder))]
        self._baseline.write_text(json.dumps({folder: _times(self._worktree / folder) for folder in copies}))

    def keep_install(self, folders: Iterable[str], install: Path) -> dict[str, list[str]]:
        """Copy to `install` what the task has changed in its folders. Returns the packages that it added to each."""
        baseline: dict[str, Times] = json.loads(self._baseline.read_text()) if self._baseline.exists() else {}
        earlier = (
            json.loads((install / "about.json").read_text())["removed"] if (install / "about.json").exists() else {}
        )
        removed, packages = dict(earlier), {}
        for folder in folders:
            overlay, target = self._overlay(folder), self._worktree / folder
            if overlays.is_mounted(overlay):
                written = _times(overlays.upper_of(overlay))
                if written == _times(Path(overlay.source), written):
                    continue
                overlays.flatten(overlay)
            if target.resolve() != target:
                continue
            before = baseline.get(folder) or (_times(Path(overlay.source)) if Path(overlay.layers).exists() else {})
            now = _times(target)
            changed = [path for path, time in now.items() if before.get(path) != time]
            gone = before.keys() - now.keys()
            if changed or gone:
                _bring_over(target, install / "files" / folder, gone, changed)
                removed[folder] = sorted({*earlier.get(folder, ()), *gone}.difference(changed))
                matches = (_PACKAGE.fullmatch(path) for path in changed if path not in before)
                packages[folder] = sorted(
                    {m[1] or m[2] for m in matches if m and (m[1] or folder.endswith("node_modules"))}
                )
        if packages:
            install.mkdir(parents=True, exist_ok=True)
            (install / "about.new").write_text(json.dumps({"worktree": str(self._worktree), "removed": removed}))
            (install / "about.new").replace(install / "about.json")
        return packages

    def _overlay(self, folder: str) -> OverlayMount:
        layers = self._layers / folder.replace("%", "%25").replace("/", "%2f")
        source = (self._project / folder).resolve()
        return OverlayMount(source=str(source), target=str(self._worktree / folder), layers=str(layers))


def _times(folder: Path, among: Iterable[str] | None = None) -> Times:
    if among is not None:
        return {path: (folder / path).lstat().st_mtime_ns for path in among if os.path.lexists(folder / path)}
    start = len(str(folder)) + 1
    files = (entry for entry in files_under(folder) if not _SCRATCH.search(entry.path[start:]))
    return {entry.path[start:]: entry.stat(follow_symlinks=False).st_mtime_ns for entry in files}


def _bring_over(source: Path, target: Path, removed: Iterable[str], paths: Iterable[str] | None = None) -> None:
    """Remove some files of `target`, and copy others over it. No link in it is followed."""
    target.mkdir(parents=True, exist_ok=True)
    for path in removed:
        if (parent := (target / path).parent).resolve() == parent and is_folder(parent):
            delete(target / path)
            while parent != target and not any(parent.iterdir()):
                parent.rmdir()
                parent = parent.parent
    for path in _times(source) if paths is None else paths:
        if not ((source / path).is_symlink() or (source / path).is_file()):
            continue
        for above in (target / folder for folder in folders_above(path)):
            if not is_folder(above):
                above.unlink(missing_ok=True)
                above.mkdir()
        delete(target / path)
        shutil.copy2(source / path, target / path, follow_symlinks=False)
