"""What tasks left, as a bounded text for a model."""

import json

from teams_tui.rules.graph.state import Task
from teams_tui.schema.truncation import cut_all, size

_CUT = "\n[cut: teammate_result reads the rest]"
_SMALLEST_SHARE = 200


def outcome_text(task: Task) -> str:
    """All that a task left: its error, its result and its data."""
    answered = (attempt for attempt in task.in_conversation[:-1] if attempt.outcome == "completed")
    results = dict.fromkeys(filter(None, [*(attempt.result for attempt in answered if task.has_agent), task.result]))
    result = "\n\nAfter a follow-up: ".join(results)
    error = task.error or ""
    # A failed command's error ends with the end of its output, which is its result.
    verdict, _, output = error.partition("\n")
    if not task.has_agent and output[-100:] in result:
        error = verdict
    data = "" if task.data is None else f"data: {json.dumps(task.data, ensure_ascii=False)}"
    return "\n".join(filter(None, [error, result, data]))


def excerpts(tasks: list[Task], limit: int) -> str:
    """Each task's labelled result within `limit` bytes in all. What short ones leave goes to the long ones."""
    shown = tasks[: limit // _SMALLEST_SHARE]
    rest = f"\n\n[{len(tasks) - len(shown)} more tasks: teammate_result reads them]" if shown != tasks else ""
    texts = [f"--- {_label(task)} ---\n{outcome_text(task)[:limit]}" for task in shown]
    return "\n\n".join(cut_all(texts, limit - size(rest) - 2 * len(texts), _CUT)) + rest


def _label(task: Task) -> str:
    status = "completed and verified" if task.verified else task.outcome
    return f"{task.label} ({task.plan.agent if task.has_agent else task.kind}, {status})"
