"""Small questions, asked over whatever is on screen."""

from collections.abc import Callable, Mapping
from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input

from teams_tui.ui.draw.blocks import body
from teams_tui.ui.draw.text import Line, Span, clean, fit, one_line, plain, styled, wrap
from teams_tui.ui.widgets.lines import Lines

T = TypeVar("T")
_MOST_CHOICES = 12


class Label(Lines):
    """As tall as its lines."""

    def __init__(self, lines: Callable[[int], list[Line]]) -> None:
        super().__init__()
        self._lines = lines

    def draw(self, width: int, height: int) -> list[Line]:
        return self._lines(width)

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self._lines(width))


def buttons(*parts: tuple[str, str, str]) -> Line:
    """Each part is a key, what it does, and the screen's action."""
    return [
        span
        for key, label, action in parts
        for span in (Span(key, "bold accent", f"screen.{action}"), Span(f" {label}   ", "muted", f"screen.{action}"))
    ]


def _title(text: str, width: int) -> list[Line]:
    return wrap([Span(one_line(text), "bold")], width)


class Dialog(ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "answer(None)")]

    def action_answer(self, answer: T | None) -> None:
        # A second key may arrive before the screen has gone.
        if self.is_active:
            self.dismiss(answer)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_answer(None)


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "answer(True)", priority=True),
        Binding("n", "answer(False)", priority=True),
    ]

    def __init__(self, question: str, explanation: str, yes: str) -> None:
        super().__init__()
        self._question, self._explanation, self._yes = question, explanation, yes

    def compose(self) -> ComposeResult:
        choices = buttons(("y", self._yes, "answer(True)"), ("n", "no", "answer(False)"))
        yield Vertical(
            Label(lambda w: [*_title(self._question, w), [], *body(self._explanation, w, 10, style=""), [], choices])
        )


class TextDialog(Dialog[str]):
    def __init__(self, title: str, hint: str, value: str = "") -> None:
        super().__init__()
        self._title = title
        self._input = Input(clean(value), hint, compact=True, select_on_focus=False)
        self._input.cursor_blink = False

    def compose(self) -> ComposeResult:
        choices = buttons(("enter", "ok", "submit"), ("esc", "back", "answer(None)"))
        yield Vertical(Label(lambda width: _title(self._title, width)), self._input, Label(lambda _: [choices]))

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
        self, title: str, choices: Mapping[str, Line], current: str | None, preview: Callable[[str], None] | None
    ) -> None:
        super().__init__()
        self._title, self._choices, self._preview = title, choices, preview
        self._found = list(choices)
        self._chosen = self._found.index(current) if current in self._found else 0
        self._list = Label(self._rows)

    def compose(self) -> ComposeResult:
        field = Input(placeholder="Type to narrow the list", compact=True)
        field.cursor_blink = False
        yield Vertical(Label(lambda width: _title(self._title, width)), field, self._list)

    def _rows(self, width: int) -> list[Line]:
        height = min(len(self._choices), _MOST_CHOICES, max(self.app.size.height - 10, 3))
        first = max(0, self._chosen - height + 1)
        lines = []
        for index, id in enumerate(self._found[first : first + height], first):
            line = fit([Span("▌" if index == self._chosen else " ", "accent"), *self._choices[id]], width)
            line = [span._replace(action=f"screen.take({index})") for span in line]
            lines.append(styled(line, "selection") if index == self._chosen else line)
        lines = lines or [[Span(" Nothing matches", "muted")]]
        return lines + [[]] * (height - len(lines))

    def on_input_changed(self, event: Input.Changed) -> None:
        words = event.value.lower().split()
        texts = {id: plain(line).lower().lstrip("/") for id, line in self._choices.items()}
        found = [id for id, text in texts.items() if all(word.lstrip("/") in text for word in words)]
        found.sort(key=lambda id: not texts[id].startswith(event.value.lower().lstrip("/")))
        if found != self._found:
            self._found, self._chosen = found, 0
            self.action_move(0)

    def action_move(self, by: int) -> None:
        self._chosen = max(0, min(self._chosen + by, len(self._found) - 1))
        if self._preview and self._found:
            self._preview(self._found[self._chosen])
        self._list.paint()

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def on_input_submitted(self) -> None:
        self.action_take(self._chosen)

    def action_take(self, index: int) -> None:
        if index < len(self._found):
            self.action_answer(self._found[index])
