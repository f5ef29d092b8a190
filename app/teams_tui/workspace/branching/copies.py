"""Finding the user's uncommitted text in files that are about to be committed under another name. It all blocks."""

from collections import Counter, defaultdict

from teams_tui.workspace.git.command import Git

# What is shorter turns up inside other files by chance, so it counts only as the bulk of one.
_TELLING_BYTES = 80
_MOST_LINES_SEARCHED = 200


def lines_of(content: bytes) -> set[bytes]:
    return {line.strip() for line in content.splitlines()} - {b""}


class Additions:
    """The lines that each file is to gain."""

    def __init__(self, added: dict[str, set[bytes]]) -> None:
        self._added = added
        self._sizes = {path: sum(map(len, lines)) for path, lines in added.items()}
        self._gaining: defaultdict[bytes, list[str]] = defaultdict(list)
        for path, lines in added.items():
            for line in lines:
                self._gaining[line].append(path)

    def copies_of(self, source: set[bytes]) -> dict[str, set[bytes]]:
        """The files that gain half of those lines or more, each with the ones that it does."""
        size, shared = sum(map(len, source)), Counter[str]()
        for line in source.intersection(self._gaining):
            for path in self._gaining[line]:
                shared[path] += len(line)
        return {
            path: source & self._added[path]
            for path, count in shared.items()
            if 2 * count >= size and (count >= _TELLING_BYTES or 2 * count >= self._sizes[path])
        }


def holds_all(git: Git, commit: str | None, lines: set[bytes]) -> bool:
    """Whether each is somewhere in the commit, as those of a licence header are."""
    if not lines or not commit or len(lines) > _MOST_LINES_SEARCHED or any(b"\0" in line for line in lines):
        return not lines
    search = ("grep", "-h", "-I", "--no-color", "--no-line-number", "--no-column", "-F", "-f", "-", commit, "--")
    return lines <= lines_of(git.attempt(*search, stdin=b"\n".join(lines))[1])
