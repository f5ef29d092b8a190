"""The conversation, and the greeting that stands in its place at first."""

from teams_tui.ui.draw.text import Line, Span, cells, fit, wrap
from teams_tui.ui.view.names import named
from teams_tui.ui.widgets.log import Log

_STARTS = (
    ("run", "start a plan file"),
    ("task", "give one task to one agent"),
    ("team", "put a question to a team"),
    ("sessions", "go back to earlier work"),
    ("help", "see all keys and commands"),
)


class ChatPane(Log):
    def __init__(self) -> None:
        super().__init__(id="chat")
        self.topic: str | None = None

    def narrow(self, topic: str | None) -> None:
        self.topic = topic
        self.show(self.console.view.chat.narrow(topic))
        self.paint()

    def caption(self) -> Line:
        if topic := self.topic:
            only = named(topic, self.console.state)._replace(action="screen.filter")
            return [self.titled("Chat"), Span(" · only ", "muted", "screen.filter"), only]
        return [self.titled("Chat")]

    def blank(self, width: int, height: int) -> list[Line]:
        if self.topic or self.console.state.jobs:
            return [[Span("Nothing has been said here", "muted")]]
        column = min(width, 54)
        lines: list[Line] = [[Span("What shall we work on?", "bold accent")], []]
        intro = "Tell the leader what you want. It reads the project, puts agents to work, and reports back."
        lines += [*wrap([Span(intro)], column), []]
        for name, what in _STARTS:
            action = f"app.slash({name!r})"
            lines.append([*fit([Span(f"/{name}", "code", action)], 12), Span(what, "muted", action)])
        margin = Span(" " * ((width - max(map(cells, lines))) // 2))
        return [*[[]] * ((height - len(lines)) // 2), *([margin, *line] for line in lines)]
