"""The two ways to find out what the console can do, both made from its tables of keys and commands."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from teams_tui.ui import keys
from teams_tui.ui.draw.blocks import Block, heading, remark
from teams_tui.ui.draw.text import Span, fit, one_line
from teams_tui.ui.slash import COMMANDS
from teams_tui.ui.widgets.pane import Pane

if TYPE_CHECKING:
    from teams_tui.ui.app import Console

_OF_PANES = ("search", "copy", "unfold")
_COLUMN = 25


async def open_palette(console: "Console") -> None:
    ids = [key.id for key in keys.MAIN if key.id not in ("back", "help", "quit")] + list(_OF_PANES)
    choices = {f"/{name}": [*fit([Span(f"/{name}", "code")], 11), Span(one.help)] for name, one in COMMANDS.items()}
    choices |= {id: [*fit([Span(console.key(id), "bold accent")], 11), Span(keys.BY_ID[id].help)] for id in ids}
    choice = await console.choose("Commands", choices)
    if choice and choice.startswith("/"):
        console.action_slash(choice[1:])
    elif choice:
        main = console.main
        pane = main.focused if isinstance(main.focused, Pane) else main.panes.chat
        await console.run_action(keys.BY_ID[choice].action, pane)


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
    return [*blocks, row("@ID TEXT", "code", "Write to any agent, run or team; @all is everyone in the selected one")]
