"""A team's board and notes, live and open to edits."""

from textual.app import ComposeResult
from textual.containers import Container, Vertical

from teams_tui.rules.team import board
from teams_tui.rules.team.state import Team
from teams_tui.schema.commands.user import AddItem, EditItem, EditNotes
from teams_tui.schema.errors import Conflicting, UserError
from teams_tui.schema.events.board import BoardItem, ItemStatus
from teams_tui.schema.limits import ITEM_LENGTH
from teams_tui.ui import keys
from teams_tui.ui.draw.blocks import document
from teams_tui.ui.draw.text import Line, Span, one_line
from teams_tui.ui.panes.bars import Footer, Header
from teams_tui.ui.screens.editor import NotesEditor
from teams_tui.ui.screens.page import Overlay, TextPage
from teams_tui.ui.view.board import item_row, progress
from teams_tui.ui.widgets.rows import Rows

_WIDE = 120
_ANY_TIME = ("add-item", "edit-notes")


class Items(Rows[str]):
    def __init__(self, team: Team) -> None:
        super().__init__()
        self._team = team
        self.board: board.Items = {}

    def caption(self) -> Line:
        return [self.titled("Board"), Span(f" · {self._team.id}  {one_line(self._team.title)}", "muted")]

    def note(self) -> Line:
        return [Span(progress(self.board), "muted")] if self.board else []

    def blank(self) -> Line:
        return [Span("No items yet", "muted")]

    def pick(self, item: str) -> None:
        super().pick(item)
        self.console.paint()

    def row(self, item: str, width: int) -> Line:
        return item_row(self.board[item], self.board, self._team, width)


class Board(Overlay):
    AUTO_FOCUS = "Items"
    BINDINGS = keys.bindings(keys.BOARD)

    def __init__(self, team: Team) -> None:
        super().__init__()
        self._team = team
        self._items, self._about, self._notes = Items(team), TextPage("Item"), TextPage("Notes")

    def compose(self) -> ComposeResult:
        yield Header()
        yield Container(Vertical(self._items, self._about), self._notes)
        yield Footer(lambda: [*(key.id for key in keys.BOARD if self._item or key.id in _ANY_TIME), "close"])

    @property
    def _item(self) -> BoardItem | None:
        return self._items.board.get(self._items.current or "")

    def gather(self) -> None:
        items, notes = self._items, self._team.notes
        items.board = board.items_of(self._team)
        items.items = list(items.board)
        self.set_class(self.app.size.width >= _WIDE, "wide")
        # If an item goes, no other slips under a key that was meant for it.
        if items.items and items.current is None:
            items.pick(items.items[0])
        self._notes.blocks = document(notes) if notes else document("Nothing has been noted.", style="muted")
        self._about.display = self._item is not None
        if item := self._item:
            self._about.about = [Span(one_line(item.id), "bold")]
            self._about.blocks = [*document(item.title), *document(item.result, style="success")]

    async def _ask_title(self, question: str, title: str = "") -> str | None:
        """If it is too long, ask again with the text kept."""
        while answer := ((await self.console.ask_text(question, "What is to be done?", title)) or "").strip():
            if len(title := answer) <= ITEM_LENGTH:
                return title
            self.console.toast(f"An item holds at most {ITEM_LENGTH:,} characters.", error=True)
        return None

    def action_add(self) -> None:
        async def add() -> None:
            if title := await self._ask_title("Add an item"):
                self._items.pick(await self.console.send(AddItem(team=self._team.id, title=title)))

        self.console.start(add())

    def action_reword(self) -> None:
        async def reword(item: BoardItem) -> None:
            if title := await self._ask_title(f"Edit {item.id}", item.title):
                await self.console.send(EditItem(team=self._team.id, item=item.id, title=title))

        if self._item:
            self.console.start(reword(self._item))

    def action_set_status(self, status: ItemStatus) -> None:
        async def change(item: BoardItem) -> None:
            if status != "removed" or await self.console.confirm(f"Remove {item.id}?", item.title, "remove it"):
                await self.console.send(EditItem(team=self._team.id, item=item.id, status=status))

        if self._item:
            self.console.start(change(self._item))

    def action_edit_notes(self) -> None:
        self.console.start(self._edit_notes())

    async def _edit_notes(self) -> None:
        """If the text is refused, it comes back to the editor."""
        base: str | None = self._team.notes
        text: str | None = self._team.notes
        while (text := await self.console.ask(NotesEditor(text or ""))) is not None:
            try:
                await self.console.send(EditNotes(team=self._team.id, text=text, base=base))
                return
            except Conflicting as error:
                base = None
                self.console.toast(f"{error} Save again to replace theirs.", error=True)
            except UserError as error:
                self.console.toast(str(error), error=True)
