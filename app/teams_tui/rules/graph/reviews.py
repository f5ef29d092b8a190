"""The loop between a task and its reviewers."""

from typing import Any

from teams_tui.rules.graph.moves import AddParts, Decide, End, Move, Return
from teams_tui.rules.graph.parts import next_name
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import State
from teams_tui.schema.limits import KIB
from teams_tui.schema.truncation import cut

Finding = dict[str, Any]
ACCEPT, AGAIN, FAIL = OPTIONS = ("Accept it as it is", "Send it back once more", "Fail it, and keep its work")
_RETURNED = """\
=== REVIEW ===
A reviewer has found the following. Mend each, or say why it is mistaken. Then finish again, with your whole result.
{findings}"""


def needs_review(task: Task) -> bool:
    """Not for the user's own edits, nor for accepted work that has only been merged and verified again."""
    *earlier, attempt = task.attempts
    is_as_accepted = earlier and earlier[-1].is_accepted and not attempt.has_assignment
    return task.plan.review is not None and attempt.mode != "by_hand" and not is_as_accepted


def findings_of(review: Task) -> list[Finding]:
    data: Any = review.data
    return list(data["findings"]) if review.outcome == "completed" else []


def blocking(review: Task) -> list[Finding]:
    return [finding for finding in findings_of(review) if finding["severity"] == "blocking"]


def in_words(findings: list[Finding]) -> str:
    def line(finding: Finding) -> str:
        place = ":".join(str(finding[key]) for key in ("path", "line") if finding.get(key))
        return f"- {finding['severity']}{place and f', {place}'}: {finding['text']}"

    return cut("\n".join(map(line, findings)), 32 * KIB)


def last_verdict(task: Task, *, before: Task) -> Task | None:
    """The newest review of this conversation's work that came to an end."""
    earlier = task.parts_that_are("review", since=task.in_conversation[0].seq)
    return next((each for each in reversed(earlier) if each.outcome == "completed" and each is not before), None)


def next_move(task: Task, state: State) -> Move:
    assert task.plan.review
    attempt = task.attempts[-1]
    if not (reviews := task.parts_that_are("review", since=attempt.seq)):
        return AddParts("review", (next_name(task, "review"),))
    review = reviews[-1]
    if review.outcome != "completed":
        return End(review.outcome or "failed", attempt.result, f"its review did not complete: {review.error}")
    findings = in_words(blocking(review))
    if not findings or task.answer == ACCEPT:
        return End("completed", attempt.result)
    note = _RETURNED.format(findings=findings)
    if task.answer == FAIL or (task.returns >= task.plan.review.rounds and not (task.answer or state.attended)):
        return End("failed", attempt.result, f"its review's rounds are spent, and these findings are open:\n{findings}")
    if task.answer or task.returns < task.plan.review.rounds:
        return Return(note if task.answer in (None, AGAIN) else f"{note}\n\nThe user adds: {task.answer}")
    return Decide(f"The review of {task.id} still has blocking findings, and its rounds are spent.", OPTIONS, findings)
