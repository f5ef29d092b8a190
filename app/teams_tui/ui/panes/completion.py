"""What the word being typed might become."""

import os
import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len

from teams_tui.rules.state import LEADER, State
from teams_tui.ui.draw.text import Line, Span, fit, one_line, styled
from teams_tui.ui.slash import COMMANDS
from teams_tui.ui.widgets.lines import Lines

MOST_SHOWN = 6
_MOST_LISTED = 5_000


class Option(NamedTuple):
    text: str
    about: str = ""
    usage: str = ""


def last_word(before: str) -> str:
    return re.split(r"\s", before[-1_000:])[-1]


def options(before: str, state: State, *, paths: bool) -> list[Option]:
    """`before` is the text left of the cursor. Paths are offered only when asked for, since any word may be one."""
    word = last_word(before)
    if word == before and word.startswith("/"):
        commands = [Option(f"/{name} ", c.help, c.usage) for name, c in COMMANDS.items()]
        if found := [option for option in commands if option.text.startswith(word)]:
            return found
    if word.startswith("@"):
        found = [option for option in _addressees(state) if option.text.lower().startswith(word.lower())]
        return found or ([Option(f"@{path.text}") for path in _paths(word[1:], state.cwd)] if paths else [])
    return _paths(word, state.cwd) if paths else []


def _addressees(state: State) -> list[Option]:
    found = {LEADER: "plans and delegates"} | ({"all": "everyone in the selected run or team"} if state.jobs else {})
    for agent in reversed(state.agents.values()):
        if agent.job:
            found[agent.address if agent.id in found else agent.id] = agent.job.id
    found |= {job.id: job.title for job in state.jobs.values()}
    return [Option(f"@{name} ", about) for name, about in found.items()]


def _paths(word: str, cwd: str) -> list[Option]:
    folder, slash, start = word.rpartition("/")
    try:
        with os.scandir(Path(cwd, Path(folder + slash).expanduser())) as entries:
            names = [
                entry.name + "/" * entry.is_dir()
                for entry in islice(entries, _MOST_LISTED)
                if entry.name.startswith(start) and (start or not entry.name.startswith("."))
            ]
    except (OSError, RuntimeError, ValueError):
        return []
    return [Option(folder + slash + name) for name in sorted(names)]


class Suggestions(Lines):
    def __init__(self) -> None:
        super().__init__()
        self.options: list[Option] = []
        self.chosen = 0

    def offer(self, options: list[Option]) -> None:
        self.options, self.chosen = options, 0
        self.display = bool(options)
        if options:
            self.styles.height = min(len(options), MOST_SHOWN)
        self.paint()

    def step(self, by: int) -> None:
        self.chosen = (self.chosen + by) % len(self.options)
        self.paint()

    @property
    def _first(self) -> int:
        return max(0, self.chosen - MOST_SHOWN + 1)

    def draw(self, width: int, height: int) -> list[Line]:
        shown = self.options[self._first : self._first + MOST_SHOWN]
        column = min(max((cell_len(option.text + option.usage) for option in shown), default=0) + 3, width - 2)
        lines = []
        for index, option in enumerate(shown, self._first):
            chosen, action = index == self.chosen, f"screen.complete({index})"
            name = fit([Span(one_line(option.text), "code", action), Span(f" {option.usage}")], column)
            line = [Span("▌ " if chosen else "  ", "accent"), *name, Span(one_line(option.about), "muted", action)]
            lines.append(styled(fit(line, width), "selection" if chosen else "surface"))
        return lines
