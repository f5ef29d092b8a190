"""What the commands print. Nobody's text reaches a terminal as escapes."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress

from teams_tui.cli.exit_status import BAD_INPUT, ENDED_OTHERWISE
from teams_tui.schema.printable import printable
from teams_tui.schema.truncation import cut


def one_line(text: str, most: int = 160) -> str:
    return cut(" ".join(printable(text[: 4 * most]).split()), most, "…")


def say(text: str) -> None:
    print(printable(text))


def note(text: str) -> None:
    """On stderr. Work goes on even if nobody reads that any more."""
    with suppress(OSError):
        print(printable(text), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def say_table(heading: Sequence[str], rows: Sequence[Sequence[str]], most: int = 100) -> None:
    cells = [heading, *([one_line(cell, most) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def confirm(question: str) -> bool:
    """Ask at the terminal, if there is one."""
    return ask(f"{question} [y/N] ").lower() in ("y", "yes")


def ask(question: str) -> str:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return ""
    print(printable(question), end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


class Unfinished(Exception):
    """Something went wrong after work had begun, so it is no matter of bad input."""


def complain(error: BaseException, *, as_json: bool) -> int:
    from teams_tui.schema.errors import UserError, describe, root_cause

    error = root_cause(error)
    message = str(error) if isinstance(error, Unfinished) else describe(error)
    problems = getattr(error, "problems", [])
    note(message if problems else f"teams-tui: {message}")
    if as_json:
        listed = [{"source": each.source, "line": each.line, "message": each.message} for each in problems]
        say_json({"error": message, "problems": listed})
    return BAD_INPUT if isinstance(error, UserError) else ENDED_OTHERWISE
