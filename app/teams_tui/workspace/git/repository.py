"""The user's repository, and all that the product does with it."""

import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from teams_tui.workspace.git import history, writing
from teams_tui.workspace.git.command import Git, explained, locked, pack, shown
from teams_tui.workspace.git.history import FileChange, Merge, Step
from teams_tui.workspace.git.index import Index, scratch_index
from teams_tui.workspace.git.overlay import overlay
from teams_tui.workspace.git.refs import NAMESPACE, Refs
from teams_tui.workspace.git.worktree import Worktree
from teams_tui.workspace.git.writing import Conflict


@dataclass(frozen=True)
class Applied:
    """The user's files before and after, as commits for `undo`. With nothing to do, `files` is empty."""

    before: str
    after: str
    files: tuple[str, ...]


@dataclass(frozen=True)
class Undone:
    restored: tuple[str, ...]
    skipped: tuple[str, ...]


class Repository:
    """Commits are full ids, and refs come from `ref_name`. What goes wrong is raised as a UserError."""

    def __init__(self, root: Path, git_dir: Path, common_dir: Path) -> None:
        self.root = root
        self._users_index = git_dir / "index"
        self._git = Git(root, {"GIT_DIR": str(git_dir)}).within(root)
        self._refs = Refs(self._git, common_dir)

    @classmethod
    def find(cls, path: Path) -> Self | None:
        """The repository whose files include the folder `path`."""
        path = path.resolve()
        if not any((folder / ".git").exists() for folder in (path, *path.parents)):
            return None  # without needing git to be installed
        git = Git(path)
        status, _, complaints = git.attempt("rev-parse", "--git-dir")
        if status and "not a git repository (or any" in complaints:
            return None
        questions = ("--show-toplevel", "--git-dir", "--git-common-dir")
        return cls(*((path / git.text("rev-parse", question)).resolve() for question in questions))

    def snapshot(self, ref: str, also: Iterable[str] = ()) -> str:
        """Commit the user's files as they are: untracked ones too, ignored ones only if in `also`.

        A snapshot descends from the last one at `ref`, which so stays safe and merges cleanly with it.
        """
        with explained("read the project's files"), self._present(also) as (_, tree):
            return self._keep(ref, tree)

    def merge(self, commits: Sequence[str]) -> Merge:
        """Merge without a checkout. Conflicts of text are left in the commit, between markers."""
        return history.merge(self._git, commits)

    def unresolved(self, commit: str, files: Collection[str]) -> list[str]:
        """Those of a merge's conflicts that still hold its markers in `commit`, or still lie set aside as `name~id`."""
        return history.unresolved(self._git, commit, files)

    def diff(self, base: str, commit: str) -> bytes:
        """A patch that `git apply` accepts, binary files included."""
        return history.patch(self._git, base, commit)

    def changes(self, base: str, commit: str) -> list[FileChange]:
        return history.changes(self._git, base, commit)

    def descends(self, commit: str, ancestor: str) -> bool:
        return self._git.attempt("merge-base", "--is-ancestor", ancestor, commit)[0] == 0

    def changed_paths(self, base: str, commit: str) -> set[str]:
        return set(_names(history.changed_paths(self._git, base, commit)))

    def overlay(self, base: str, sources: Mapping[str, str]) -> str:
        """A commit like `base`, but with each path as it is in the commit given for it."""
        return overlay(self._git, base, sources)

    def hold(self, ref: str, commit: str) -> None:
        """Keep `commit` from being collected."""
        self._refs.update(ref, lambda: commit)

    def add_worktree(self, path: Path, commit: str, copy_ignored: Sequence[str] = ()) -> None:
        """Check `commit` out at `path`, with copies of the ignored files that the globs match from the root.

        A worktree that is there already is replaced, unless it holds something unsaved.
        """
        with explained(f"make the worktree {path}"):
            self._worktree(path).add(commit, copy_ignored)

    def save(self, path: Path, ref: str, message: str) -> str:
        """Commit the worktree's files on top of the commit it started from; if none changed, that commit serves."""
        with explained(f"save the worktree {path}"):
            return self._worktree(path).save(ref, message)

    def save_too(self, path: Path, file: str) -> None:
        """Have the worktree's saves include `file` even if it is ignored."""
        with explained(f"save the worktree {path}"):
            self._worktree(path).amend(lambda start: {"also": sorted({*start.get("also", ()), file})})

    def disown_changes(self, path: Path) -> None:
        """Leave what has changed in the worktree so far out of its saves, except in files that change again."""
        with explained(f"read the worktree {path}"):
            self._worktree(path).disown_changes()

    def remove_worktree(self, path: Path) -> None:
        """Delete the worktree, saved or not."""
        with explained(f"remove the worktree {path}"):
            self._worktree(path).remove()

    def has_unsaved(self, path: Path) -> bool:
        """Whether removing the worktree would lose work."""
        with explained(f"read the worktree {path}"):
            return self._worktree(path).has_unsaved()

    def apply(self, base: str, commit: str, ref: str) -> Applied:
        """Merge the changes from `base` to `commit` into the user's files, all or nothing, or raise Conflict.

        `ref` keeps the two commits that `undo` needs.
        """
        git, paths = self._git, history.changed_paths(self._git, base, commit)
        message = f"Apply {base}..{commit}"
        with explained("apply the changes"), locked(self.root), self._present(paths) as (index, present):
            wanted = present if self._still_holds(ref, message, present) else self._replay(base, commit, present)
            steps = history.steps(git, present, wanted)
            if taken := writing.blocked(self.root, steps):
                raise Conflict(taken, "Ignored files are in the way of", "Move them, then apply again.")
            before = self._keep(ref, present)
            if not steps:
                return Applied(before, before, ())
            after = self._refs.update(ref, lambda: history.commit_tree(git, wanted, message, before))
            writing.write(git, index, present, wanted, steps)
        return Applied(before, after, _names(step.path for step in steps))

    def is_applied(self, base: str, commit: str) -> bool:
        """Whether the user's files hold all the changes from `base` to `commit`."""
        paths = history.changed_paths(self._git, base, commit)
        with explained("read the project's files"), self._present(paths) as (_, present):
            merged = history.replay(self._git, base, commit, present)
        return not merged.conflicts and history.tree_of(self._git, merged.commit) == present

    def undo(self, before: str, after: str, ref: str) -> Undone:
        """Take the changes from `before` to `after` out of the user's files, having saved those to `ref`."""
        git, paths = self._git, history.changed_paths(self._git, before, after)
        with explained("undo the changes"), locked(self.root), self._present(paths) as (index, present):
            self._keep(ref, present)
            needed = [step for step in history.steps(git, present, before) if step.path in paths]
            kept = history.changed_paths(git, after, present) | self._once_ignored(before, needed)
            kept |= writing.blocked(self.root, [step for step in needed if step.path not in kept])
            steps = [step for step in needed if step.path not in kept]
            writing.write(git, index, present, before, steps)
        return Undone(_names(step.path for step in steps), _names(step.path for step in needed if step.path in kept))

    def refs(self, prefix: str = NAMESPACE) -> dict[str, str]:
        """The commit of the ref `prefix`, or of each ref under it."""
        return self._refs.under(prefix)

    def delete_refs(self, prefix: str) -> None:
        self._refs.delete(prefix)

    def _worktree(self, path: Path) -> Worktree:
        return Worktree(self._git, self._refs, path)

    @contextmanager
    def _present(self, even_if_ignored: Iterable[str] = ()) -> Iterator[tuple[Index, str]]:
        with scratch_index(self._git, like=self._users_index) as index:
            yield index, index.capture(also=even_if_ignored)

    def _keep(self, ref: str, tree: str) -> str:
        def commit() -> str:
            last = self._refs.get(ref)
            if last and history.tree_of(self._git, last) == tree:
                return last
            return history.commit_tree(self._git, tree, "The project's files", self._refs.get("HEAD"), last)

        return self._refs.update(ref, commit)

    def _replay(self, base: str, commit: str, present: str) -> str:
        merged = history.replay(self._git, base, commit, present)
        if merged.conflicts:
            fix = "Take your own changes to them out, or have a task merge the two."
            raise Conflict(merged.conflicts, "The changes conflict with yours in", fix)
        return history.tree_of(self._git, merged.commit)

    def _still_holds(self, ref: str, message: str, present: str) -> bool:
        """Whether this was applied and its files are untouched since. Among repeated lines, git may merge it twice."""
        git = self._git
        if not self._refs.get(ref):
            return False
        last = git.text("rev-list", "-1", "--fixed-strings", f"--grep={message}", ref, "--")
        return bool(last) and history.changed_paths(git, f"{last}^", last).isdisjoint(
            history.changed_paths(git, last, present)
        )

    def _once_ignored(self, before: str, steps: Sequence[Step]) -> set[str]:
        """The files that may look new only because a rule that ignored them in `before` is gone."""
        if not any(_is_ignore_file(step.path) for step in steps):
            return set()
        rules = filter(_is_ignore_file, history.paths_in(self._git, before))
        with tempfile.TemporaryDirectory(prefix="teams-tui-") as folder, scratch_index(self._git) as index:
            index.check_out(before, rules, Path(folder))
            new = pack(f"./{step.path}" for step in steps if not step.exists)  # "./" keeps a leading ":" literal
            query = ("check-ignore", "--no-index", "-z", "--stdin")
            ignored = self._git.within(Path(folder)).names(*query, stdin=new, ok=(0, 1))
        return {path.removeprefix("./") for path in ignored}


def _is_ignore_file(path: str) -> bool:
    return PurePosixPath(path).name == ".gitignore"


def _names(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(map(shown, paths)))
