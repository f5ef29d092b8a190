"""A git patch, by file."""

import re
from codecs import escape_decode
from dataclasses import dataclass
from functools import cached_property, partial

from teams_tui.schema.events.changes import Change
from teams_tui.schema.printable import spell_out
from teams_tui.ui.draw.blocks import Block, remark
from teams_tui.ui.draw.highlight import highlight
from teams_tui.ui.draw.text import LONGEST_LINE, Line, Span, clip, fit, one_line, styled, wrap

_FILE = re.compile(r"^diff --git ", re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)")
_NEW_NAME = re.compile(r"^(?:rename|copy) to (.*)", re.MULTILINE)
_NOTES = ("new file", "deleted file", "rename from", "copy from", "old mode", "new mode")
_LINES_A_BLOCK = 40
_INKS = {"+": ("added", "success"), "-": ("removed", "error")}


@dataclass(eq=False)
class FilePatch:
    change: Change
    notes: list[str]
    hunks: str

    @cached_property
    def blocks(self) -> list[Block]:
        blocks = [remark([], [Span(one_line(note), "muted italic")]) for note in self.notes]
        for hunk in f"\n{self.hunks}".split("\n@@")[1:]:
            head, *lines = f"@@{hunk}".removesuffix("\n").split("\n")
            if not (match := _HUNK.match(head)):
                continue
            blocks.append(Block(partial(_hunk_head, match[2], match[3]), head))
            old, new = int(match[1]), int(match[2])
            for at in range(0, len(lines), _LINES_A_BLOCK):
                part = lines[at : at + _LINES_A_BLOCK]
                text = "\n".join(part)
                blocks.append(Block(partial(_draw, part, old, new, self.change.path), text))
                added, removed = f"\n{text}".count("\n+"), f"\n{text}".count("\n-")
                old, new = old + len(part) - added, new + len(part) - removed
        return blocks


def _hunk_head(line: str, context: str, width: int, _: bool) -> list[Line]:
    return [[], clip([Span(f"line {line}  ", "accent"), Span(one_line(context), "muted")], width)]


def _draw(part: list[str], old: int, new: int, path: str, width: int, _: bool) -> list[Line]:
    # What is about to be applied must not be able to hide anything.
    texts = [
        spell_out(line[1:LONGEST_LINE].removesuffix("\r").expandtabs(4)) + ("…" if len(line) > LONGEST_LINE else "")
        for line in part
    ]
    digits = max(len(str(max(old, new) + len(part))), 4)
    lines = []
    for raw, code in zip(part, highlight(texts, "file." + path.rpartition(".")[2]), strict=True):
        sign = raw[:1]
        if sign == "\\":
            lines.append([Span(" " * (digits + 3) + one_line(raw[2:]), "muted italic")])
            continue
        ground, style = _INKS.get(sign, ("", "muted"))
        lead = f"{old if sign == '-' else new:>{digits}} {sign or ' '} "
        old, new = old + (sign != "+"), new + (sign != "-")
        for row in wrap(code, width - len(lead)):
            lines.append(styled(fit([Span(lead, style), *row], width), ground))
            lead = " " * len(lead)
    return lines


def _unquote(name: str) -> str:
    return escape_decode(name[1:-1].encode(errors="replace"))[0].decode(errors="replace") if name[:1] == '"' else name


def parse(patch: str) -> list[FilePatch]:
    files = []
    for section in _FILE.split(patch)[1:]:
        head, mark, hunks = section.partition("\n@@")
        names, *extras = head.partition("\nGIT binary patch")[0].split("\n")
        # Unless the file was renamed, the two names are equal, so the second starts halfway.
        renamed = _NEW_NAME.search(head)
        path = _unquote(renamed[1]) if renamed else _unquote(names[len(names) // 2 + 1 :]).removeprefix("b/")
        notes = [line.removesuffix(" mode 100644") for line in extras if line.startswith(_NOTES)]
        if "\nGIT binary patch" in head or "\nBinary files" in head:
            notes.append("binary file")
        change = Change(path=path, added=hunks.count("\n+"), removed=hunks.count("\n-"))
        files.append(FilePatch(change, notes, mark[1:] + hunks))
    return files
