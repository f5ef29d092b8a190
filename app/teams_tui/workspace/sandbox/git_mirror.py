"""Landlock cannot protect `.git` inside a writable folder, so a mirror of it is kept. Its objects are hard links."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from teams_tui.schema.events.changes import MovedRef
from teams_tui.workspace.disk import delete, is_folder, look
from teams_tui.workspace.git.checkout import Checkout
from teams_tui.workspace.git.command import git_for
from teams_tui.workspace.git.mirror import copy_file, link_file, link_missing
from teams_tui.workspace.git.refs import NAMESPACE, STASH, ref_name
from teams_tui.workspace.sandbox.git_repair import mend

_ALWAYS_BROUGHT_BACK = ("HEAD", "index", "shallow", "objects", "refs", "logs", "info", "modules", "lfs/objects")


class Damage(NamedTuple):
    note: str | None
    refs: list[MovedRef]
    """Those that were deleted, or moved away from commits that they held."""


class History:
    def __init__(self, root: Path, folder: Path) -> None:
        self._root = root
        self._git_dir = root / ".git"
        self._git = git_for(root).using(GIT_DIR=str(self._git_dir))
        self.mirror = folder / "git"
        self._tips = folder / "tips.json"

    def keep(self) -> None:
        _mirror(self._git_dir, self.mirror, are_objects=False)
        draft = self._tips.with_suffix(".new")
        draft.write_text(json.dumps(self._read_tips()))
        draft.replace(self._tips)

    def repair(self, aside: Path) -> Damage:
        """Bring back what was destroyed since `keep`. A repository that took the user's place is moved to `aside`."""
        tips: list[list[str]] = json.loads(self._tips.read_text()) if self._tips.exists() else []
        commits, note = [commit for _, commit in tips], None
        if self._tips.exists() and mend(self.mirror, self._git_dir, self._tips.stat().st_mtime_ns):
            note = f"Files in {self._git_dir} were edited, which spoils them, and have been put back."
        if self._is_replaced(commits):
            if look(self._git_dir):
                aside.mkdir(parents=True, exist_ok=True)
                shutil.move(self._git_dir, aside / ".git")
            _mirror(self.mirror, self._git_dir, are_objects=False)
            return Damage(f"{self._git_dir} was destroyed, and has been put back with its history.", [])
        links = self.mirror.glob("worktrees/*/gitdir")
        in_use = [
            f"worktrees/{link.parent.name}" for link in links if look(Path(os.fsdecode(link.read_bytes().strip())))
        ]
        for name in (*_ALWAYS_BROUGHT_BACK, *in_use):
            if look(self.mirror / name) and not look(self._git_dir / name):
                _mirror(self.mirror / name, self._git_dir / name, are_objects="objects" in name)
                note = f"Parts of {self._git_dir} were destroyed, and have been put back."
        # Objects also go when git packs them, so ask whether any is really missed.
        if any(_missing(self.mirror / "objects", self._git_dir / "objects")) and not self._is_whole(commits):
            link_missing(self.mirror / "objects", self._git_dir / "objects")
            note = f"Commits in {self._git_dir} were destroyed, and have been put back."
        now = self._read_tips()
        moved = [self._move(name, commit, now) for name, commit in tips if [name, commit] not in now and name != "HEAD"]
        return Damage(note, list(filter(None, moved)))

    def hold(self, refs: list[MovedRef]) -> None:
        """Keep the commits that these refs held from being collected."""
        if refs and (checkout := Checkout.find(self._root)):
            for commit in {ref.before for ref in refs if ref.before}:
                checkout.refs.point(ref_name("lost", commit), commit)

    def _move(self, name: str, commit: str, now: list[list[str]]) -> MovedRef | None:
        after = None if name == STASH else dict(now).get(name)
        if after and not self._git.attempt("merge-base", "--is-ancestor", commit, after)[0]:
            return None
        return MovedRef(name=name, before=commit, after=after)

    def _read_tips(self) -> list[list[str]]:
        lines = self._git.attempt("show-ref", "--head")[1].decode(errors="replace").splitlines()
        tips = [line.split(" ", 1)[::-1] for line in lines]
        stashes = self._git.attempt("rev-list", "-g", STASH)[1].decode().split() if STASH in dict(tips) else []
        others = [tip for tip in tips if not tip[0].startswith((STASH, NAMESPACE, "refs/remotes/", "refs/bisect/"))]
        return others + [[STASH, commit] for commit in reversed(stashes)]

    def _is_replaced(self, commits: list[str]) -> bool:
        if not is_folder(self._git_dir):
            return is_folder(self.mirror)
        if not self._lacks_all(commits):
            return False
        # Tips can also be dropped and collected. Another repository lacks the commits before them too.
        earlier = self._git.using(GIT_DIR=str(self.mirror)).attempt(
            "rev-list", "-1000", "--stdin", stdin=_lines(commits)
        )
        return self._lacks_all(earlier[1].decode().split() or commits)

    def _lacks_all(self, commits: list[str]) -> bool:
        status, found, _ = self._git.attempt("cat-file", "--batch-check", stdin=_lines(commits))
        return bool(status) or (bool(commits) and found.count(b" missing") == len(commits))

    def _is_whole(self, commits: list[str]) -> bool:
        return not self._git.attempt("rev-list", "--objects", "--quiet", "--stdin", stdin=_lines(commits))[0]


