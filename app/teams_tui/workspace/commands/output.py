"""A command's output, held in bounded memory however much there is."""

from collections.abc import Collection

from teams_tui.schema.truncation import join_ends, size
from teams_tui.workspace.secrets import margin, mask, mask_encoded

_CUT = "\n[cut: the output was {:,} bytes. To see the middle, send it to a file in $TMPDIR and read that]\n"
_LAST_LINES, _LAST_BYTES = 6, 2_000


class Output:
    def __init__(self, limit: int, secrets: Collection[str]) -> None:
        self._secrets = secrets
        self._margin = margin(secrets)
        self._kept = limit + self._margin
        self._start = bytearray()
        self._end = bytearray()
        self.size = 0

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._start += chunk[: self._kept - len(self._start)]
        self._end += chunk
        del self._end[: -self._kept]

    def last_lines(self) -> str:
        """Only lines that have ended, since a secret may be half written. A progress bar shows as it stands."""
        end = self._end[-_LAST_BYTES - self._margin :].decode(errors="replace")
        start = self._margin if self.size > _LAST_BYTES + self._margin else 0
        text = mask(mask_encoded(end, self._secrets), self._secrets, start=start)
        ended = text[: max(text.rfind("\n"), text.rfind("\r"), 0)]
        lines = [line.rstrip().rpartition("\r")[2] for line in ended.split("\n") if line.strip()]
        return "\n".join(lines[-_LAST_LINES:])

    def text(self, limit: int) -> str:
        """All of the output if it fits in `limit` bytes, else its start and its end. Secrets are masked."""
        start, end = (mask_encoded(part.decode(errors="replace"), self._secrets) for part in (self._start, self._end))
        if self.size <= self._kept:
            start = end = mask(start, self._secrets)
            if size(start) <= limit:
                return start
        else:
            start = mask(start, self._secrets, end=max(0, len(start) - self._margin))
            end = mask(end, self._secrets, start=self._margin)
        return join_ends(start, end, limit, _CUT.format(self.size))
