"""One tool call in an agent's activity."""

from difflib import unified_diff
from itertools import islice

from teams_tui.rules.state import Agent
from teams_tui.schema.events.entries import Call, ToolEnded
from teams_tui.schema.tools.habits import given_as
from teams_tui.ui.draw.blocks import Block, body
from teams_tui.ui.draw.figures import count, lapse
from teams_tui.ui.draw.text import Line, Span, clean, clip, fit, hang, one_line, spread, styled
from teams_tui.ui.view.calls import arguments, call_line

GUTTER = Span("  │ ", "border")
_TAIL = 4
_DIFF_LINES, _COMPARED_LINES = 8, 300
_SIGNS = {"+": (Span("+ ", "success"), "added"), "-": (Span("− ", "error"), "removed"), " ": (Span("  "), "muted")}


class ToolUse:
    """A call, which gains its result when that comes."""

    def __init__(self, call: Call, agent: Agent, at: float) -> None:
        self.call, self.agent, self.at, self.took = call, agent, at, 0.0
        self.result: ToolEnded | None = None
        self._unanswered = Span("▹ ", "accent")
        self.block = Block(self.draw, f"{call.name} {call.arguments}")

    def end(self, result: ToolEnded, at: float) -> None:
        self.result, self.took = result, at - self.at
        self.block.text += f"\n{result.text}"
        self.block.version += 1

    def abandon(self) -> None:
        self._unanswered = Span("⊘ ", "muted")
        self.block.version += 1

    def draw(self, width: int, unfolded: bool) -> list[Line]:
        call, result = self.call, self.result
        mark = self._unanswered
        if result:
            mark = Span("▸ ", "muted") if result.ok else Span("✗ ", "error")
        took = [Span(lapse(self.took), "muted")] if self.took >= 0.001 else []
        title = [Span(one_line(call.name), "code")] if unfolded else call_line(call, self.agent)
        inside, room = [], width - len(GUTTER.text)
        if unfolded:
            for name, value in arguments(call).items() or [("arguments", call.arguments)]:
                inside += hang([Span(f"{one_line(name)[:12]} ", "muted")], body(str(value), room - 13, None, style=""))
        elif not result or result.ok:
            inside += _change(call, room)
        if result and (unfolded or not result.ok or call.name == "bash"):
            inside += output_lines(result.text, room, unfolded)
        return [spread([mark, *title], took, width), *([GUTTER, *line] for line in inside)]


def output_lines(text: str, width: int, unfolded: bool) -> list[Line]:
    """Folded, only the end shows, which is where commands put their verdict."""
    if unfolded:
        return body(text, width, None, style="muted")
    tail = text[-2_000:].rstrip().split("\n")[-_TAIL:]
    return [clip([Span(clean(line), "muted")], width) for line in tail if line]


def _change(call: Call, width: int) -> list[Line]:
    if call.name not in ("edit", "write"):
        return []
    given = arguments(call)
    before, after = (given_as("oldText", given), given_as("newText" if call.name == "edit" else "content", given))
    return _diff(str(before or ""), str(after or ""), width)


def _diff(before: str, after: str, width: int) -> list[Line]:
    old, new = before.splitlines(), after.splitlines()
    compared = islice(unified_diff(old[:_COMPARED_LINES], new[:_COMPARED_LINES], n=1, lineterm=""), 2, None)
    changed = [(line[0], clean(line[1 : 2 * width + 100])) for line in compared if line[0] in _SIGNS]
    shown = changed[:_DIFF_LINES]
    # In a narrow pane, the indentation that all the lines share would leave no room for the code.
    indent = min((len(text) - len(text.lstrip()) for _, text in shown if text.strip()), default=0)
    lines = [styled(fit([_SIGNS[sign][0], Span(text[indent:])], width), _SIGNS[sign][1]) for sign, text in shown]
    if more := len(changed) - len(shown) + max(len(old), len(new), _COMPARED_LINES) - _COMPARED_LINES:
        lines.append([Span(f"… {count(more, 'more line')}", "muted italic")])
    return lines
