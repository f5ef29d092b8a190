"""The two ways to find out what the console can do, both made from its tables of keys and commands."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import cast

from rich.text import Text
from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider

from teams_tui.ui import keys
from teams_tui.ui.console import Console
from teams_tui.ui.draw.blocks import Block, heading, remark
from teams_tui.ui.draw.text import Span, fit, one_line
from teams_tui.ui.slash import COMMANDS

_OF_PANES = ("search", "copy", "unfold")
_NAME_COLUMN, _COLUMN = 11, 25


def command_palette() -> CommandPalette:
    return CommandPalette([_Commands], placeholder="Commands: type to narrow the list")


class _Commands(Provider):
    def _entries(self) -> Iterator[tuple[Text, str]]:
        """Each with its action."""
        console = cast(Console, self.app)

        def row(name: str, style: str, help: str) -> Text:
            return console.palette.text([*fit([Span(name, style)], _NAME_COLUMN), Span(help)])

        for name, command in COMMANDS.items():
            yield row(f"/{name}", "code", command.help), f"app.slash({name!r})"
        for id in [*(key.id for key in keys.MAIN if key.id not in ("back", "help", "quit", "board")), *_OF_PANES]:
            yield row(console.key(id), "bold accent", keys.BY_ID[id].help), f"app.press_in_pane({id!r})"

    async def discover(self) -> Hits:
        for text, action in self._entries():
            yield DiscoveryHit(text, partial(self.app.run_action, action), text.plain)

    async def search(self, query: str) -> Hits:
        typed = query.lower().lstrip("/")
        for text, action in self._entries():
            words = text.plain.lower().lstrip("/")
            if all(word in words for word in typed.split()):
                score = 1.0 if words.startswith(typed) else 0.5
                yield Hit(score, text, partial(self.app.run_action, action), text.plain)


def help_blocks(keymap: Mapping[str, str]) -> list[Block]:
    def row(name: str, style: str, what: str) -> Block:
        return remark([Span(f"{one_line(name):<{_COLUMN - 1}} ", style)], [Span(what)])

    blocks: list[Block] = []
    for title, section in keys.SECTIONS.items():
        blocks += [
            heading(title),
            *(row(", ".join(keys.shown(key.id, keymap)[:2]), "bold", key.help) for key in section),
        ]
    blocks += [heading("Commands"), *(row(f"/{name} {one.usage}", "code", one.help) for name, one in COMMANDS.items())]
    return [
        *blocks,
        row("@ID TEXT", "code", "Write to any agent, run or team; @all is everyone in the selected one"),
        row("@PATH", "code", "Attach a file to the message"),
        row("!COMMAND", "code", "Run a command yourself; the leader sees its output"),
    ]
