"""What the word being typed might become."""

import os
import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len
from textual.widgets import OptionList

from teams_tui.rules.state import LEADER, State
from teams_tui.ui.draw.text import Line, Span, fit, one_line
from teams_tui.ui.slash import COMMANDS
from teams_tui.ui.widgets.lines import ConsoleWidget

_MOST_OFFERED = 200
_MOST_LISTED = 5_000


class Completion(NamedTuple):
    text: str
    about: str = ""
    usage: str = ""


def last_word(before: str) -> str:
    return re.split(r"\s", before[-1_000:])[-1]


def completions(before: str, state: State, *, paths: bool) -> list[Completion]:
    """`before` is the text left of the cursor. Paths are offered only when asked for, since any word may be one."""
    word = last_word(before)
    if word == before and word.startswith("/"):
        commands = [Completion(f"/{name} ", c.help, c.usage) for name, c in COMMANDS.items()]
        if found := [completion for completion in commands if completion.text.startswith(word)]:
            return found
    if word.startswith("@"):
        found = [completion for completion in _addressees(state) if completion.text.lower().startswith(word.lower())]
        return found or ([Completion(f"@{path.text}") for path in _paths(word[1:], state.cwd)] if paths else [])
    return _paths(word, state.cwd) if paths else []


def _addressees(state: State) -> list[Completion]:
    found = {LEADER: "plans and delegates"} | ({"all": "everyone in the selected run or team"} if state.jobs else {})
    for agent in reversed(state.agents.values()):
        if agent.job:
            found[agent.address if agent.id in found else agent.id] = (
                agent.job.id if agent.label == agent.id else f"{agent.label}, {agent.job.id}"
            )
    found |= {job.id: job.title for job in state.jobs.values()}
    return [Completion(f"@{name} ", about) for name, about in found.items()]


def _paths(word: str, cwd: str) -> list[Completion]:
    folder, slash, start = word.rpartition("/")
    try:
        with os.scandir(Path(cwd, Path(folder + slash).expanduser())) as entries:
            names = [
                f"{entry.name}/" if entry.is_dir() else entry.name
                for entry in islice(entries, _MOST_LISTED)
                if entry.name.startswith(start) and (start or not entry.name.startswith("."))
            ]
    except (OSError, RuntimeError, ValueError):
        return []
    return [Completion(folder + slash + name) for name in sorted(names)]


class Suggestions(OptionList, ConsoleWidget, can_focus=False):
    def __init__(self) -> None:
        super().__init__(compact=True)
        self.offered: list[Completion] = []

    @property
    def chosen(self) -> int:
        return self.highlighted or 0

    def offer(self, completions: list[Completion]) -> None:
        if not completions and not self.offered:
            return
        self.offered = completions[:_MOST_OFFERED]
        column = max((cell_len(each.text + each.usage) for each in self.offered), default=0) + 3
        self.set_options(self.console.palette.text(_row(each, column)) for each in self.offered)
        self.display = bool(completions)
        self.highlighted = 0 if completions else None

    def step(self, by: int) -> None:
        self.highlighted = (self.chosen + by) % len(self.offered)


def _row(completion: Completion, column: int) -> Line:
    name = fit([Span(one_line(completion.text), "code"), Span(f" {completion.usage}")], column)
    return [*name, Span(one_line(completion.about), "muted")]
