"""grep, find and ls. Everything here blocks, for a bounded time."""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import regex
from wcmatch import glob

from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import MB
from teams_tui.tools.support.pages import excerpt, page
from teams_tui.tools.support.path_rules import PathRules
from teams_tui.workspace.disk import open_each, open_file
from teams_tui.workspace.git.command import git_for
from teams_tui.workspace.git.listing import visible_files
from teams_tui.workspace.git.searching import may_match
from teams_tui.workspace.secrets import mask

SEARCH_SECONDS = 20.0
_FILE_BYTES = 20 * MB
_LINE_WIDTH = 400
# Fewer files are read sooner than git is asked which to read.
_WORTH_SIFTING = 300
_GLOB = glob.GLOBSTAR | glob.BRACE | glob.MATCHBASE | glob.DOTGLOB | glob.NEGATE | glob.NEGATEALL


class Query(NamedTuple):
    pattern: str
    glob: str | None
    ignore_case: bool
    literal: bool
    context: int
    limit: int


class Search:
    """One search, which gives up with TimeoutError when its time is spent."""

    def __init__(self, paths: PathRules, secrets: Collection[str]) -> None:
        self._paths = paths
        self._secrets = secrets
        self._deadline = time.monotonic() + SEARCH_SECONDS
        self._too_large: list[str] = []
        self._more = False

    def ls(self, folder: Path, limit: int) -> str:
        with os.scandir(folder) as entries:
            names = sorted(f"{entry.name}/" if entry.is_dir() else entry.name for entry in entries)
        return self._listing(names, limit, "[The folder is empty.]")

    def find(self, folder: Path, pattern: str, limit: int) -> str:
        if not folder.is_dir():
            raise NotADirectoryError if folder.exists() else FileNotFoundError
        names = self._matching(folder, self._visible(folder), pattern)
        # Git also lists the tracked files that have been deleted.
        found = (self._paths.show(folder / name) for name in names if os.path.lexists(f"{folder}/{name}"))
        return self._listing(found, limit, "[No file matches.]")

    def grep(self, path: Path, query: Query) -> str:
        try:
            source = regex.escape(query.pattern) if query.literal else query.pattern
            pattern = regex.compile(source, regex.MULTILINE | (regex.IGNORECASE if query.ignore_case else 0))
        except regex.error as error:
            raise UserError(f"The pattern is not a regular expression: {error}. For plain text, set literal.") from None
        text = self._listing(self._matches(path, pattern, query), None, "[No line matches.]")
        if self._too_large:
            text += f"\n[Not searched, being over {_FILE_BYTES // MB} MB: {', '.join(self._too_large[:5])}.]"
        return text

    def _listing(self, lines: Iterable[str], limit: int | None, empty: str) -> str:
        shown, more = page(lines, limit)
        if more or self._more:
            shown.append("[There is more. Narrow the pattern or the path, or raise limit.]")
        return "\n".join(shown) or empty

    def _matching(self, folder: Path, names: list[str], pattern: str | None) -> Iterator[str]:
        pattern = (pattern or "*").removeprefix(f"{folder}/").removeprefix("./")
        # Translated, and not matched by wcmatch itself, so that a pathological glob meets the time limit too.
        wanted, unwanted = ([regex.compile(each) for each in side] for side in glob.translate(pattern, flags=_GLOB))
        hidden = self._paths.hidden_under(folder)
        # Models write a glob from the folder searched or from the working directory.
        base = self._paths.show(folder)
        for name in sorted(set(_holding_its_text(names, pattern))):
            forms = (name, f"{base}/{name}") if "/" in pattern else (name,)
            if not f"{name}/".startswith(hidden) and self._any(wanted, forms) and not self._any(unwanted, forms):
                yield name

    def _visible(self, folder: Path) -> list[str]:
        tracked, untracked = visible_files(git_for(self._paths.project).at(folder), self._time_left())
        return tracked + untracked

    def _any(self, patterns: list[regex.Pattern[str]], names: tuple[str, ...]) -> bool:
        return any(each.fullmatch(name, timeout=self._time_left()) for each in patterns for name in names)

    def _matches(self, path: Path, pattern: regex.Pattern[str], query: Query) -> Iterator[str]:
        left = query.limit
        for file, text in self._texts(path, query):
            hits = self._hits(text, pattern, left + 1)
            self._more = len(hits) > left
            if self._more:
                hits.popitem()
            if hits:
                yield from self._excerpts(self._paths.show(Path(file)), text, hits, query.context)
            if self._more:
                return
            left -= len(hits)

    def _texts(self, path: Path, query: Query) -> Iterator[tuple[str, str]]:
        """Each file's absolute path and its text."""
        if path.is_dir():
            names = _holding_its_text(self._visible(path), query.glob or "*")
            if len(names) > _WORTH_SIFTING:
                git = git_for(self._paths.project).at(path)
                names = may_match(
                    git,
                    names,
                    query.pattern,
                    literal=query.literal,
                    ignore_case=query.ignore_case,
                    timeout=self._time_left(),
                )
            for name, file in open_each(path, self._matching(path, names, query.glob)):
                yield f"{path}/{name}", self._text(file, name)
        else:
            with open_file(path) as file:
                yield str(path), self._text(file, path.name)

    def _text(self, file: BinaryIO, name: str) -> str:
        start = file.read(8192)
        if b"\0" in start:
            return ""
        if os.fstat(file.fileno()).st_size > _FILE_BYTES:
            self._too_large.append(name)
            return ""
        text = (start + file.read()).decode("utf-8-sig", errors="replace")
        # Masked before matching, or a pattern could spell out a secret a letter at a time.
        return mask(text.replace("\r\n", "\n"), self._secrets)

    def _hits(self, text: str, pattern: regex.Pattern[str], most: int) -> dict[int, int]:
        """The column of the first match on each matching line, by the line's index."""
        hits: dict[int, int] = {}
        start = index = 0
        while start < len(text) and len(hits) < most:
            match = pattern.search(text, start, concurrent=True, timeout=self._time_left())
            if match is None or (match.start() == len(text) and text.endswith("\n")):
                break
            index += text.count("\n", start, match.start())
            start = text.rfind("\n", 0, match.start()) + 1
            end = text.find("\n", start) + 1 or len(text)
            # Searching the whole text is fast, but there `\s*` can run on into the next line.
            if on_line := pattern.search(text[start:end].removesuffix("\n"), timeout=self._time_left()):
                hits[index] = on_line.start()
            start, index = end, index + 1
        return hits

    def _excerpts(self, name: str, text: str, hits: dict[int, int], context: int) -> Iterator[str]:
        lines = text.removesuffix("\n").split("\n")
        shown = 0
        for hit in hits:
            for index in range(max(shown, hit - context), min(len(lines), hit + context + 1)):
                start = max(0, hits.get(index, 0) - _LINE_WIDTH // 2) if len(lines[index]) > _LINE_WIDTH else 0
                mark = ":" if index in hits else "-"
                yield f"{name}{mark}{index + 1}{mark}{excerpt(lines[index], (), _LINE_WIDTH, start)}"
                shown = index + 1

    def _time_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left


def _holding_its_text(names: list[str], pattern: str) -> list[str]:
    """A quick first cut: the names that hold the longest plain piece of a glob's last part."""
    if pattern.startswith("!") or "\\" in pattern or "[" in pattern:
        return names
    plain = regex.sub(r"\{.*\}", "*", pattern).rpartition("/")[2]
    piece = max(regex.split(r"[*?]", plain), key=len)
    return [name for name in names if piece in name] if piece else names
