"""One agent's history as blocks."""

from collections.abc import Callable
from functools import partial

from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Agent
from teams_tui.schema.events import entries as ev
from teams_tui.schema.events.agent import TurnAborted, TurnConcluded, TurnEnded
from teams_tui.schema.events.base import Record
from teams_tui.schema.events.graph import CommandRan
from teams_tui.ui.draw.blocks import Block, add, body
from teams_tui.ui.draw.text import Line, Span, clip, hang, item, one_line, styled
from teams_tui.ui.view.live_activity import LiveActivities
from teams_tui.ui.view.messages import for_people
from teams_tui.ui.view.tool_use import GUTTER, ToolUse, output_lines
from teams_tui.ui.view.wakes import Wakes

_MOST_LETTERS = 6


def speech(thinking: str, text: str, width: int, unfolded: bool) -> list[Line]:
    lines: list[Line] = []
    if thinking.strip():
        thought = body(thinking, width - 2, None if unfolded else 2, style="muted italic")
        lines += [[], *hang([Span("∴ ", "muted")], thought)]
    if text.strip():
        lines += [[], *body(text, width, None)]
    return lines


def _rule(title: str) -> Block:
    return Block(
        lambda width, _: [[], clip([Span(f"── {one_line(title)} ".ljust(width, "─"), "muted")], width)],
        title,
        apart=True,
    )


def _input(text: str, essence: str | None) -> Block:
    def draw(width: int, unfolded: bool) -> list[Line]:
        shown = text if unfolded else for_people(essence or text)
        return [[], *hang([Span("› ", "accent")], body(shown, width - 2, None if unfolded else 3, style="muted"))]

    return Block(draw, text, apart=True)


def _wake(text: str, letters: Callable[[], list[Line]]) -> Block:
    def draw(width: int, unfolded: bool) -> list[Line]:
        if unfolded:
            return _input(text, None).draw(width, True)
        lines = letters()
        if len(lines) > _MOST_LETTERS:
            lines = [[Span(f"… {len(lines) - _MOST_LETTERS + 1} earlier", "muted italic")], *lines[1 - _MOST_LETTERS :]]
        return [[], *hang([Span("› ", "accent")], [clip(line, width - 2) for line in lines])]

    return Block(draw, text, apart=True)


def _command(event: CommandRan) -> Block:
    passed = event.exit_code == 0
    verdict = {0: "passed", None: "did not finish"}.get(event.exit_code, f"exited with {event.exit_code}")
    title = styled(
        [Span("✓ " if passed else "✗ "), Span(f"{event.purpose} {verdict}")], "success" if passed else "error"
    )

    def draw(width: int, unfolded: bool) -> list[Line]:
        output = output_lines(event.output, width - len(GUTTER.text), unfolded or event.purpose == "run")
        return [title, *([GUTTER, *line] for line in output)]

    return Block(draw, f"{event.purpose} {verdict}\n{event.output}")


def is_shown(record: Record) -> bool:
    """Whether a transcript shows this event although it is no entry."""
    event = record.event
    failed = isinstance(event, TurnAborted | TurnConcluded) and bool(event.error)
    return failed or isinstance(event, CommandRan | TurnEnded)


class Transcript:
    """The last block is always what is streaming in."""

    def __init__(self, agent: Agent, activities: LiveActivities, wakes: Wakes) -> None:
        def streaming(width: int, unfolded: bool) -> list[Line]:
            if not (activity := activities.get(agent.address)):
                return []
            output = output_lines(activity.output, width - len(GUTTER.text), False)
            return [[GUTTER, *line] for line in output] or speech(activity.thinking, activity.text, width, unfolded)

        self.blocks = [Block(streaming, live=True)]
        self._seq = 0
        self._agent, self._wakes = agent, wakes
        self._has_begun = False
        self._open: dict[str, ToolUse] = {}

    def take(self, record: Record) -> None:
        if record.seq > self._seq:
            self._seq = record.seq
            if block := self._block(record):
                add(self.blocks, block)

    def _block(self, record: Record) -> Block | None:
        match event := record.event:
            case ev.Responded(text=text, thinking=thinking) if text or thinking:
                whole = f"{thinking}\n{text}" if thinking else text
                return Block(lambda width, unfolded: speech(thinking, text, width, unfolded), whole, apart=True)
            case ev.ToolStarted():
                use = self._open[event.call.id] = ToolUse(event.call, self._agent, record.at)
                return use.block
            case ev.ToolEnded() if event.call_id in self._open:
                self._open.pop(event.call_id).end(event, record.at)
            case TurnEnded():
                for use in self._open.values():
                    use.abandon()
            case ev.Prompted() if self._wakes.knows(record.seq):
                return _wake(event.text, partial(self._wakes.lines, record.seq))
            case ev.Prompted():
                # Folded, an attempt's first input shows only the task, and not the terms around it.
                agent, is_first, self._has_begun = self._agent, not self._has_begun, True
                return _input(event.text, agent.plan.prompt if is_first and isinstance(agent, Task) else None)
            case ev.Began():
                self._has_begun = False
                return _rule(event.title) if len(self.blocks) > 1 else None
            case ev.Compacted():
                return _rule("conversation compacted")
            case CommandRan():
                return _command(event)
            case TurnAborted(error=str(error)) | TurnConcluded(error=str(error)):
                cancelled = isinstance(event, TurnAborted) and event.cancelled
                lead, style = ("⊘ ", "muted") if cancelled else ("✗ ", "error")
                return Block(lambda width, _: item([Span(lead, style)], [Span(one_line(error), style)], width), error)
        return None
