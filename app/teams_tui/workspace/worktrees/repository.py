"""The private repository in which the user's files, and the work done on them in worktrees, are commits.

Its files are exact bytes, and those of submodules and nested repositories are ordinary files. So they are checked out
offline, merged like any others, and applied without passing through a filter.
"""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

from teams_tui.workspace.disk import explained, folders_holding
from teams_tui.workspace.folder_kinds import UNTRACKED_DATA, exceeds, made_for
from teams_tui.workspace.git import history
from teams_tui.workspace.git.checkout import Checkout
from teams_tui.workspace.git.command import Git, locked, shown
from teams_tui.workspace.git.history import Edit, FileChange, Merge
from teams_tui.workspace.git.listing import gitlinks, visible_files
from teams_tui.workspace.git.objects import Files, Objects, Version, quoted_path
from teams_tui.workspace.git.refs import Refs
from teams_tui.workspace.store import known
from teams_tui.workspace.store.scan import Scan


class UserFiles(NamedTuple):
    """The user's files that git does not ignore."""

    files: dict[str, Version]
    left_out: set[str]
    """Untracked files that are too large to copy, and untracked folders that are so or that a tool has made."""
    forced: set[str]
    """Those of `files` that are there only because they were asked for."""


class Repository:
    """Commits are full ids, and refs come from `ref_name`. What goes wrong is raised as a UserError."""

    def __init__(self, checkout: Checkout, folder: Path) -> None:
        self.checkout = checkout
        self.root = checkout.root
        with explained(f"make {folder}"):
            self.objects = Objects(checkout.git, folder / f"work-{checkout.algorithm}", checkout.algorithm)
        self.git = self.objects.git
        self.refs = Refs(self.git, self.objects.folder, is_ours=True)
        # The project's .gitattributes may ask for one of git's own ways to merge, such as `union`.
        self._merging = self.git.within(self.root)

    @property
    def with_users_objects(self) -> Git:
        """Git that can read theirs too."""
        folder = quoted_path(str(self.checkout.common_dir / "objects"))
        return self.git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=os.fsdecode(folder))

    def present(self, also: Collection[str] = ()) -> UserFiles:
        """Copy the user's files. Those in `also` are taken even if they are ignored or large."""
        with explained("read the project's files"):
            tracked, untracked = visible_files(self.checkout.git)
            for name in set(gitlinks(self.checkout.git)).intersection(tracked):
                if (self.root / name / ".git").exists():
                    inner = visible_files(self.checkout.git.at(self.root / name))
                    tracked += (f"{name}/{path}" for path in (*inner.tracked, *inner.untracked))
            untracked, left_out = self._without_bulk(tracked, untracked)
            versions = self.versions([*untracked], whole=[*tracked, *also])
        files = {path: version for path, version in versions.items() if version.is_saved}
        return UserFiles(files, left_out | (versions.keys() - files.keys()), files.keys() - {*tracked, *untracked})

    def versions(self, paths: Sequence[str], *, whole: Sequence[str]) -> dict[str, Version]:
        """Of the user's files and links among these paths."""
        with locked(self.objects.folder), closing(known.connect(self.objects.folder / "known.db")) as database:
            with self.objects.writer() as writer:
                scan = Scan(self.root, known.KnownFiles(database), writer)
                scan.run(paths, whole=whole)
            database.commit()
        found = ((path, scan.version(path)) for path in (*paths, *whole))
        return {path: version for path, version in found if version and not version.is_folder}

    def _without_bulk(self, tracked: list[str], untracked: list[str]) -> tuple[list[str], set[str]]:
        holds_tracked = folders_holding(tracked)

        @cache
        def bulk_above(folder: str) -> str | None:
            if not folder or folder in holds_tracked:
                return None
            parent = folder.rpartition("/")[0]
            is_outermost = not parent or parent in holds_tracked
            is_bulk = made_for(self.root / folder, ignored=False) or (
                is_outermost and exceeds(self.root / folder, *UNTRACKED_DATA, own=True)
            )
            return bulk_above(parent) or (folder if is_bulk else None)

        bulk = {name: bulk_above(name.rpartition("/")[0]) for name in untracked}
        return [name for name in untracked if not bulk[name]], set(filter(None, bulk.values()))

    def snapshot(self, ref: str, files: Files) -> str:
        """A snapshot descends from the last one at `ref`, which so stays safe and merges cleanly with it."""

        def commit() -> str:
            last = self.refs.get(ref)
            new = self.objects.commit("The project's files", last, files, alone=True)
            return last if last and history.tree_of(self.git, last) == history.tree_of(self.git, new) else new

        return self.refs.update(ref, commit)

    def merge(self, commits: Sequence[str]) -> Merge:
        """Merge without a checkout. Conflicts of text are left in the commit, between markers."""
        return history.merge(self._merging, commits)

    def moved(self, base: str, commit: str, onto: str) -> Merge:
        """The changes from `base` to `commit` as a commit that follows `onto`, and has none of their history."""
        merged = history.replay(self._merging, base, commit, onto)
        return Merge(history.commit_tree(self.git, f"{merged.commit}^{{tree}}", "Moved work", onto), merged.conflicts)

    def replay(self, base: str, commit: str, files: Files) -> tuple[list[Edit], tuple[str, ...]]:
        """What must happen to `files` for them to hold the changes from `base` to `commit`, and what conflicts."""
        onto = self.objects.commit("The project's files", None, files)
        merged = history.replay(self._merging, base, commit, onto)
        return self.edits(onto, merged.commit), merged.conflicts

    def is_applied(self, base: str, commit: str) -> bool:
        """Whether the user's files hold all the changes from `base` to `commit`."""
        present = self.present([edit.path for edit in self.edits(base, commit)])
        return not any(self.replay(base, commit, present.files))

    def unresolved(self, commit: str, files: Collection[str]) -> list[str]:
        """Those of a merge's conflicts that still hold its markers in `commit`, or still lie set aside as `name~id`."""
        return history.unresolved(self.git, commit, files)

    def tree_of(self, commit: str) -> str:
        return history.tree_of(self.git, commit)

    def edits(self, base: str, commit: str) -> list[Edit]:
        return history.edits(self.git, base, commit)

    def changes(self, base: str, commit: str) -> list[FileChange]:
        return history.changes(self.git, base, commit)

    def without(self, base: str, commit: str, paths: Iterable[str]) -> str:
        """`commit`, but with `paths`, as they are shown, left as in `base`."""
        unwanted = set(paths)
        files = {edit.path: edit.before for edit in self.edits(base, commit) if shown(edit.path) in unwanted}
        return self.objects.commit("Without some files", commit, files)

    def hold(self, ref: str, commit: str) -> None:
        """Keep `commit` from being collected."""
        self.refs.point(ref, commit)

    def drop_unused(self) -> None:
        """Free what no ref leads to, but for what a session that has just begun may be about to use."""
        with locked(self.objects.folder):
            for name in ("known.db", "known.db-wal", "known.db-shm"):
                (self.objects.folder / name).unlink(missing_ok=True)
            self.objects.collect_garbage("1.hour.ago")
