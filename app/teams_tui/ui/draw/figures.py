"""Numbers as people read them."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from teams_tui.schema.usage import Usage
from teams_tui.ui.draw.text import Line, Span

if TYPE_CHECKING:
    from teams_tui.schema.events.changes import Change


def stopwatch(seconds: float) -> str:
    minutes, rest = divmod(int(max(seconds, 0)), 60)
    return f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}"


def lapse(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else stopwatch(seconds)


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def ago(seconds: float) -> str:
    for size, unit in ((86_400, "day"), (3_600, "hour"), (60, "minute")):
        if seconds >= size:
            return f"{count(int(seconds // size), unit)} ago"
    return "just now"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def compact(number: int) -> str:
    for size, unit in ((1_000_000, "M"), (1_000, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.{number < 10 * size:d}f}".removesuffix(".0") + unit
    return str(number)


def dollars(amount: float) -> str:
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:.2f}"


def cost(usage: Usage) -> str:
    """Tokens stand in where a price is unknown, so that nothing looks free."""
    if usage.cost is not None:
        return dollars(usage.cost)
    return f"{compact(usage.tokens)} tok" if usage.tokens else ""


def changed(changes: Sequence["Change"]) -> Line:
    if not changes:
        return []
    added, removed = sum(change.added for change in changes), sum(change.removed for change in changes)
    return [Span(f"+{compact(added)}", "success"), Span(f" −{compact(removed)}", "error")]
