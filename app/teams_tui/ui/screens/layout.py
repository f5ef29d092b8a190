"""Which panes the main screen shows, and how large. A pane with nothing to show gives up its space."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Container, Horizontal

from teams_tui.rules.graph.state import Run
from teams_tui.rules.state import Job
from teams_tui.rules.team.state import Team
from teams_tui.ui import keys
from teams_tui.ui.panes.chat import ChatPane
from teams_tui.ui.widgets.lines import ConsoleWidget
from teams_tui.ui.widgets.pane import Pane

if TYPE_CHECKING:
    from teams_tui.ui.panes.activity import Activity
    from teams_tui.ui.panes.nodes import Nodes
    from teams_tui.ui.panes.roster import Roster

_WIDE = 120
_FRAME = 2
_LISTS_SHARE = 0.45


class Panes(ConsoleWidget):
    # Bound here and not on the screen, so that they leave the prompt alone.
    BINDINGS = keys.bindings(keys.MAIN)

    def __init__(self) -> None:
        super().__init__()
        self.chat = ChatPane()
        self._lists, self._logs = Container(id="lists"), Horizontal(self.chat, id="logs")
        self._lists.display = False
        self.has_panes = False
        self.zoomed: Pane | None = None
        self._arrangement: object = None
        self._tallest = 0

    def compose(self) -> ComposeResult:
        # Set before there are widgets to restyle.
        self.set_class(self.app.size.width >= _WIDE, "wide")
        yield self._lists
        yield self._logs

    async def mount_panes(self, roster: "Roster", nodes: "Nodes", activity: "Activity") -> None:
        """Until now there is only the chat, as in a blank session."""
        self.roster, self.nodes, self.activity = roster, nodes, activity
        roster.display = nodes.display = activity.display = False
        self.chat.narrow(None)
        await self._lists.mount(roster, nodes)
        await self._logs.mount(activity, before=self.chat)
        self.has_panes = True

    def on_resize(self) -> None:
        # Toasts stay inside the panes, however tall the prompt grows.
        for rack in self.screen.query("ToastRack"):
            rack.styles.margin = (0, 0, self.app.size.height - self.region.bottom + 1, 0)

    def gather(self) -> None:
        width, height = self.app.size
        wide, roster, nodes = width >= _WIDE, self.roster, self.nodes
        nodes.gather()
        roster.gather(with_tasks=wide)
        self.activity.gather()
        has_team = any(isinstance(item, Job) for item in roster.items)
        # Beside the nodes the roster stays for as long as a run does, so that it does not flicker between tasks.
        listed = has_team or (wide and bool(nodes.items) and bool(roster.items or self.console.state.active))
        shown: dict[Pane, bool] = {
            roster: listed,
            nodes: bool(nodes.items),
            self.activity: self.console.selected is not None,
            self.chat: True,
        }
        if self.zoomed:
            shown = {pane: pane is self.zoomed for pane in shown}
        most = max(int(height * _LISTS_SHARE), 2 * (_FRAME + 1))
        wanted = [max(len(pane.items), 1) + _FRAME if shown[pane] else 0 for pane in (roster, nodes)]
        if wide:
            # The lists never shrink, since what lies below them would jump.
            self._tallest = max(self._tallest, *wanted)
            heights = [min(self._tallest, most)] * 2
        else:
            # Of the two lists, one whose work is over keeps a single row.
            kinds = {type(job) for job in self.console.state.active.values()}
            share = most // 2
            if kinds == {Team}:
                share = most - _FRAME - 1
            elif kinds == {Run}:
                share = _FRAME + 1
            first = min(wanted[0], max(share, most - wanted[1]))
            heights = [first, min(wanted[1], most - first)]
        if (arrangement := (shown, heights, wide, has_team, self.zoomed)) != self._arrangement:
            self._arrangement = arrangement
            self._arrange(shown, heights, wide=wide, has_team=has_team)

    def _arrange(self, shown: dict[Pane, bool], heights: list[int], *, wide: bool, has_team: bool) -> None:
        for pane, display in shown.items():
            pane.display = display
        self._lists.display = shown[self.roster] or shown[self.nodes]
        self._logs.display = shown[self.activity] or shown[self.chat]
        self._lists.styles.layout = "horizontal" if wide else "vertical"
        self._lists.styles.height = "1fr" if self.zoomed else "auto"
        for pane, height in zip((self.roster, self.nodes), heights, strict=True):
            pane.styles.height = "1fr" if self.zoomed else height
        self.set_class(wide, "wide")
        self.set_class(has_team, "team")
