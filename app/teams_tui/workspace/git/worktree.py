"""One worktree, and our own record of it.

An agent may change anything in the worktree, its `.git`, HEAD and index included. So what it started from is kept in
the user's git folder, and git reaches its files through the user's repository alone.
"""

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from teams_tui.schema.base import UserError
from teams_tui.workspace.git.command import Git, locked, shown
from teams_tui.workspace.git.history import changed_paths, commit_tree, tree_of
from teams_tui.workspace.git.index import folders_above, is_folder, look, scratch_index
from teams_tui.workspace.git.overlay import overlay
from teams_tui.workspace.git.refs import Refs


class Worktree:
    def __init__(self, git: Git, refs: Refs, path: Path) -> None:
        self._git = git
        self._refs = refs
        self._path = path.parent.resolve() / path.name
        self._record = refs.common_dir / "teams-tui" / hashlib.sha256(os.fsencode(self._path)).hexdigest()[:32]
        self._index = self._record / "index"
        self._start = self._record / "start.json"  # present only while the worktree is whole
        self._saved_to = self._record / "saved-to"

    def add(self, commit: str, copy_ignored: Sequence[str]) -> None:
        if self.has_unsaved():
            raise UserError(f"{self._path} holds files that are not saved. Move or delete it, then try again.")
        if self._record.exists():
            self.remove()
        commit = self._git.text("rev-parse", "--verify", f"{commit}^{{commit}}")
        # Git fails if it meets another worktree half registered. The slow part, the checkout, needs no turn.
        with locked(self._refs.common_dir):
            self._record.mkdir(parents=True)
            self._git.run("worktree", "add", "--force", "--detach", "--no-checkout", str(self._path), commit)
        self._inside().using(GIT_INDEX_FILE=str(self._index)).run("read-tree", "--reset", "-u", commit)
        own_git_dir = os.fsdecode((self._path / ".git").read_bytes()).removeprefix("gitdir: ").removesuffix("\n")
        shutil.copy2(self._index, self._path / own_git_dir / "index")
        self._note({"commit": commit, "copied": self._copy_ignored(copy_ignored)})

    def _note(self, start: dict[str, Any]) -> None:
        draft = self._record / "draft"
        draft.write_text(json.dumps(start))
        draft.rename(self._start)

    def amend(self, fields: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        start = json.loads(self._start.read_text())
        self._note(start | fields(start))

    def disown_changes(self) -> None:
        self.amend(lambda _: {"disowned": None})
        _, tree = self._capture()
        self.amend(lambda _: {"disowned": tree})

    def save(self, ref: str, message: str) -> str:
        start, tree = self._capture()
        commit = start if tree == tree_of(self._git, start) else commit_tree(self._git, tree, message, start)
        self._refs.update(ref, lambda: commit)
        self._saved_to.write_text(ref)
        return commit

    def has_unsaved(self) -> bool:
        if not is_folder(self._path):
            return False
        if not self._record.exists():
            return any(self._path.iterdir())
        if not self._start.exists():
            return False
        start, tree = self._capture()
        saved = self._saved_to.exists() and self._refs.get(self._saved_to.read_text())
        return all(tree != tree_of(self._git, commit) for commit in (start, saved) if commit)

    def remove(self) -> None:
        if not self._record.exists():
            if look(self._path):
                raise UserError(f"{self._path} is not a worktree of ours in {self._git.folder}, so it was left alone.")
            return
        # From here on, missing files must not be taken for an agent's deletions.
        self._start.unlink(missing_ok=True)
        _delete(self._path)
        with locked(self._refs.common_dir):
            # Git refuses if it does not know the worktree: a half-made one, or one that the user has pruned.
            self._git.run("worktree", "remove", "--force", "--force", str(self._path), ok=(0, 128))
            shutil.rmtree(self._record)
            with suppress(OSError):  # other worktrees have records there
                self._record.parent.rmdir()

    def _inside(self) -> Git:
        return self._git.without_filters().within(self._path)

    def _capture(self) -> tuple[str, str]:
        """The commit that the worktree started from, and the tree that it holds now."""
        if not (self._start.exists() and is_folder(self._path)):
            raise UserError(f"There is no worktree to save at {self._path}: it was removed or never fully made.")
        start = json.loads(self._start.read_text())
        with scratch_index(self._inside(), like=self._index, is_checkout=True) as index:
            also = [path for path in start.get("also", ()) if path not in start["copied"]]
            commit, tree = start["commit"], index.capture(also=also, without=set(start["copied"]), strict=True)
        if made := start.get("disowned"):
            untouched = changed_paths(self._git, commit, made) - changed_paths(self._git, made, tree)
            if untouched:
                whole = commit_tree(self._git, tree, "The worktree")
                tree = tree_of(self._git, overlay(self._git, whole, dict.fromkeys(map(shown, untouched), commit)))
        return commit, tree

    def _copy_ignored(self, globs: Sequence[str]) -> list[str]:
        if not globs:
            return []
        patterns = [f":(glob){glob.strip('/')}{inside}" for glob in globs for inside in ("", "/**")]
        listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *patterns)
        copied = []
        for name in self._git.using(GIT_INDEX_FILE=str(self._index)).names(*listing):
            path = name.removesuffix("/")
            source, target = self._git.folder / path, self._path / path
            above = [self._path / folder for folder in folders_above(path)]
            if any(look(folder) and not is_folder(folder) for folder in above) or look(target):
                continue  # the commit has put something of its own there
            target.parent.mkdir(parents=True, exist_ok=True)
            if is_folder(source):
                shutil.copytree(source, target, symlinks=True)
            else:
                shutil.copy2(source, target, follow_symlinks=False)
            copied.append(path)
        return copied


def size(path: Path) -> int:
    files = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    return sum(found.st_size for file in files if (found := look(file)))


def _delete(path: Path) -> None:
    if not is_folder(path):
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:  # some tools, Go among them, make their folders read-only
        path.chmod(stat.S_IRWXU)
        for folder, names, _ in os.walk(path):
            for inner in filter(is_folder, (Path(folder, name) for name in names)):
                inner.chmod(stat.S_IRWXU)
        shutil.rmtree(path)
