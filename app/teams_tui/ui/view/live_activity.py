"""What each agent is doing this moment, which is no part of the session's state."""

from dataclasses import dataclass

from teams_tui.rules.state import Agent
from teams_tui.schema.events.agent import Interrupted, TurnEnded
from teams_tui.schema.events.base import AgentEvent, Delta
from teams_tui.schema.events.entries import Call, Responded, ToolEnded, ToolStarted
from teams_tui.ui.draw.blocks import LONGEST_BODY
from teams_tui.ui.draw.text import Line, Span, one_line
from teams_tui.ui.view.calls import call_line


@dataclass(slots=True)
class LiveActivity:
    """The response that is streaming in, or the tool that is running."""

    text: str = ""
    thinking: str = ""
    call: Call | None = None
    output: str = ""
    """The last lines of that call's command."""

    def line(self, agent: Agent) -> Line:
        if self.call:
            return call_line(self.call, agent)
        if self.text.strip():
            return [Span("typing  ", "muted"), Span(_last_line(self.text))]
        if self.thinking.strip():
            return [Span("thinking  ", "muted"), Span(_last_line(self.thinking), "muted italic")]
        return [Span("working", "muted")]


def _last_line(text: str) -> str:
    return one_line(text.rstrip().rpartition("\n")[2])


def _grown(text: str, more: str) -> str:
    text += more
    return text if len(text) <= LONGEST_BODY else text[-LONGEST_BODY // 2 :]


class LiveActivities(dict[str, LiveActivity]):
    """By address."""

    def stream(self, delta: Delta) -> None:
        activity = self.get(delta.agent)
        if delta.kind == "output":
            if activity:
                activity.output = delta.text
            return
        if activity is None or activity.call or delta.kind == "reset":
            activity = self[delta.agent] = LiveActivity()
        if delta.kind == "text":
            activity.text = _grown(activity.text, delta.text)
        elif delta.kind == "thinking":
            activity.thinking = _grown(activity.thinking, delta.text)

    def take(self, event: AgentEvent) -> None:
        if isinstance(event, ToolStarted):
            self[event.agent] = LiveActivity(call=event.call)
        elif isinstance(event, Responded | ToolEnded | Interrupted | TurnEnded):
            self.pop(event.agent, None)
