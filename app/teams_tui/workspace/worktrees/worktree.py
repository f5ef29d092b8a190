"""One worktree, and our own record of it.

An agent may change anything in the worktree, its `.git` included. So what it began with is kept beside it, out of the
agent's reach, and our git reaches its files through the private repository alone.
"""

import json
import os
import re
import shutil
import stat
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from teams_tui.schema.errors import UserError
from teams_tui.schema.events.changes import OwnCommit
from teams_tui.workspace.disk import delete, explained, folders_above, is_folder, is_within, look
from teams_tui.workspace.folder_kinds import FolderKind, is_by_product, made_for
from teams_tui.workspace.git import history
from teams_tui.workspace.git.command import locked
from teams_tui.workspace.git.ignoring import IgnoreRules, freeze_rules
from teams_tui.workspace.sandbox.scratch import build_folders
from teams_tui.workspace.store.known import read_version, signature
from teams_tui.workspace.worktrees.dependencies import Dependencies
from teams_tui.workspace.worktrees.git_dir import GitDir
from teams_tui.workspace.worktrees.repository import Repository
from teams_tui.workspace.worktrees.supplies import Supplies, copy_files

_MAY_HOLD_RESULTS = ("build", "dist")
_LINKED_DEPENDENCIES = ("node_modules", ".venv", "venv")


@dataclass
class WorktreeStart:
    """What the worktree began with. Its file is there only while the worktree is whole."""

    commit: str
    checked_out_ns: int
    dependencies: list[str] = field(default_factory=list)
    copied: list[str] = field(default_factory=list)
    """The user's ignored and large files, which are never saved."""
    given: dict[str, str] = field(default_factory=dict)
    """The files that were copied or that `setup` changed, each with its signature. They are nobody's work."""
    named: list[str] = field(default_factory=list)
    """The files that a file tool wrote, which are saved even if they are ignored."""
    scratch: list[str] = field(default_factory=list)
    head: str = ""
    """Of its own git directory."""


@dataclass
class Differences:
    work: list[str] = field(default_factory=list)
    """The files to save, and the paths of those that have gone."""
    aside: list[str] = field(default_factory=list)
    """New or changed files that git ignores."""
    dependencies: list[str] = field(default_factory=list)
    builds: list[str] = field(default_factory=list)
    """New build folders that may hold what the task was asked to make."""


def _is_fixture(path: str) -> bool:
    return bool(re.search(r"(^|/)_*(fixtures?|testdata)_*/", path))


def record_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.record")


