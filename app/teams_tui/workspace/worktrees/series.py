"""Work that was done side by side, as one line of commits in the private repository. Everything here blocks."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from teams_tui.workspace.git import history
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.git.history import Edit
from teams_tui.workspace.git.objects import Version
from teams_tui.workspace.worktrees.repository import Repository

_CONFLICT = re.compile(rb"^<{7,} [0-9a-f]{40}.*?^={7,}\r?\n(.*?)^>{7,} [0-9a-f]{40}[^\n]*\n", re.DOTALL | re.MULTILINE)


class Contribution(NamedTuple):
    """A commit to merge into the line."""

    owner: str
    commit: str
    message: str | None = None
    """That of a commit which its agent made."""
    base: str | None = None
    """What it began with, if that holds nothing but earlier contributions."""
    doubtful: Collection[str] = ()
    """Files in which it may still have conflict markers."""


class Piece(NamedTuple):
    owner: str
    files: dict[str, Version | None]
    """Those that it changes."""
    message: str | None = None


class Series(NamedTuple):
    origin: str
    """The files before the first piece."""
    pieces: list[Piece]
    final: str
    """The files after the last."""
    left_out: tuple[str, ...] = ()
    """Changes that may not be the agents'."""


def line_up(repo: Repository, origin: str, contributions: Sequence[Contribution], final: Contribution) -> Series:
    """Where contributions conflict the later one stands, until a resolution comes. The line ends at `final` exactly."""
    line = _Line(repo, origin)
    direct = [each for each in contributions if each.base]
    edits = history.edits_of_each(repo.git, [(each.base or "", each.commit) for each in direct])
    own_edits = dict(zip((each.commit for each in direct), edits, strict=True))
    for each in contributions:
        line.add(each, own_edits.get(each.commit) if each.base else None)
    line.end_with(final)
    return Series(origin, [piece for piece in line.pieces if piece.files], final.commit)


def commits_of(repo: Repository, series: Series) -> list[str]:
    """One for each piece, on top of the origin."""
    commits = [series.origin]
    with repo.objects.writer() as writer:
        for number, piece in enumerate(series.pieces):
            commits.append(writer.commit(f"Piece {number}", commits[-1], piece.files))
    return commits[1:]


class _Line:
    def __init__(self, repo: Repository, origin: str) -> None:
        self.pieces: list[Piece] = []
        self._repo = repo
        self._origin = origin
        self._files: dict[str, Version] = history.files_in(repo.git, origin)
        self._parents = [origin]

    def add(self, contribution: Contribution, edits: list[Edit] | None) -> None:
        """Most contributions touch only files that are as they found them, and need no merge."""
        if edits is not None and all(self._files.get(edit.path) == edit.before for edit in edits):
            self._append(contribution, {edit.path: edit.after for edit in edits})
        else:
            self._append(contribution, self._merged(contribution))
        self._parents.append(contribution.commit)

    def end_with(self, final: Contribution) -> None:
        wanted = history.files_in(self._repo.git, final.commit)
        differing = (path for path in {*wanted, *self._files} if wanted.get(path) != self._files.get(path))
        self._append(final, {path: wanted.get(path) for path in sorted(differing)})

    def _append(self, contribution: Contribution, files: dict[str, Version | None]) -> None:
        for path, version in files.items():
            if version:
                self._files[path] = version
            else:
                self._files.pop(path, None)
        last = self.pieces[-1] if self.pieces else None
        if last and last.owner == contribution.owner and not last.message and not contribution.message:
            last.files.update(files)
        elif files:
            self.pieces.append(Piece(contribution.owner, files, contribution.message))

    def _merged(self, contribution: Contribution) -> dict[str, Version | None]:
        repo = self._repo
        changed = {path: self._files.get(path) for piece in self.pieces for path in piece.files}
        tree = f"{repo.objects.commit('So far', self._origin, changed)}^{{tree}}"
        self._parents = [present := history.commit_tree(repo.git, tree, "So far", *self._parents)]
        merged = repo.merge([present, contribution.commit])
        files = {edit.path: edit.after for edit in repo.edits(present, merged.commit)}
        if merged.conflicts:
            theirs = history.files_in(repo.git, contribution.commit)
            for path in [path for path in {*files, *self._files} if shown(path) in merged.conflicts]:
                files[path] = self._their_side(files.get(path)) or theirs.get(path)
        marked = repo.unresolved(contribution.commit, contribution.doubtful) if contribution.doubtful else ()
        return {path: v for path, v in files.items() if v != self._files.get(path) and shown(path) not in marked}

    def _their_side(self, conflicted: Version | None) -> Version | None:
        """None where the conflict is not one of text."""
        if not conflicted:
            return None
        with self._repo.objects.reader() as reader:
            content, count = _CONFLICT.subn(rb"\1", reader.read(conflicted.blob))
        with self._repo.objects.writer() as writer:
            blob = writer.add_bytes(content) if count else ""
        return conflicted._replace(blob=blob) if blob else None
