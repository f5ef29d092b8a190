"""A series of changes to the user's files, moved onto a commit without any of their uncommitted work. It all blocks."""

import stat
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from teams_tui.schema.errors import Inseparable
from teams_tui.schema.limits import MB
from teams_tui.schema.truncation import listed
from teams_tui.workspace.branching.copies import Additions, holds_all, lines_of
from teams_tui.workspace.branching.filters import Filters
from teams_tui.workspace.disk import folders_holding, is_within
from teams_tui.workspace.git import history
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.git.ignoring import IgnoreRules, freeze_rules
from teams_tui.workspace.git.objects import Reader, Version, Writer
from teams_tui.workspace.secrets import secret_spans
from teams_tui.workspace.worktrees.repository import Repository
from teams_tui.workspace.worktrees.series import Piece, Series

_GITLINK = 0o160000
_LARGEST_SEARCHED = 10 * MB


class Separation:
    """Each version of a file is merged with what the series began from as its base, so nothing of that base can enter.

    `reader` has the objects of both repositories. New contents go to `writer`, of the private one.
    """

    def __init__(
        self, repo: Repository, series: Series, parent: str | None, filters: Filters, reader: Reader, writer: Writer
    ) -> None:
        self._repo, self._series, self._filters, self._reader, self._writer = repo, series, filters, reader, writer
        self._origin = history.files_in(repo.git, series.origin)
        self._parent = history.files_in(repo.checkout.git, parent) if parent else {}
        self._parent_commit = parent
        self._submodules = {path for path, version in self._parent.items() if version.mode == _GITLINK}
        self._changed = {path: version for piece in series.pieces for path, version in piece.files.items()}
        self._final = {path: version for path, version in (self._origin | self._changed).items() if version}
        self._tip: dict[str, Version | None] = dict(self._parent)
        self._merged: dict[str, bytes] = {}
        self.ignored: list[str] = []
        """New files that git ignores, which are left out."""

    def pieces(self, scratch: Path, secrets: Collection[str]) -> list[Piece]:
        """As they are to be stored. Those that the parent holds already are left out."""
        if inside := [path for path in self._changed if is_within(path, self._submodules)]:
            raise _refusal("These changes lie in a submodule, so `apply` them and commit them there", inside)
        self.ignored = self._find_ignored(scratch)
        differing = [path for path, version in self._origin.items() if self._parent.get(path, version) != version]
        self._filters.read_attributes({*self._changed, *differing}, self._reader, self._origin, self._parent)
        changes = [(path, version) for piece in self._series.pieces for path, version in piece.files.items()]
        bases = [(path, self._origin.get(path)) for path in self._changed]
        wanted = [(path, version) for path, version in changes + bases if version and self._needs_cleaning(path)]
        cleaned = self._filters.clean(wanted, self._reader)
        pieces, tangled, leaking = [], [], []
        for piece in self._series.pieces:
            files = {}
            for path in piece.files.keys() - set(self.ignored):
                base, theirs = (v and cleaned.get((path, v), v) for v in (self._origin.get(path), piece.files[path]))
                try:
                    version = self._merge(base, self._parent.get(path), theirs)
                except Inseparable:
                    tangled.append(path)
                    continue
                if version != self._tip.get(path):
                    files[path] = self._tip[path] = version
                    leaking += [path] if version and self._adds_secret(path, version, secrets) else []
            pieces += [piece._replace(files=dict(sorted(files.items())))] if files else []
        if tangled:
            raise _refusal("The changes cannot be separated from your uncommitted or newer ones in", tangled)
        if leaking:
            raise _refusal("A secret of yours would be committed in", leaking)
        if copies := self._copies_of_uncommitted(pieces):
            raise _refusal("The changes cannot be separated from your uncommitted files, which were copied to", copies)
        return pieces

    def differences(self) -> dict[str, Version | None]:
        """After `pieces`: what makes the series' final files into a checkout of the last piece."""
        found = {}
        for path in {*self._tip, *self._final}:
            tip, final = self._tip.get(path), self._final.get(path)
            if tip != final and not is_within(path, self._submodules) and not self._is_same(path, tip, final):
                found[path] = tip
        return found

    def _is_same(self, path: str, stored: Version | None, exact: Version | None) -> bool:
        if not stored or not exact or stored.mode != exact.mode:
            return False
        if self._filters.converts(path):
            return True
        return self._content(stored).replace(b"\r\n", b"\n") == self._content(exact).replace(b"\r\n", b"\n")

    def _needs_cleaning(self, path: str) -> bool:
        """Git leaves the line ends of a file that it already stores with CRLF."""
        parent = self._parent.get(path)
        keeps_ends = parent and stat.S_ISREG(parent.mode) and b"\r\n" in self._content(parent)
        return path not in self.ignored and (self._filters.converts(path) or not keeps_ends)

    def _merge(self, base: Version | None, ours: Version | None, theirs: Version | None) -> Version | None:
        if theirs in (base, ours) or (not ours and not theirs):
            return ours
        if ours == base:
            return theirs
        if not (base and ours and theirs) or len({stat.S_IFMT(each.mode) for each in (base, ours, theirs)}) > 1:
            raise Inseparable
        mode = ours.mode if theirs.mode == base.mode else theirs.mode
        if base.blob in (ours.blob, theirs.blob):
            return Version(mode, theirs.blob if base.blob == ours.blob else ours.blob)
        merged = history.merge_texts(self._repo.git, *map(self._content, (base, ours, theirs)))
        if merged is None:
            raise Inseparable
        self._merged[blob := self._writer.add_bytes(merged)] = merged
        return Version(mode, blob)

    def _content(self, version: Version) -> bytes:
        return self._merged[version.blob] if version.blob in self._merged else self._reader.read(version.blob)

    def _find_ignored(self, scratch: Path) -> list[str]:
        """By the rules as the work leaves them."""
        new = [path for path in self._changed if path not in self._parent]
        if not new:
            return []
        freeze_rules(scratch, (), self._repo.checkout.excludes(), scratch)
        for name in (f"{above}/.gitignore".removeprefix("/") for above in {"", *folders_holding(new)}):
            if version := self._final.get(name):
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_bytes(self._content(version))
        with IgnoreRules(self._repo.git, scratch) as rules:
            return sorted(filter(rules.ignores, new))

    def _copies_of_uncommitted(self, pieces: list[Piece]) -> list[str]:
        committed = {version.blob for version in self._parent.values()}
        sources = {path: version for path, version in self._origin.items() if version.blob not in committed}
        if not sources:
            return []
        added: defaultdict[str, set[bytes]] = defaultdict(set)
        for path, stored in (each for piece in pieces for each in piece.files.items()):
            added[path] |= self._lines(stored) - self._lines(self._parent.get(path))
        for piece in self._series.pieces:  # A filter may hide what a file holds.
            for path in filter(self._filters.converts, piece.files.keys() & added.keys()):
                added[path] |= self._lines(piece.files[path]) - self._lines(self._origin.get(path))
        additions, copies = Additions(added), []
        for source, version in sources.items():
            if is_within(source, self._submodules) or not (found := additions.copies_of(self._lines(version))):
                continue
            stored = self._parent.get(source)
            if stored and self._filters.clean([(source, version)], self._reader).get((source, version)) == stored:
                continue
            git, public = self._repo.checkout.git, self._lines(stored)
            copies += [path for path, lines in found.items() if not holds_all(git, self._parent_commit, lines - public)]
        return copies

    def _lines(self, version: Version | None) -> set[bytes]:
        return lines_of(self._content(version)[:_LARGEST_SEARCHED]) if version else set()

    def _adds_secret(self, path: str, version: Version, secrets: Collection[str]) -> bool:
        def held(content: bytes) -> set[str]:
            text = content[:_LARGEST_SEARCHED].decode(errors="replace")
            return {text[start:end] for start, end in secret_spans(text, secrets)}

        if not secrets or not (found := held(self._content(version))):
            return False
        committed = self._parent.get(path)
        return not committed or not found <= held(self._content(committed))


def _refusal(why: str, paths: Collection[str]) -> Inseparable:
    return Inseparable(f"{why}: {listed(sorted(set(map(shown, paths))), 20)}. Nothing was committed.")
