"""One agent's history as blocks."""

from teams_tui.schema.events import entries as ev
from teams_tui.schema.events.agent import TurnAborted, TurnConcluded, TurnEnded
from teams_tui.schema.events.base import Record
from teams_tui.schema.events.graph import CommandRan
from teams_tui.ui.draw.blocks import Block, add, body
from teams_tui.ui.draw.figures import lapse
from teams_tui.ui.draw.text import Line, Span, clean, clip, hang, item, one_line, spread, styled
from teams_tui.ui.view.live_activity import LiveActivities
from teams_tui.ui.view.messages import for_people
from teams_tui.ui.view.names import arguments, gist

_GUTTER = Span("  │ ", "border")
_TAIL = 4


class ToolUse:
    """A call, which gains its result when that comes."""

    def __init__(self, call: ev.Call, at: float) -> None:
        self.call, self.at, self.took = call, at, 0.0
        self.result: ev.ToolEnded | None = None
        self._unanswered = Span("▹ ", "accent")
        self.block = Block(self.draw, f"{call.name} {call.arguments}")

    def end(self, result: ev.ToolEnded, at: float) -> None:
        self.result, self.took = result, at - self.at
        self.block.text += f"\n{result.text}"
        self.block.version += 1

    def abandon(self) -> None:
        self._unanswered = Span("⊘ ", "muted")
        self.block.version += 1

    def draw(self, width: int, unfolded: bool) -> list[Line]:
        result = self.result
        mark = self._unanswered
        if result:
            mark = Span("▸ ", "muted") if result.ok else Span("✗ ", "error")
        took = [Span(lapse(self.took), "muted")] if self.took >= 0.001 else []
        lines = [spread([mark, Span(one_line(self.call.name), "code"), Span(f" {gist(self.call)}")], took, width)]
        inside, room = [], width - len(_GUTTER.text)
        given = arguments(self.call)
        if unfolded:
            for name, value in given.items() or [("arguments", self.call.arguments)]:
                inside += hang([Span(f"{one_line(name)[:12]} ", "muted")], body(str(value), room - 13, None, style=""))
        elif self.call.name == "edit":
            for sign, style, name in (("− ", "error", "oldText"), ("+ ", "success", "newText")):
                inside += [
                    [Span(sign, style), *line] for line in body(str(given.get(name, "")), room - 2, 3, style=style)
                ]
        if result and (unfolded or not result.ok or self.call.name == "bash"):
            inside += _output(result.text, room, unfolded)
        return lines + [[_GUTTER, *line] for line in inside]


def _output(text: str, width: int, unfolded: bool) -> list[Line]:
    """Folded, only the end shows, which is where commands put their verdict."""
    if unfolded:
        return body(text, width, None, style="muted")
    tail = text[-2_000:].rstrip().split("\n")[-_TAIL:]
    return [clip([Span(clean(line), "muted")], width) for line in tail if line]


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


def _command(event: CommandRan) -> Block:
    passed = event.exit_code == 0
    verdict = {0: "passed", None: "did not finish"}.get(event.exit_code, f"exited with {event.exit_code}")
    title = styled(
        [Span("✓ " if passed else "✗ "), Span(f"{event.purpose} {verdict}")], "success" if passed else "error"
    )

    def draw(width: int, unfolded: bool) -> list[Line]:
        output = _output(event.output, width - len(_GUTTER.text), unfolded or event.purpose == "run")
        return [title, *([_GUTTER, *line] for line in output)]

    return Block(draw, f"{event.purpose} {verdict}\n{event.output}")


def is_shown(record: Record) -> bool:
    """Whether a transcript shows this event although it is no entry."""
    event = record.event
    failed = isinstance(event, TurnAborted | TurnConcluded) and bool(event.error)
    return failed or isinstance(event, CommandRan | TurnEnded)


class Transcript:
    """The last block is always what is streaming in."""

    def __init__(self, address: str, activities: LiveActivities, task_prompt: str | None = None) -> None:
        """Folded, the first input of each attempt shows only `task_prompt`, and not the terms around it."""

        def streaming(width: int, unfolded: bool) -> list[Line]:
            activity = activities.get(address)
            return speech(activity.thinking, activity.text, width, unfolded) if activity else []

        self.blocks = [Block(streaming, live=True)]
        self._seq = 0
        self._task_prompt = task_prompt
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
                use = self._open[event.call.id] = ToolUse(event.call, record.at)
                return use.block
            case ev.ToolEnded() if event.call_id in self._open:
                self._open.pop(event.call_id).end(event, record.at)
            case TurnEnded():
                for use in self._open.values():
                    use.abandon()
            case ev.Prompted():
                is_first, self._has_begun = not self._has_begun, True
                return _input(event.text, self._task_prompt if is_first else None)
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
