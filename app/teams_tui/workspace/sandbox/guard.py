"""Putting back what a back end could not keep a command from changing. Everything here blocks."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import stat
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple

import psutil

from teams_tui.schema.events.changes import MovedRef
from teams_tui.schema.sandbox_spec import Backend, SandboxSpec
from teams_tui.schema.truncation import listed
from teams_tui.workspace.disk import folders_above, is_folder, look
from teams_tui.workspace.git.command import git_for, locked
from teams_tui.workspace.sandbox import bubblewrap
from teams_tui.workspace.sandbox.git_mirror import History
from teams_tui.workspace.sandbox.policy import policy_for, real
from teams_tui.workspace.sandbox.protected import own_code

# What makes git run a program later, outside the sandbox, or opens another repository to commands.
_GIT_SETTINGS = ("config", "config.worktree", "commondir", "hooks", "objects/info/alternates")
# The user's own git sets these in everyday work, and they run nothing.
_HARMLESS = re.compile(
    r"branch\..*\n[\w./-]*|(user\.(name|email)|lfs\.repositoryformatversion|remote\..*\.fetch)\n.*"
    r"|(pull|push|fetch|rebase|rerere|color|advice|status)\.\w+\n(true|false|only|auto|merges|simple|current|upstream)"
)
_NEW_REMOTE = re.compile(r"(remote\..*\.url)\n(?!\w+::).*")

Snapshot = dict[str, tuple[int, str]]
"""By path, the mode, and the content or link target as Latin-1. Parents come first."""


class GuardReport(NamedTuple):
    notes: list[str]
    """For the agent and the user."""
    refs: list[MovedRef]


class Guard:
    """Notes a workspace's exposed files as a command starts; `finish` puts them back.

    Commands that overlap in one workspace share the first one's snapshot, through a locked file. Otherwise
    a later one would take a change for the original, and bring it back after it had been undone.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / "snapshot.json"
        self._in_use: IO[str] | None = None
        self._found = GuardReport([], [])

    @classmethod
    def start(cls, sandbox: SandboxSpec, guards: Path) -> "Guard | None":
        """None if the back end protects all by itself."""
        if sandbox.backend not in ("bubblewrap", "landlock") or not sandbox.write:
            return None
        root, protected = real(sandbox.root), policy_for(sandbox).protected
        exposed = _exposed_files(root, protected, sandbox.backend)
        guard = cls(guards / _key(root))
        guards.mkdir(mode=0o700, parents=True, exist_ok=True)
        git_dirs = [path for path in protected if path.name == ".git" and is_folder(path)]
        histories = [str(path.parent) for path in git_dirs if sandbox.backend == "landlock"]
        with locked(guards):
            guard._folder.mkdir(exist_ok=True)
            guard._in_use = guard._file.open("a")
            if guard._is_alone():
                about = {"root": str(root), "histories": histories, "tops": list(map(str, exposed))}
                guard._file.write_text(json.dumps(about | {"files": _snapshot(exposed)}))
            else:
                guard._found = guard._put_back()
            for folder in histories:
                guard._history(root, Path(folder)).keep()
            fcntl.flock(guard._in_use, fcntl.LOCK_SH)
        return guard

    def finish(self) -> GuardReport:
        assert self._in_use
        with locked(self._folder.parent), self._in_use:
            found = self._put_back()
            if self._is_alone():
                self._file.unlink()
                if not any(self._folder.iterdir()):
                    self._folder.rmdir()
        return GuardReport(self._found.notes + found.notes, self._found.refs + found.refs)

    def _put_back(self) -> GuardReport:
        about = json.loads(self._file.read_text())
        root, before = Path(about["root"]), {path: (mode, data) for path, (mode, data) in about["files"].items()}
        if not is_folder(root):
            return GuardReport([], [])
        # The change may have been the user's own, so it is moved aside and not deleted.
        aside = self._folder.parent / f"undone-{uuid.uuid4().hex[:8]}"
        histories = {Path(folder): self._history(root, Path(folder)) for folder in about["histories"]}
        notes, refs = list[str](), list[MovedRef]()
        # A broken config would stop git from reading the repository, and a repaired repository brings one with it.
        gone = tuple(f"{folder}/.git/" for folder in histories if not is_folder(folder / ".git"))
        undone = _restore(root, [top for top in about["tops"] if not top.startswith(gone)], before, aside)
        for folder, history in histories.items():
            if real(folder) != folder or (look(folder) and not is_folder(folder)):
                notes.append(f"{folder} was replaced. Its history is kept in {history.mirror}.")
                continue
            note, lost = history.repair(aside / os.path.relpath(folder, root))
            undone += _restore(root, [top for top in about["tops"] if top.startswith(f"{folder}/.git/")], before, aside)
            history.hold(lost)
            history.keep()
            notes += filter(None, [note])
            if folder == root:
                refs = lost
            elif lost:
                notes.append(f"Commits were dropped in {folder}, and are kept there under refs/teams-tui/lost/.")
        if undone:
            names = listed(list(dict.fromkeys(undone)), 10)
            notes.append(f"Commands may not change {names}. The change was undone, and is kept in {aside}.")
        return GuardReport(notes, refs)

    def _history(self, root: Path, folder: Path) -> History:
        """Of the project, or of a repository nested in it."""
        return History(folder, self._folder if folder == root else self._folder / _key(folder))

    def _is_alone(self) -> bool:
        assert self._in_use
        try:
            fcntl.flock(self._in_use, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def _key(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]


def finish_abandoned(guards: Path) -> list[str]:
    """Do the putting back that a session could not, having been killed in the middle of a command."""
    notes = []
    for file in guards.glob("*/snapshot.json"):
        guard = Guard(file.parent)
        guard._in_use = file.open("a")
        # One from before a power cut is too old to go by.
        if guard._is_alone() and file.stat().st_size and file.stat().st_mtime > psutil.boot_time():
            fcntl.flock(guard._in_use, fcntl.LOCK_UN)
            found = guard.finish()
            notes += [*found.notes, *(f"{ref.name} was at {ref.before}." for ref in found.refs)]
        guard._in_use.close()
    return notes


def _exposed_files(root: Path, protected: Iterable[Path], backend: Backend) -> list[Path]:
    """The protected files that this back end leaves writable."""
    ours, exposed = own_code(root), []
    for path in protected:
        if backend == "bubblewrap" and bubblewrap.can_protect(path):
            continue
        if path in ours:
            continue
        if path.name == ".git" and is_folder(path):
            inner = [head.parent for name in ("modules", "worktrees") for head in _heads(path / name)]
            exposed += [folder / name for folder in (path, *inner) for name in _GIT_SETTINGS]
        elif path != root / ".git" or path.exists():
            exposed.append(path)
    return exposed


def _heads(folder: Path) -> list[Path]:
    """The HEAD of each git directory under `folder`."""
    if (folder / "HEAD").exists():
        return [folder / "HEAD", *_heads(folder / "modules")]
    return [head for inner in folder.glob("*/") if is_folder(inner) for head in _heads(inner)]


def _restore(root: Path, tops: list[str], before: Snapshot, aside: Path) -> list[str]:
    """Returns the paths that were put back."""
    undone = []
    for top in tops:
        # A worktree's git directory lies beside it.
        base = root if Path(top).is_relative_to(root) else root.parent
        name, was, now = os.path.relpath(top, base), _under(top, before), _snapshot([Path(top)])
        # A submodule or worktree that the user has removed takes its settings with it.
        is_removed = name.startswith((".git/modules/", ".git/worktrees/")) and not look(Path(top).parent)
        if was == now or is_removed or (name == ".git/config" and _is_harmless(root, was.get(top), now.get(top))):
            continue
        links = [above for above in folders_above(name) if look(base / above) and not is_folder(base / above)]
        for moved in links[:1] or ([name] if now else []):
            (aside / moved).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(base / moved, aside / moved if not look(aside / moved) else aside / uuid.uuid4().hex)
        _recreate(was)
        undone.append(name)
    return undone


def _is_harmless(root: Path, before: tuple[int, str] | None, after: tuple[int, str] | None) -> bool:
    if not before or not after or before[0] != after[0]:
        return False
    git = git_for(root).at(Path("/"))
    readings = [
        git.attempt("config", "-z", "--list", "--file=-", stdin=text.encode("latin-1")) for _, text in (before, after)
    ]
    old, new = (set(output.decode(errors="replace").split("\0")) for _, output, _ in readings)
    keys = {entry.partition("\n")[0] for entry in old}

    def is_harmless(entry: str) -> bool:
        remote = _NEW_REMOTE.fullmatch(entry)
        return bool(_HARMLESS.fullmatch(entry) or (remote and remote[1] not in keys))

    return not any(status for status, _, _ in readings) and all(map(is_harmless, old ^ new))


def _snapshot(paths: list[Path]) -> Snapshot:
    found: Snapshot = {}
    for path in paths:
        if not (about := look(path)):
            continue
        if stat.S_ISLNK(mode := about.st_mode):
            found[str(path)] = mode, str(path.readlink())
        else:
            found[str(path)] = mode, path.read_bytes().decode("latin-1") if stat.S_ISREG(mode) else ""
        if stat.S_ISDIR(mode):
            found |= _snapshot(list(path.iterdir()))
    return found


def _under(top: str, snapshot: Snapshot) -> Snapshot:
    return {path: entry for path, entry in snapshot.items() if f"{path}/".startswith(f"{top}/")}


def _recreate(snapshot: Snapshot) -> None:
    for name, (mode, data) in snapshot.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(mode):
            path.symlink_to(data)
            continue
        if stat.S_ISDIR(mode):
            path.mkdir()
        else:
            path.write_bytes(data.encode("latin-1"))
        path.chmod(stat.S_IMODE(mode))
