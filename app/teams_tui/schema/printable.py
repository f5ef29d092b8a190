"""Text that a terminal will show, and not obey."""

import re

_ESCAPES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"
# Control characters, those that reorder or break a line, and halves of surrogate pairs, which cannot be encoded.
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_UNSAFE = re.compile(f"{_ESCAPES}|{_CONTROLS}")
# Controls, line separators and direction overrides: each can make one name pass for another on screen.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _UNSAFE.sub("", text)


def spell_out(text: str, *, kept: str = "\n") -> str:
    """For text that must be judged exactly: what `printable` would drop, or cannot be seen, shows as an escape."""
    return "".join(c if c.isprintable() or c in kept else c.encode("unicode_escape").decode() for c in text)


def escaped(text: str) -> str:
    """For a message of one line: control characters, and what cannot be encoded, show as escapes."""
    text = CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return text.encode(errors="backslashreplace").decode()
