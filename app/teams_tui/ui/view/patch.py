"""A git patch, by file and line."""

import re
from codecs import escape_decode
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, zip_longest
from typing import NamedTuple

from teams_tui.schema.events.changes import Change
from teams_tui.schema.review import LEFT_OUT

_FILE = re.compile(r"^diff --git ", re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)")
_NEW_NAME = re.compile(r"^(?:rename|copy) to (.*)", re.MULTILINE)
_OLD_NAME = re.compile(r"^(?:rename|copy) from (.*)", re.MULTILINE)
_LEFT_OUT = re.compile("\n" + re.escape(LEFT_OUT.format(added="N", removed="N")).replace("N", r"(\d+)"))
_NOTES = ("new file", "deleted file", "rename from", "copy from", "old mode", "new mode")


class PatchLine(NamedTuple):
    place: int
    """Among its file's lines."""
    sign: str
    """`+`, `-`, a space, or a backslash for git's remark on the line before."""
    old: int
    new: int
    text: str

    @property
    def number(self) -> int:
        return self.old if self.sign == "-" else self.new


class Hunk(NamedTuple):
    start: int
    context: str
    lines: list[PatchLine]

    def pairs(self) -> Iterator[tuple[PatchLine | None, PatchLine | None]]:
        """Each removed line beside the added one that takes its place."""
        for is_changed, group in groupby(self.lines, lambda line: line.sign != " "):
            lines = list(group)
            if not is_changed:
                yield from zip(lines, lines, strict=True)
                continue
            sides: dict[str, list[PatchLine]] = {"-": [], "+": []}
            side = sides["+"]
            for line in lines:
                side = sides.get(line.sign, side)
                side.append(line)
            yield from zip_longest(*sides.values())


@dataclass(eq=False)
class FilePatch:
    change: Change
    old_path: str
    notes: list[str]
    text: str

    @cached_property
    def hunks(self) -> list[Hunk]:
        hunks: list[Hunk] = []
        old = new = place = 0
        for raw in self.text.removesuffix("\n").split("\n"):
            if raw.startswith("@@") and (match := _HUNK.match(raw)):
                old, new = int(match[1]), int(match[2])
                hunks.append(Hunk(new, match[3], []))
            elif hunks:
                sign = raw[:1] or " "
                hunks[-1].lines.append(PatchLine(place, sign, old, new, raw[1:]))
                old, new, place = old + (sign in " -"), new + (sign in " +"), place + 1
        return hunks

    @cached_property
    def lines(self) -> list[PatchLine]:
        return [line for hunk in self.hunks for line in hunk.lines]


def _unquote(name: str) -> str:
    return escape_decode(name[1:-1].encode(errors="replace"))[0].decode(errors="replace") if name[:1] == '"' else name


def parse(patch: str) -> list[FilePatch]:
    files = []
    for section in _FILE.split(patch)[1:]:
        head, mark, hunks = section.partition("\n@@")
        names, *extras = head.partition("\nGIT binary patch")[0].split("\n")
        # Unless the file was renamed, the two names are equal, so the second starts halfway.
        new, old = _NEW_NAME.search(head), _OLD_NAME.search(head)
        path = _unquote(new[1]) if new else _unquote(names[len(names) // 2 + 1 :]).removeprefix("b/")
        notes = [line.removesuffix(" mode 100644") for line in extras if line.startswith(_NOTES)]
        if "\nGIT binary patch" in head or "\nBinary files" in head:
            notes.append("binary file")
        added, removed = hunks.count("\n+"), hunks.count("\n-")
        if more := _LEFT_OUT.search(hunks, max(len(hunks) - 2 * len(LEFT_OUT), 0)):
            added, removed = added + int(more[1]), removed + int(more[2])
        change = Change(path=path, added=added, removed=removed)
        files.append(FilePatch(change, _unquote(old[1]) if old else path, notes, mark[1:] + hunks))
    return files
