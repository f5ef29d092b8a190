"""What tasks left, as a bounded text for a model."""

import json

from teams_tui.rules.graph.state import Task
from teams_tui.schema.truncation import cut_all, size

_CUT = "\n[cut: teammate_result reads the rest]"
_SMALLEST_SHARE = 200


def outcome_text(task: Task) -> str:
    """All that a task left: its error, its result and its data."""
    parts = [task.error, task.result, task.data is not None and f"data: {json.dumps(task.data, ensure_ascii=False)}"]
    return "\n".join(part for part in parts if part)


def excerpts(tasks: list[Task], limit: int) -> str:
    """Each task's labelled result within `limit` bytes in all. What short ones leave goes to the long ones."""
    shown = tasks[: limit // _SMALLEST_SHARE]
    rest = f"\n\n[{len(tasks) - len(shown)} more tasks: teammate_result reads them]" if shown != tasks else ""
    texts = [f"--- {_label(task)} ---\n{outcome_text(task)[:limit]}" for task in shown]
    return "\n\n".join(cut_all(texts, limit - size(rest) - 2 * len(texts), _CUT)) + rest


def _label(task: Task) -> str:
    status = "completed and verified" if task.verified else task.outcome
    return f"{task.id} ({task.plan.agent if task.has_agent else task.kind}, {status})"
