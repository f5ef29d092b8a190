"""The instructions that the user and the project have written for agents. Everything here blocks."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from teams_tui.config.home import expand
from teams_tui.machines.local.instruction_files import FileGuard, imports, read_instructions, sections
from teams_tui.schema.limits import KIB
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.truncation import cut_all
from teams_tui.workspace.folder_kinds import made_for
from teams_tui.workspace.sandbox.policy import real

INSTRUCTIONS_BYTES = 32 * KIB
NESTED_BYTES = 16 * KIB
_NAMES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_IMPORT_DEPTH = 5
_MOST_FILES = 100
_EVERYWHERE = Path("/")

Piece = tuple[str, str]
"""A heading that names a file, and what is new in that file."""


class Instructions:
    """One agent's. It remembers what the agent has been given, so that nothing is said twice."""

    def __init__(self, sandbox: SandboxSpec, users_file: Callable[[], Path | None]) -> None:
        self._sandbox = sandbox
        self._users_file = users_file
        self.guard = FileGuard(sandbox)
        self._folders: set[Path] = set()
        self._given: set[tuple[Path, Path | str]] = set()
        """Files and sections, each with the folder that it holds for."""
        self._at_start: tuple[set[Path], set[tuple[Path, Path | str]]] = (set(), set())

    def for_the_start(self) -> str:
        """For the system prompt: the user's, then those from the top down to where the agent works and may write."""
        self._folders, self._given = set(), set()
        pieces: list[Piece] = []
        if file := self._users_file():
            pieces += self._with_imports(file, "The user's instructions", _EVERYWHERE, self.guard.is_the_users)
        cwd = self.guard.cwd
        pieces += self._of_folders(self.guard.folders_down_to(cwd))
        pieces += self._of_places(cwd / path for path in self._sandbox.paths if self._sandbox.write and path != ".")
        self._at_start = set(self._folders), set(self._given)
        return _fitted(pieces, INSTRUCTIONS_BYTES)

    def for_places(self, places: Sequence[Path]) -> str:
        """Those that an agent comes upon in these files and folders, which need not exist."""
        return _fitted(list(self._of_places(places)), NESTED_BYTES)

    def forget_nested(self) -> None:
        """When the conversation that held them is gone."""
        self._folders, self._given = set(self._at_start[0]), set(self._at_start[1])

    def _of_places(self, places: Iterable[Path]) -> Iterator[Piece]:
        for place in places:
            for folder in self.guard.folders_down_to(real(place)):
                if folder in self._folders or self.guard.cwd.is_relative_to(folder):
                    continue
                # What a dependency ships is not the project's word.
                if not os.path.isdir(folder) or made_for(str(folder), ignored=False):  # noqa: PTH112
                    break
                yield from self._of_folders([folder])

    def _of_folders(self, folders: Iterable[Path]) -> Iterator[Piece]:
        for folder in folders:
            self._folders.add(folder)
            title = "Project instructions"
            if not self.guard.cwd.is_relative_to(folder):
                title = f"Instructions for work in {os.path.relpath(folder, self.guard.cwd)}/"
            for name in _NAMES:
                if os.path.isfile(f"{folder}/{name}"):  # noqa: PTH113 (most are absent, and each agent's start looks)
                    yield from self._with_imports(folder / name, title, folder, self.guard.is_the_projects)

    def _with_imports(self, first: Path, title: str, scope: Path, may_read: Callable[[Path], bool]) -> Iterator[Piece]:
        waiting, count = [(first, 0)], 0
        while waiting and count < _MOST_FILES:
            file, depth = waiting.pop()
            if not os.path.isfile(file) or not may_read(file) or not self._is_new(real(file), scope):  # noqa: PTH113
                continue
            count += 1
            text = read_instructions(file, self._sandbox.secrets)
            if new := self._new_in(text, scope):
                yield f"# {title} from {os.path.normpath(file)}", new
            names = imports(text) if depth < _IMPORT_DEPTH else []
            waiting += [(file.parent / expand(name, self._sandbox.environment), depth + 1) for name in reversed(names)]

    def _new_in(self, text: str, scope: Path) -> str:
        """One file is often a copy of another, with a few changes. A bare heading belongs to what follows it."""
        parts = sections(text)
        new = {part for part in set(parts) if self._is_new(part, scope)}
        return "\n\n".join(part for part in parts if part in new or _is_heading(part)) if new else ""

    def _is_new(self, what: Path | str, scope: Path) -> bool:
        """From now on it is not."""
        was_given = any((folder, what) in self._given for folder in (scope, *scope.parents))
        self._given.add((scope, what))
        return not was_given


def _is_heading(section: str) -> bool:
    return section.startswith("#") and "\n" not in section


def _fitted(pieces: list[Piece], limit: int) -> str:
    pieces = pieces[:_MOST_FILES]
    texts = cut_all([text for _, text in pieces], limit, "\n[cut: read the file for the rest]")
    return "\n\n".join(f"{heading}\n\n{text}" for (heading, _), text in zip(pieces, texts, strict=True))
