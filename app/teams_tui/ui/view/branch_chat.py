"""What the chat says of commits and pull requests."""

from teams_tui.schema.events import branches as ev
from teams_tui.schema.truncation import listed
from teams_tui.ui.draw.blocks import Block, remark
from teams_tui.ui.draw.figures import count
from teams_tui.ui.draw.text import Span, one_line
from teams_tui.ui.view.messages import ChatMessage, aside

_PASSED, _FAILED = Span("✓ ", "success"), Span("✗ ", "error")


def of_branch(event: ev.BranchEvent) -> ChatMessage | Block | None:
    topics = (event.job,)
    match event:
        case ev.Committed():
            head = [
                Span(one_line(event.branch), "bold success"),
                Span(f"  {count(len(event.subjects), 'commit')}", "muted"),
            ]
            return ChatMessage(head, "\n".join(event.subjects), topics, style="")
        case ev.BranchChecked(failure=str(failure)):
            return ChatMessage([Span("The branch fails", "bold error")], failure, topics, style="error")
        case ev.BranchChecked() if event.passed:
            return remark(
                [_PASSED], [Span("The branch passes "), Span(one_line(listed(event.passed, 3)), "code")], topics
            )
        case ev.Pushed():
            return remark([Span("↑ ", "accent")], [Span("Pushed to "), Span(one_line(event.url), "bold")], topics)
        case ev.FixRequested():
            return remark(
                [_FAILED], [Span(f"{one_line(listed(event.checks, 5))} failed, and went back to {event.job}")], topics
            )
        case ev.BranchProgressed(passed=None):
            return aside([Span(one_line(event.text))], topics)
        case ev.BranchProgressed():
            return remark([_PASSED if event.passed else _FAILED], [Span(one_line(event.text))], topics)
    return None
