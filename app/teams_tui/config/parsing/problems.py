"""Wording what is wrong with a file."""

import difflib
from collections.abc import Iterable

from teams_tui.schema.errors import LISTED
from teams_tui.schema.printable import escaped
from teams_tui.schema.truncation import cut, listed


def quoted(text: str) -> str:
    """Someone's text, short and harmless enough for a message."""
    return f"`{escaped(cut(text, 82, '…'))}`"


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
