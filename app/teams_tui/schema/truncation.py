"""Fitting text and lists into a limit. Sizes are bytes of UTF-8."""

from collections.abc import Sequence


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def head(text: str, limit: int) -> str:
    """The longest start of `text` that fits."""
    return text[:limit].encode(errors="replace")[:limit].decode(errors="ignore")


def tail(text: str, limit: int) -> str:
    """The longest end of `text` that fits."""
    return text[-limit:].encode(errors="replace")[-limit:].decode(errors="ignore") if limit > 0 else ""


def fits(text: str, limit: int) -> bool:
    return len(text) <= limit and size(text) <= limit


def cut(text: str, limit: int, mark: str = "\n[cut]") -> str:
    """`text` if it fits, else its start and `mark`, which together do."""
    return text if fits(text, limit) else head(text, max(0, limit - size(mark))) + mark


def cut_start(text: str, limit: int, mark: str = "[cut]\n") -> str:
    return text if fits(text, limit) else mark + tail(text, limit - size(mark))


def cut_middle(text: str, limit: int, mark: str) -> str:
    return text if fits(text, limit) else join_ends(text, text, limit, mark)


def join_ends(start: str, end: str, limit: int, mark: str) -> str:
    """A verdict, or the present state of things, comes last, so the end gets two thirds of the room."""
    room = max(0, limit - size(mark))
    return head(start, room // 3) + head(mark, limit) + tail(end, room - room // 3)


def cut_all(texts: Sequence[str], limit: int, mark: str) -> list[str]:
    """Within one limit for all. The room that short texts leave goes to the long ones."""
    fitted = list(texts)
    for done, index in enumerate(sorted(range(len(texts)), key=lambda index: size(texts[index]))):
        fitted[index] = cut(texts[index], limit // (len(texts) - done), mark)
        limit -= size(fitted[index])
    return fitted


def newest(texts: Sequence[str], limit: int) -> list[str]:
    """As many of the last texts as fit, whole."""
    kept = []
    for text in reversed(texts):
        limit -= size(text)
        if limit < 0:
            break
        kept.append(text)
    return kept[::-1]


def listed(names: Sequence[str], most: int = 40) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
