"""Reading and changing files. Everything here blocks."""

import codecs
import hashlib
import os
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import MB
from teams_tui.tools.support.editing import edited, rewritten
from teams_tui.tools.support.pages import excerpt, page
from teams_tui.workspace.disk import open_file, replace_file
from teams_tui.workspace.secrets import margin

EDITABLE_BYTES = 10 * MB
_LINE_WIDTH = 5000


class AgentFiles:
    """One agent's view of files. It remembers what it last saw in each, so as not to overwrite another's change."""

    def __init__(self, secrets: Collection[str]) -> None:
        self.secrets = secrets
        self._seen: dict[Path, bytes] = {}

    def read(self, path: Path, offset: int | None, limit: int | None) -> str:
        first = offset or 1
        with open_file(path) as file:
            if os.fstat(file.fileno()).st_size <= EDITABLE_BYTES:
                self._seen[path] = hashlib.file_digest(file, "sha256").digest()
                file.seek(0)
            start = file.read(8192)
            if b"\0" in start:
                raise UserError(f"{path.name} is binary or UTF-16, not UTF-8 text.")
            file.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
            wanted = islice(enumerate(self._lines(file), 1), min(first - 1, 2**62), None)
            lines, more = page((f"{number}\t{self._shown(line)}" for number, line in wanted), limit)
        if not start:
            return "[The file is empty.]"
        if not lines:
            raise UserError(f"{path.name} ends before line {first}. Give a smaller offset.")
        return "\n".join([*lines, *([f"[More follows. Read on with offset={first + len(lines)}.]"] if more else [])])

    def write(self, path: Path, content: str) -> None:
        self._save(path, rewritten(self._current(path) if path.exists() else b"", content, self.secrets))

    def edit(self, path: Path, old: str, new: str) -> int:
        """Returns the line at which the passage starts."""
        data, line = edited(self._current(path), old, new, self.secrets)
        self._save(path, data)
        return line

    def _current(self, path: Path) -> bytes:
        with open_file(path) as file:
            data = file.read(EDITABLE_BYTES + 1)
        if len(data) > EDITABLE_BYTES:
            raise UserError(f"{path.name} is over {EDITABLE_BYTES // MB} MB, which is more than this tool changes.")
        if path in self._seen and self._seen[path] != hashlib.sha256(data).digest():
            raise UserError(f"{path.name} has changed since you read it. Read it again, then redo your change.")
        return data

    def _save(self, path: Path, data: bytes) -> None:
        replace_file(path, data)
        self._seen[path] = hashlib.sha256(data).digest()

    def _lines(self, file: BinaryIO) -> Iterator[bytes]:
        """Each line, or as much of a very long one as could be shown."""
        longest = 4 * (_LINE_WIDTH + 1) + margin(self.secrets)
        while line := file.readline(longest):
            yield line
            while line and not line.endswith(b"\n"):
                line = file.readline(MB)

    def _shown(self, line: bytes) -> str:
        return excerpt(line.decode(errors="replace").rstrip("\r\n"), self.secrets, _LINE_WIDTH)
