"""A patch for reading, of a bounded size however much has changed."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import IO

from teams_tui.schema.limits import MB
from teams_tui.schema.review import LEFT_OUT
from teams_tui.workspace.git.command import Git
from teams_tui.workspace.git.history import DIFF

_A_FILE, _IN_ALL = MB, 8 * MB


def abridged_patch(git: Git, base: str, commit: str) -> bytes:
    """It names every file. One that is cut short ends in a remark that counts what is missing."""
    with git.start(*DIFF, "--patch", "--find-renames", base, commit, "--") as process:
        assert process.stdout and process.stderr
        patch = _abridge(_lines(process.stdout))
        if (complaints := process.stderr.read()) and process.wait():
            raise git.failure("diff-tree", complaints.decode(errors="replace"))
    return patch


def _lines(stream: IO[bytes]) -> Iterator[bytes]:
    """Of a line that could never fit, only its start, which is too long to be kept."""
    is_start = True
    for piece in iter(partial(stream.readline, _A_FILE + 1), b""):
        if is_start:
            yield piece
        is_start = piece.endswith(b"\n")


def _abridge(lines: Iterator[bytes]) -> bytes:
    kept, left_out = bytearray(), Counter[bytes]()
    room: int | None = None

    def end_file() -> None:
        if left_out:
            kept.extend(LEFT_OUT.format(added=left_out[b"+"], removed=left_out[b"-"]).encode())
            left_out.clear()

    for line in lines:
        if line.startswith(b"diff --git "):
            end_file()
            room = None
        if room is None:
            kept += line
            if line.startswith(b"@@"):
                room = min(_A_FILE, _IN_ALL - len(kept))
        elif left_out or len(line) > room:
            left_out[line[:1]] += 1
        else:
            kept += line
            room -= len(line)
    end_file()
    return bytes(kept)
