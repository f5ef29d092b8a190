"""Compare a race's rivals, and pick its winner."""

from textual.app import ComposeResult

from teams_tui.rules.graph.parts import finalists
from teams_tui.rules.graph.state import Task
from teams_tui.schema.commands.user import Pick, ReadDiff
from teams_tui.ui import keys
from teams_tui.ui.draw.text import Span
from teams_tui.ui.panes.bars import Footer, Header
from teams_tui.ui.screens.page import Overlay, TextPage
from teams_tui.ui.view.names import short_model, who
from teams_tui.ui.view.race import overview, side_by_side


class Race(Overlay):
    BINDINGS = keys.bindings(keys.RACE)

    def __init__(self, race: Task) -> None:
        super().__init__()
        self._race, self._page = race, TextPage("Race", [who(race.id, race.label)])
        self._rivals = race.parts_that_are("rival")
        self._sides = sorted(self._rivals, key=lambda rival: (rival is not race.winner, rival.outcome != "completed"))[
            :2
        ]
        self._patches: dict[tuple[Task, str | None], str] = {}
        """By rival and commit."""
        self._made_at: object = None

    def compose(self) -> ComposeResult:
        yield Header()
        yield self._page
        yield Footer(lambda: [*(key.id for key in keys.RACE), "search", "close"])

    def gather(self) -> None:
        wanted = [(rival, rival.changes.commit if rival.changes else None) for rival in self._sides]
        for version in wanted:
            if version not in self._patches:
                self._patches[version] = ""
                self.console.start(self._read(version))
        if self._made_at != (moment := (self.console.moment, wanted)):
            sides, now = [(version[0], self._patches[version]) for version in wanted], self.console.now
            self._made_at, self._page.blocks = moment, [*overview(self._race, now), *side_by_side(sides, now)]

    async def _read(self, version: tuple[Task, str | None]) -> None:
        self._patches[version] = await self.console.send(ReadDiff(target=version[0].address, abridged=True))
        self._made_at = None
        self.console.paint()

    def action_turn(self, side: int) -> None:
        start = self._rivals.index(self._sides[side]) + 1
        following = (self._rivals[start:] + self._rivals[:start])[:-1]
        if other := next((rival for rival in following if rival not in self._sides), None):
            self._sides[side] = other
        else:
            self._sides.reverse()
        self.paint()

    def action_pick(self) -> None:
        async def pick() -> None:
            choices = {
                rival.address: [who(rival.id, rival.short_name), Span(f"  {short_model(rival)}", "muted")]
                for rival in finalists(self._race)
            }
            if not choices:
                self.console.toast("No rival has completed.")
            elif chosen := await self.console.choose("The winner", choices, self._sides[0].address):
                self.console.command(Pick(target=chosen))

        self.console.start(pick())
