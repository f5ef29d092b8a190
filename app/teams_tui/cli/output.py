"""What the commands print. Nobody's text reaches a terminal as escapes."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress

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


class TerminalAsker:
    """Asks at the terminal, if there is one."""

    def confirm(self, question: str) -> bool:
        return self.ask(f"{question} [y/N] ").lower() in ("y", "yes")

    def choose(self, question: str, choices: list[str]) -> str | None:
        menu = {str(number): choice for number, choice in enumerate(choices, 1)}
        lines = "".join(f"  {number}. {choice}\n" for number, choice in menu.items())
        return menu.get(self.ask(f"{lines}{question} "))

    def ask(self, question: str) -> str:
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            return ""
        print(printable(question), end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip()
