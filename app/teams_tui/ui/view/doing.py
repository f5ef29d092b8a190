"""What each agent is doing this moment, which is no part of the session's state."""

from dataclasses import dataclass

from teams_tui.schema.events.agent import Interrupted, TurnEnded
from teams_tui.schema.events.base import AgentEvent, Delta
from teams_tui.schema.events.entries import Call, Responded, ToolEnded, ToolStarted
from teams_tui.ui.draw.blocks import LONGEST_BODY
from teams_tui.ui.draw.text import Line, Span, brief

from .names import gist


@dataclass(slots=True)
class Doing:
    """The response that is streaming in, or the tool that is running."""

    text: str = ""
    thinking: str = ""
    call: Call | None = None

    def line(self) -> Line:
        if self.call:
            return [Span(brief(self.call.name), "code"), Span(f" {gist(self.call)}")]
        if self.text.strip():
            return [Span("typing  ", "muted"), Span(_last_line(self.text))]
        if self.thinking.strip():
            return [Span("thinking  ", "muted"), Span(_last_line(self.thinking), "muted italic")]
        return [Span("working", "muted")]


def _last_line(text: str) -> str:
    return brief(text.rstrip().rpartition("\n")[2])


def _grown(text: str, more: str) -> str:
    text += more
    return text if len(text) <= LONGEST_BODY else text[-LONGEST_BODY // 2 :]


class Doings(dict[str, Doing]):
    """By address."""

    def stream(self, delta: Delta) -> None:
        doing = self.get(delta.agent)
        if doing is None or doing.call or delta.kind == "reset":
            doing = self[delta.agent] = Doing()
        if delta.kind == "text":
            doing.text = _grown(doing.text, delta.text)
        elif delta.kind == "thinking":
            doing.thinking = _grown(doing.thinking, delta.text)

    def take(self, event: AgentEvent) -> None:
        if isinstance(event, ToolStarted):
            self[event.agent] = Doing(call=event.call)
        elif isinstance(event, Responded | ToolEnded | Interrupted | TurnEnded):
            self.pop(event.agent, None)
