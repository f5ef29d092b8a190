"""What is wrong with a file, and where."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

from teams_tui.schema.errors import UserError
from teams_tui.schema.fields import CONTROL
from teams_tui.schema.truncation import cut, listed

LISTED = 50


@dataclass(frozen=True)
class Problem:
    source: str
    message: str
    line: int | None = None

    def __str__(self) -> str:
        place = f"{self.source}:{self.line}" if self.line else self.source
        return _printable(f"{place}: {self.message}" if place else self.message)


class PlanError(UserError):
    """Everything that is wrong with a plan or a settings file."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(problems, key=lambda problem: problem.line or 0)
        lines = [str(problem) for problem in self.problems[:LISTED]]
        if len(self.problems) > LISTED:
            lines.append(f"…and {len(self.problems) - LISTED:,} more problems.")
        super().__init__("\n".join(lines))


class ModelNeeded(UserError):
    """Nothing is wrong, but the session has no model and an agent needs one."""


def quoted(text: str) -> str:
    """Someone's text, short and harmless enough for a message."""
    return f"`{_printable(cut(text, 82, '…'))}`"


def nearest(word: str, known: Iterable[str]) -> str | None:
    by_lower = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word[:200].lower(), by_lower, n=1)
    return by_lower[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append, or nothing."""
    match = nearest(word, known)
    return f" Did you mean {quoted(match)}?" if match else ""


def unknown(kind: str, word: str, known: Iterable[str]) -> str:
    """Say that `word` is no `kind`, and which there are."""
    names = sorted(known)
    return f"Unknown {kind} {quoted(word)}.{did_you_mean(word, names)} Known: {listed(names, LISTED)}."


def _printable(text: str) -> str:
    escaped = CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return escaped.encode(errors="backslashreplace").decode()
