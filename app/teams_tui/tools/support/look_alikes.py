"""A passage that a model has retyped with plain characters, where the file has others that look the same."""

import unicodedata

from teams_tui.schema.errors import UserError

_ALIKE = {
    " ": "\u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u3000",
    "'": "\u2018\u2019\u201a\u02bc\u2032",
    '"': "\u201c\u201d\u201e\u2033",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2212",
}
_PLAIN = str.maketrans({other: plain for plain, others in _ALIKE.items() for other in others})


def as_in_file(text: str, old: str, new: str) -> tuple[str, str]:
    """The edit in the file's own characters, which stay where it changes nothing. Unchanged if there is no such one."""
    plain, passage = text.translate(_PLAIN), old.translate(_PLAIN)
    if (at := plain.find(passage)) < 0:
        return old, new
    real = text[at : at + len(old)]
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    changed, replacement = slice(start, len(old) - end), new[start : len(new) - end]
    # A new quote might have to pair with one that stays. A new space or hyphen is as good as any.
    pairs = [*zip(old[changed], real[changed], strict=True), *(p for p in zip(old, real, strict=True) if p[0] in "'\"")]
    is_unclear = any(typed != there and typed in replacement for typed, there in pairs)
    if is_unclear or plain.find(passage, at + 1) >= 0:
        odd = sorted({there for typed, there in zip(old, real, strict=True) if typed != there})
        names = ", ".join(f"U+{ord(each):04X} {unicodedata.name(each, '')}" for each in odd)
        line = text.count("\n", 0, at) + 1
        raise UserError(f"oldText is not in the file. From line {line} it has the same text, but with {names}.")
    return real, real[:start] + replacement + real[changed.stop :]


def _shared_start(one: str, other: str) -> int:
    differing = (index for index, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))
