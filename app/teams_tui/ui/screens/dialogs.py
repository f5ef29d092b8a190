"""Small questions, asked over whatever is on screen."""

from collections.abc import Callable, Mapping
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from teams_tui.ui.draw.styles import Palette
from teams_tui.ui.draw.text import LONGEST_LINE, Line, Span, clean, one_line, plain

T = TypeVar("T")
_MOST_CHOICES = 12


class Label(Static):
    """Its keys look like the footer's, and not like links."""

    def __init__(self, text: Text | str = "", classes: str = "") -> None:
        super().__init__(text, markup=False, classes=classes)
        self.auto_links = False


def buttons(*parts: tuple[str, str, str]) -> Line:
    """Each part is a key, what it does, and the screen's action."""
    return [
        span
        for key, label, action in parts
        for span in (Span(key, "bold accent", f"screen.{action}"), Span(f" {label}   ", "muted", f"screen.{action}"))
    ]


class Dialog(ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "answer(None)")]

    def __init__(self, palette: Palette, title: str) -> None:
        super().__init__()
        self._palette = palette
        self._title = Label(one_line(title), "title")

    def action_answer(self, answer: T | None) -> None:
        # A second key may arrive before the screen has gone.
        if self.is_active:
            self.dismiss(answer)

    def on_click(self, event: events.Click) -> None:
        if not self.query_one(Vertical).region.contains_point(event.screen_offset):
            self.action_answer(None)


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "answer(True)", priority=True),
        Binding("n", "answer(False)", priority=True),
    ]

    def __init__(self, palette: Palette, question: str, explanation: str, yes: str) -> None:
        super().__init__(palette, question)
        self._explanation, self._yes = explanation, yes

    def compose(self) -> ComposeResult:
        choices = buttons(("y", self._yes, "answer(True)"), ("n", "no", "answer(False)"))
        explanation = Label(clean(self._explanation[:LONGEST_LINE]), "explanation")
        yield Vertical(self._title, explanation, Label(self._palette.text(choices)))


class TextDialog(Dialog[str]):
    def __init__(self, palette: Palette, title: str, hint: str, value: str = "") -> None:
        super().__init__(palette, title)
        self._input = Input(clean(value), hint, compact=True, select_on_focus=False)
        self._input.cursor_blink = False

    def compose(self) -> ComposeResult:
        choices = buttons(("enter", "ok", "submit"), ("esc", "back", "answer(None)"))
        yield Vertical(self._title, self._input, Label(self._palette.text(choices)))

    def on_mount(self) -> None:
        self.set_focus(self._input)

    def on_input_submitted(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        self.action_answer(self._input.value)


class Picker(Dialog[str]):
    """Choose one of many by typing any of the words in it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, f"move({by})") for key, by in (("up", -1), ("down", 1), ("pageup", -10), ("pagedown", 10))
    ]

    def __init__(
        self,
        palette: Palette,
        title: str,
        choices: Mapping[str, Line],
        current: str | None,
        preview: Callable[[str], None] | None,
    ) -> None:
        super().__init__(palette, title)
        self._choices, self._preview = choices, preview
        self._found = list(choices)
        self._list = OptionList(compact=True)
        self._list.can_focus = False
        self._show(self._found.index(current) if current in self._found else 0)

    def compose(self) -> ComposeResult:
        field = Input(placeholder="Type to narrow the list", compact=True)
        field.cursor_blink = False
        self._list.styles.height = min(len(self._choices), _MOST_CHOICES, max(self.app.size.height - 10, 3))
        yield Vertical(self._title, field, self._list)

    def _show(self, chosen: int) -> None:
        options = [Option(self._palette.text(self._choices[id])) for id in self._found]
        self._list.set_options(options or [Option("Nothing matches", disabled=True)])
        self._list.highlighted = chosen if options else None

    def on_input_changed(self, event: Input.Changed) -> None:
        typed = event.value.lower()
        texts = {id: plain(line).lower() for id, line in self._choices.items()}
        found = [id for id, text in texts.items() if all(word in text for word in typed.split())]
        found.sort(key=lambda id: not texts[id].startswith(typed))
        if found != self._found:
            self._found = found
            self._show(0)

    def action_move(self, by: int) -> None:
        if self._found:
            self._list.highlighted = max(0, min((self._list.highlighted or 0) + by, len(self._found) - 1))

    def on_option_list_option_highlighted(self) -> None:
        if self._preview and self._found and self.is_active:
            self._preview(self._found[self._list.highlighted or 0])

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.action_answer(self._found[event.option_index])

    def on_input_submitted(self) -> None:
        if self._found:
            self.action_answer(self._found[self._list.highlighted or 0])