class Worktree:
    def __init__(self, repo: Repository, path: Path) -> None:
        self.path = path.parent.resolve() / path.name
        self.record = record_of(self.path)
        self.git_dir = GitDir(repo, self.record / "git")
        self.dependencies = Dependencies(repo.root, self.path, self.record)
        self._repo = repo
        self._git = repo.git.within(self.path).using(GIT_INDEX_FILE=str(self.record / "index"))

    @property
    def is_whole(self) -> bool:
        return (self.record / "start.json").exists() and is_folder(self.path)

    @property
    def start(self) -> WorktreeStart:
        if not self.is_whole:
            raise UserError(f"There is no worktree to save at {self.path}: it was removed or never fully made.")
        return WorktreeStart(**json.loads((self.record / "start.json").read_text()))

    def add(
        self,
        commit: str,
        head: str | None,
        supplies: Supplies,
        installs: Sequence[Path] = (),
        *,
        may_mount: bool = False,
    ) -> None:
        """Check `commit` out. A worktree that is there already is replaced, unless it holds something unsaved."""
        with explained(f"make the worktree {self.path}"):
            if self.has_unsaved():
                raise UserError(f"{self.path} holds files that are not saved. Move or delete it, then try again.")
            self.remove()
            self.record.mkdir(parents=True)
            self.path.mkdir(exist_ok=True)
            self._git.run("read-tree", "--reset", "-u", commit)
            start = WorktreeStart(commit, (self.record / "index").stat().st_mtime_ns)
            start.copied = copy_files(self._repo.root, self.path, supplies.files)
            start.given = {path: self.signature(path) for path in start.copied}
            start.dependencies = self.dependencies.supply(supplies.dependencies, installs, may_mount=may_mount)
            self.dependencies.note_baseline(start.dependencies)
            self.finish_making(start, head, [*supplies.files, *start.dependencies])

    def finish_making(self, start: WorktreeStart, head: str | None, supplied: Sequence[str]) -> None:
        """Once the files and the index are there."""
        excludes = self._repo.checkout.excludes()
        freeze_rules(self.path, [*self._git.names("ls-files", "-z"), *start.copied], excludes, self.record / "rules")
        patterns = b"".join(b"/%b\n" % re.sub(rb"[][*?\\ ]", rb"\\\g<0>", os.fsencode(path)) for path in supplied)
        start.head = self.git_dir.make(start.commit, head, self.record / "index", excludes + patterns)
        delete(self.path / ".git")
        (self.path / ".git").write_bytes(b"gitdir: %b\n" % os.fsencode(self.git_dir.folder))
        # Git re-reads every file as new as its index, to the second: a whole fresh checkout. `_touched` makes the
        # same test to the nanosecond, so the index is dated ahead.
        os.utime(self.record / "index", (time.time() + 86_400,) * 2)
        self._note(start)

    @property
    def git_folders(self) -> list[Path]:
        """What git in the worktree reads, beside the user's repository."""
        return [self.git_dir.folder, (self._repo.objects.folder / "objects").resolve()]

    def scratch_folders(self) -> list[Path]:
        """Where an agent that only reads may write."""
        builds = [folder for folder in build_folders(self.path) if folder.parent.resolve() == folder.parent]
        for folder in builds:
            if not look(folder):
                folder.mkdir()
        tracked = self._git.names("ls-files", "-z") if builds else []
        unused = [f for f in builds if not any(name.startswith(f"{f.relative_to(self.path)}/") for name in tracked)]
        with self._amending() as start:
            start.scratch = [str(folder.relative_to(self.path)) for folder in unused]
        return [*unused, *(self.path / folder for folder in start.dependencies)]

    def twin_of(self, folder: Path) -> Path:
        """For one in the user's checkout."""
        return self.path / folder.relative_to(self._repo.root)

    def unstage_repositories(self) -> bool:
        with explained(f"read the worktree {self.path}"):
            return self.git_dir.unstage_repositories(self.record / "index")

    def reopen(self) -> None:
        self.git_dir.write_settings()

    def save_too(self, path: str) -> None:
        """Have the saves include a file even if it is ignored."""
        with self._amending() as start:
            start.named = sorted({*start.named, path})

    def disown_changes(self) -> None:
        """Leave what has changed so far out of the saves, except in files that change again."""
        with self._amending() as start:
            start.given = {}
            survey = self._survey(start, thorough=True)
            start.given = {path: self.signature(path) for path in (*survey.work, *survey.aside, *start.copied)}
            start.dependencies = sorted({*start.dependencies, *survey.dependencies})
            start.scratch = sorted({*start.scratch, *survey.builds})
            self.dependencies.note_baseline(start.dependencies)

    def disown(self, paths: Collection[str]) -> None:
        """Leave these files out of the saves, unless they change again."""
        if paths:
            with self._amending() as start:
                start.given |= {path: self.signature(path) for path in paths}

    def new_files(self) -> set[str]:
        survey = self.survey(thorough=False)
        return {*survey.work, *survey.aside}

    def survey(self, *, thorough: bool = True) -> Differences:
        """Unless `thorough`, it looks only for new files."""
        with explained(f"read the worktree {self.path}"):
            return self._survey(self.start, thorough=thorough)

    def save(self, ref: str, message: str, survey: Differences) -> str:
        """Commit the worktree's files on top of the commit that it began with; if none changed, that commit serves."""
        with explained(f"save the worktree {self.path}"):
            commit = self._repo.refs.update(ref, lambda: self._commit(message, survey, self._repo.refs.get(ref)))
            (self.record / "saved-to").write_text(ref)
        return commit

    def keep_own_commits(self, ref: str, saved: str) -> tuple[str, list[OwnCommit]]:
        """Those that were made in it, and in place of `saved` a commit of the same files that follows them."""
        start, repo = self.start, self._repo
        if not start.head or saved == start.commit or not self.git_dir.has_moved_from(start.head):
            return saved, []
        changed = {edit.path for edit in repo.edits(start.commit, saved)}
        try:
            own = self.git_dir.own_commits(start.head, start.commit, changed)
        except UserError:  # The agent has damaged them. Its files are saved all the same.
            return saved, []
        if own:
            saved = history.commit_tree(repo.git, f"{saved}^{{tree}}", "The rest of the work", own[-1].commit)
            repo.hold(ref, saved)
        return saved, own

    def keep_aside(self, survey: Differences, folder: Path) -> None:
        """Copy out the ignored files and move out the builds, which would go with the worktree."""
        with explained(f"keep the ignored files of {self.path}"):
            for path in (*survey.aside, *survey.builds):
                for above in (folder / name for name in folders_above(path)):
                    if look(above) and not is_folder(above):
                        above.unlink()
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                delete(folder / path)
                if path in survey.builds:
                    shutil.move(self.path / path, folder / path)
                else:
                    shutil.copy2(self.path / path, folder / path, follow_symlinks=False)

    def has_unsaved(self) -> bool:
        """Whether removing the worktree would lose work."""
        if not self.is_whole:
            return is_folder(self.path) and not self.record.exists() and any(self.path.iterdir())
        with explained(f"read the worktree {self.path}"):
            saved_to, survey = self.record / "saved-to", self.survey()
            saved = self._repo.refs.get(saved_to.read_text()) if saved_to.exists() else None
            return self._commit("Unsaved", survey, saved) not in (self.start.commit, saved)

    def holds_more(self) -> bool:
        """Whether it has new ignored files, which are kept only when its task ends."""
        return self.is_whole and bool(self.survey().aside)

    def remove(self) -> None:
        """Delete the worktree, saved or not."""
        with explained(f"remove the worktree {self.path}"):
            if not self.record.exists():
                if is_folder(self.path) and any(self.path.iterdir()):
                    raise UserError(f"{self.path} is not a worktree of ours, so it was left alone.")
                return
            # From here on, missing files must not be taken for an agent's deletions.
            (self.record / "start.json").unlink(missing_ok=True)
            delete(self.path)
            delete(self.record)

    def _commit(self, message: str, survey: Differences, saved: str | None) -> str:
        """One that holds the worktree's files: the first or the `saved` one if they do, else a new one."""
        start = self.start.commit
        if not survey.work:
            return start
        with self._repo.objects.writer() as writer:
            found = {path: self._file_at(path) for path in survey.work}
            files = {path: about and read_version(self.path / path, about, writer) for path, about in found.items()}
            commit = writer.commit(message, start, files)
        known = [commit, start, *filter(None, [saved])]
        new, *trees = self._repo.git.text("rev-parse", *(f"{each}^{{tree}}" for each in known)).split()
        if new == trees[0]:
            return start
        return saved if saved and new == trees[1] and history.descends(self._repo.git, saved, start) else commit

    def _survey(self, start: WorktreeStart, *, thorough: bool) -> Differences:
        survey, copied, named = Differences(), set(start.copied), set(start.named)
        modified = {*self._git.names("diff-files", "-z", "--name-only"), *self._touched(start)} if thorough else set()
        fresh = [name.removesuffix("/") for name in self._git.names("ls-files", "-z", "--others", "--directory")]
        fresh += [path for path in modified if is_folder(self.path / path) and self._is_reachable(path)]
        rules = self.record / "rules"
        with IgnoreRules(self._git, rules) as first, IgnoreRules(self._git, rules, self.path) as present:
            new = set(self._new_files(fresh, start, survey, lambda path: first.ignores(path) or present.ignores(path)))
            new |= {
                path for path in named if self._file_at(path) and not is_within(path, start.dependencies)
            } - self._checked_out(named)
            for path in sorted(new | modified):
                if start.given.get(path) == self.signature(path):
                    continue
                is_ignored = path in new and path not in named and first.ignores(path)
                if path in copied or (is_ignored and present.ignores(path)):
                    survey.aside += [] if is_by_product(Path(path).name) else [path]
                else:
                    survey.work.append(path)
        return survey

    def _checked_out(self, paths: set[str]) -> set[str]:
        return paths.intersection(self._git.names("ls-files", "-z")) if paths else paths

    def _new_files(
        self, paths: list[str], start: WorktreeStart, survey: Differences, ignores: Callable[[str], bool]
    ) -> Iterator[str]:
        """The files at or under `paths`, but for those in the folders that tools make."""
        for path in paths:
            place = self.path / path
            if path in start.dependencies or path in start.scratch or place.name.casefold() == ".git":
                continue
            if not is_folder(place):
                if self._file_at(path) and not (place.is_symlink() and place.name in _LINKED_DEPENDENCIES):
                    yield path
            elif (made := made_for(place, ignored=(ignored := ignores(f"{path}/")))) and (
                ignored or not _is_fixture(path)
            ):
                if made is FolderKind.DEPENDENCIES:
                    survey.dependencies.append(path)
                elif made is FolderKind.BUILD and place.name in _MAY_HOLD_RESULTS:
                    survey.builds.append(path)
            else:
                yield from self._new_files(
                    [f"{path}/{inner.name}" for inner in place.iterdir()], start, survey, ignores
                )

    def _touched(self, start: WorktreeStart) -> list[str]:
        touched, folder = [], os.open(self.path, os.O_RDONLY)
        for path in self._git.names("ls-files", "-z"):
            try:
                if os.lstat(path, dir_fd=folder).st_ctime_ns >= start.checked_out_ns:
                    touched.append(path)
            except OSError:
                touched.append(path)
        os.close(folder)
        return touched

    def _is_reachable(self, path: str) -> bool:
        return all(is_folder(self.path / above) for above in folders_above(path))

    def _file_at(self, path: str) -> os.stat_result | None:
        """Only a file or a link counts, and not one that is reached through a link."""
        found = look(self.path / path) if self._is_reachable(path) else None
        return found if found and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)) else None

    def signature(self, path: str) -> str:
        return signature(found) if (found := self._file_at(path)) else "gone"

    @contextmanager
    def _amending(self) -> Iterator[WorktreeStart]:
        """A team's members share the record."""
        with explained(f"read the worktree {self.path}"), locked(self.record):
            yield (start := self.start)
            self._note(start)

    def _note(self, start: WorktreeStart) -> None:
        (self.record / "start.new").write_text(json.dumps(asdict(start)))
        (self.record / "start.new").replace(self.record / "start.json")
