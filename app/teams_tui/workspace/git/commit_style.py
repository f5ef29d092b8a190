"""How a project writes its commit messages, and a message in that style."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from teams_tui.schema.errors import UserError
from teams_tui.workspace.git.command import git_for

_TYPES = ("feat", "fix", "docs", "test", "refactor", "perf", "chore", "build", "ci", "style", "revert")
_PREFIX = re.compile(r"([\w./-]+)(\([^)]*\))?!?: +")
_PULL_REQUEST = re.compile(r" \(#\d+\)$")
_FIXES = re.compile(r"(fix|correct|repair|resolve|mend|handle|prevent|stop)", re.IGNORECASE)
_TEST_FILE = re.compile(r"(^|/)(tests?|spec|__tests__)/|(^|/)test_|[._](test|spec)\.")
_SAMPLED = 40
_WIDTH = 72


@dataclass(frozen=True)
class CommitStyle:
    """Each habit is that of most of the recent commits that people made."""

    examples: tuple[str, ...] = ()
    has_types: bool = False
    """As in `fix(auth): …`."""
    has_areas: bool = False
    """As in `auth: …`."""
    is_capitalised: bool = True
    has_period: bool = False
    has_bodies: bool = False

    def message(self, subject: str, body: str, paths: Sequence[str]) -> str:
        subject = " ".join(subject.split())
        prefix = found[0] if (found := _PREFIX.match(subject)) else ""
        words = subject.removeprefix(prefix).rstrip(".:")
        is_typed = bool(found and found[1] in _TYPES)
        if self.has_types and not is_typed:
            prefix, words = f"{_type_of(subject, paths)}: ", subject.rstrip(".:")
        elif self.has_areas and not prefix:
            prefix = f"{PurePosixPath(paths[0]).parent.name or PurePosixPath(paths[0]).stem}: "
        elif is_typed and self.examples and not self.has_types and not self.has_areas:
            prefix = ""
        # A name from the code keeps its case.
        if re.match(r"[A-Za-z][a-z]+ ", words):
            words = (words[0].upper() if self.is_capitalised else words[0].lower()) + words[1:]
        line = textwrap.shorten(prefix + words, _WIDTH, placeholder="") or (prefix + words)[:_WIDTH]
        line += "." if self.has_period else ""
        paragraph = body.strip().partition("\n\n")[0]
        if not self.has_bodies or not paragraph or paragraph == subject:
            return line
        wrapped = (textwrap.fill(part, _WIDTH, break_long_words=False) for part in paragraph[:1000].splitlines())
        return "\n".join([line, "", *wrapped])


def _type_of(subject: str, paths: Sequence[str]) -> str:
    if all(path.endswith((".md", ".rst")) or path.startswith("docs/") for path in paths):
        return "docs"
    if all(map(_TEST_FILE.search, paths)):
        return "test"
    return "fix" if _FIXES.match(subject) else "feat"


@cache
def style_of(project: Path) -> CommitStyle:
    """Blocks the first time."""
    query = ("log", "-z", "--no-merges", "--no-show-signature", f"--max-count={_SAMPLED}", "--format=%an%n%s%n%b")
    try:
        output = git_for(project).attempt(*query)[1].decode(errors="replace")
    except UserError:  # There is no git.
        return CommitStyle()
    commits = [record.split("\n", 2) for record in output.split("\0") if record.count("\n") >= 2]
    commits = [commit for commit in commits if not commit[0].endswith("[bot]")]
    subjects = [_PULL_REQUEST.sub("", subject) for _, subject, _ in commits]
    if not subjects:
        return CommitStyle()

    def mostly(found: list[bool]) -> bool:
        return 2 * sum(found) > len(found)

    prefixes = [_PREFIX.match(subject) for subject in subjects]
    has_types = mostly([bool(prefix and prefix[1] in _TYPES) for prefix in prefixes])
    has_prefixes = mostly(list(map(bool, prefixes)))
    pairs = list(zip(subjects, prefixes, strict=True))
    typical = [subject for subject, prefix in pairs if bool(prefix) == has_prefixes and len(subject) <= _WIDTH]
    return CommitStyle(
        examples=tuple(dict.fromkeys(typical))[:3],
        has_types=has_types,
        has_areas=has_prefixes and not has_types,
        is_capitalised=not mostly(
            [subject[prefix.end() if prefix else 0 :][:1].islower() for subject, prefix in pairs]
        ),
        has_period=mostly([subject.endswith(".") for subject in subjects]),
        has_bodies=mostly([bool(re.sub(r"(?m)^[\w-]+: .*", "", body).strip()) for _, _, body in commits]),
    )