def move_back(root: Path, refs: Sequence[MovedRef]) -> list[MovedRef]:
    """Undo the moves of the refs that have not moved since. Returns what that did."""
    if not refs or not (checkout := Checkout.find(root)):
        return []
    git, moved = checkout.inert(), []
    for ref in reversed(refs):
        if ref.name == STASH:
            is_lost = ref.before and ref.before not in git.attempt("rev-list", "-g", STASH)[1].decode()
            failed = not is_lost or git.attempt("stash", "store", "-m", "Brought back by undo", ref.before or "")[0]
        else:
            change = (ref.name, ref.before) if ref.before else ("-d", ref.name)
            failed = git.attempt("update-ref", "-m", "teams-tui: undo", *change, ref.after or "")[0]
            if (
                not failed
                and ref.before
                and ref.after
                and git.text("symbolic-ref", "-q", "HEAD", ok=(0, 1)) == ref.name
            ):
                git.attempt("read-tree", "-m", "-i", ref.after, ref.before)
        if not failed:
            moved.append(MovedRef(name=ref.name, before=ref.after, after=ref.before))
    return moved


def _lines(commits: list[str]) -> bytes:
    return "".join(f"{commit}\n" for commit in commits).encode()


def _missing(kept: Path, present: Path) -> Iterator[str]:
    for folder in kept.glob("*/"):
        yield from _names(folder) - _names(present / folder.name)


def _names(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))  # noqa: PTH208 (a Path for each object is slow)
    except OSError:
        return set()


def _mirror(source: Path, target: Path, *, are_objects: bool) -> None:
    """Objects never change, so they are linked. The rest is copied, since a command can write into it."""
    if not is_folder(source):
        shutil.copy2(source, target, follow_symlinks=False)
        return
    target.mkdir(parents=True, exist_ok=True)
    present = _names(target)
    with os.scandir(source) as listing:
        entries = [entry for entry in listing if not entry.name.endswith(".lock") and not entry.name.startswith("tmp_")]
    for name in present.difference(entry.name for entry in entries):
        delete(target / name)
    for entry in entries:
        with suppress(FileNotFoundError):
            if entry.is_dir(follow_symlinks=False):
                if entry.name in present and not is_folder(target / entry.name):
                    delete(target / entry.name)
                _mirror(Path(entry.path), target / entry.name, are_objects=are_objects or entry.name == "objects")
            elif are_objects:
                if entry.name not in present:
                    # Root can write into a read-only file, and so into its second name.
                    (copy_file if os.geteuid() == 0 else link_file)(Path(entry.path), target / entry.name)
            elif entry.is_symlink() or entry.is_file():
                new, old = entry.stat(follow_symlinks=False), look(target / entry.name)
                if not old or (old.st_size, old.st_mtime_ns) != (new.st_size, new.st_mtime_ns):
                    delete(target / entry.name)
                    shutil.copy2(entry.path, target / entry.name, follow_symlinks=False)
