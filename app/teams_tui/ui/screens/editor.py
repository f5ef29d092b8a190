"""A text to edit, over the whole screen."""

from textual.app import ComposeResult
from textual.widgets import TextArea

from teams_tui.schema.review import CommitDraft
from teams_tui.ui import keys
from teams_tui.ui.draw.figures import count
from teams_tui.ui.draw.text import clean
from teams_tui.ui.panes.bars import Footer, Header
from teams_tui.ui.screens.base import Painted


class Editor(Painted[str | None]):
    """Its keys have no priority, or a save could overtake the text that was typed just before."""

    AUTO_FOCUS = "TextArea"

    def __init__(self, title: str, text: str, shown: tuple[keys.Key, ...]) -> None:
        super().__init__()
        self._shown = shown
        self._text = TextArea(clean(text, tabs=True), highlight_cursor_line=False)
        self._text.cursor_blink = False
        self._text.border_title = title

    def compose(self) -> ComposeResult:
        yield Header()
        yield self._text
        yield Footer(lambda: [key.id for key in self._shown])

    def action_save(self) -> None:
        if self.is_active:
            self.dismiss(self._text.text)

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss(None)


class CommitEditor(Editor):
    """The branch's name and the commits' messages, before they are made."""

    BINDINGS = keys.bindings(keys.COMMIT, priority=False)

    def __init__(self, draft: CommitDraft, text: str) -> None:
        super().__init__(f"Commit · {count(len(draft.commits), 'commit')}", text, keys.COMMIT)

    def on_mount(self) -> None:
        """The cursor starts at the end of the first subject."""
        lines = self._text.text.split("\n")
        first = next((number + 1 for number, line in enumerate(lines[:-1]) if line.startswith("===")), 0)
        self._text.move_cursor((first, len(lines[first])))


class NotesEditor(Editor):
    BINDINGS = keys.bindings(keys.NOTES, priority=False)

    def __init__(self, text: str) -> None:
        super().__init__("Notes", text, keys.NOTES)

    def on_mount(self) -> None:
        self._text.move_cursor(self._text.document.end)


class PlanEditor(Editor):
    BINDINGS = keys.bindings(keys.PLAN_TEXT, priority=False)

    def __init__(self, title: str, text: str) -> None:
        super().__init__(title, text, keys.PLAN_TEXT)
