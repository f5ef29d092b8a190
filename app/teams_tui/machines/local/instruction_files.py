"""A file of instructions for agents: whether it may be read, its imports and sections. Everything here blocks."""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import KIB
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.workspace.disk import open_file
from teams_tui.workspace.sandbox.policy import Policy, policy_for, real
from teams_tui.workspace.secrets import is_secret_file, mask

_FILE_BYTES = 64 * KIB
_FENCED = r"^[ \t]*(?P<fence>`{3,}|~{3,})(?s:.*?)(?:^[ \t]*(?P=fence)|\Z)"
# Each matches code too, so that what looks like an import or a heading inside code is passed over.
_IMPORT = re.compile(rf"{_FENCED}|`[^`\n]*`|(?<![^\s(*_])@(?P<path>(?:\\ |[^\s`])+)", re.MULTILINE)
_HEADING = re.compile(rf"{_FENCED}|^(?P<heading>#{{1,6}} )", re.MULTILINE)


class FileGuard:
    """A cloned repository could link to, or import, a private key."""

    def __init__(self, sandbox: SandboxSpec) -> None:
        self._sandbox = sandbox
        root, self.cwd = real(sandbox.root), real(sandbox.cwd)
        self.top = root if self.cwd.is_relative_to(root) else self.cwd

    @cached_property
    def _policy(self) -> Policy:
        return policy_for(self._sandbox)

    def folders_down_to(self, folder: Path) -> list[Path]:
        return [each for each in (*reversed(folder.parents), folder) if each.is_relative_to(self.top)]

    def is_the_projects(self, file: Path) -> bool:
        target = real(file)
        if not target.is_relative_to(self.top) or ".git" in target.relative_to(self.top).parts:
            return False
        return not _holds_secrets(file) and self._policy.right(target) != "hidden"

    def is_the_users(self, file: Path) -> bool:
        """Their own file may import from anywhere. Beside other agents' logins there is Markdown too."""
        target = real(file)
        return not _holds_secrets(file) and (target.suffix == ".md" or self._policy.right(target) != "hidden")


def _holds_secrets(file: Path) -> bool:
    return is_secret_file(file.name) or is_secret_file(real(file).name)


def read_instructions(path: Path, secrets: Collection[str]) -> str:
    """Empty if it cannot be read."""
    try:
        with open_file(real(path)) as file:
            data = file.read(_FILE_BYTES)
    except (OSError, UserError):
        return ""
    if b"\0" in data:
        return "[Not shown: this file is not UTF-8 text.]"
    return mask(data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n"), secrets).strip()


def imports(text: str) -> list[str]:
    """The words after an `@`, each also without the punctuation that may follow it."""
    words = [found["path"].replace("\\ ", " ") for found in _IMPORT.finditer(text) if found["path"]]
    return list(dict.fromkeys(form for word in words for form in (word, word.partition("#")[0].rstrip(".,;:!?)*_"))))


def sections(text: str) -> list[str]:
    """Each begins with its heading."""
    starts = [found.start() for found in _HEADING.finditer(text) if found["heading"]]
    return [section for start, end in pairwise([0, *starts, len(text)]) if (section := text[start:end].strip())]
