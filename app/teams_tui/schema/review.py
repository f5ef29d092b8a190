"""What a client is given while the user reviews and commits work."""

import re
from typing import Self

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.errors import UserError

_HELP = """\
# Edit the name and the messages, and keep the lines that start with ===.
# An empty message commits nothing."""
_HEADING = re.compile(r"^=== \d+\. .* ===[ \t]*$", re.MULTILINE)
_BRANCH = re.compile(r"^branch:[ \t]*(\S+)[ \t]*$", re.MULTILINE)

LEFT_OUT = "\\ Too much to show here: {added} more lines added and {removed} removed. `teams-tui diff` prints all.\n"
"""Ends a file that an abridged patch cuts short."""


class Authors(FrozenModel):
    """Owners' addresses, by line number."""

    added: dict[int, str]
    """In the new file."""
    removed: dict[int, str]
    """In the old file."""


class OpenedWork(FrozenModel):
    folder: str
    task: str | None = None
    """The one that waits for the user to finish. None where the work is in their own files."""


class DraftedCommit(FrozenModel):
    author: str
    """The task or team whose work it holds."""
    files: tuple[str, ...]
    message: str


class CommitDraft(FrozenModel):
    branch: str
    commits: tuple[DraftedCommit, ...]
    fingerprint: str
    """Of the work that it was drafted for."""

    def with_messages(self, messages: list[str]) -> Self:
        if len(messages) != len(self.commits):
            raise UserError(f"There are {len(self.commits)} commits, but {len(messages)} messages.")
        if not all(message.strip() for message in messages):
            raise UserError("A message is empty, so nothing was committed.")
        pairs = zip(self.commits, messages, strict=True)
        commits = tuple(commit.model_copy(update={"message": message.strip()}) for commit, message in pairs)
        return self.model_copy(update={"commits": commits})

    def as_text(self) -> str:
        """For an editor."""
        parts = [f"{_HELP}\nbranch: {self.branch}"]
        for number, commit in enumerate(self.commits, 1):
            files = commit.files[0] if len(commit.files) == 1 else f"{len(commit.files)} files"
            parts.append(f"=== {number}. {commit.author}: {' '.join(files.split())} ===\n{commit.message}")
        return "\n\n".join(parts) + "\n"

    def edited(self, text: str) -> Self:
        top, *messages = _HEADING.split(text.replace("\r\n", "\n"))
        if not (branch := _BRANCH.search(top)):
            raise UserError("The line `branch: NAME` is missing, or the name has a space in it.")
        return self.with_messages(messages).model_copy(update={"branch": branch[1]})
