"""What tasks left, as a bounded text for a model."""

import json

from teams_tui.rules.graph.cel import in_words
from teams_tui.rules.graph.state import Task
from teams_tui.schema.truncation import cut_all, size

_CUT = "\n[cut: teammate_result reads the rest]"
_SMALLEST_SHARE = 200


def outcome_text(task: Task) -> str:
    """All that a task left: its error, its result and its data."""
    if task.kind == "each" and task.error:
        return task.error
    if task.kind == "gate":
        return f"Asked: {task.plan.gate}\n{task.error or f'The user answered: {task.result}'}"
    answered = (attempt for attempt in task.in_conversation[:-1] if attempt.is_accepted)
    results = dict.fromkeys(filter(None, [*(attempt.result for attempt in answered if task.has_agent), task.result]))
    result = "\n\nAfter a follow-up: ".join(results)
    error = task.error or ""
    # A failed command's error ends with the end of its output, which is its result.
    verdict, _, output = error.partition("\n")
    if not task.has_agent and output[-100:] in result:
        error = verdict
    is_said = task.data is None or task.kind in ("each", "command")
    data = "" if is_said else f"data: {json.dumps(task.data, ensure_ascii=False)}"
    return "\n".join(filter(None, [error, result, data]))


def excerpts(tasks: list[Task], limit: int, *, mark: str = _CUT) -> str:
    """Each task's labelled result within `limit` bytes in all. What short ones leave goes to the long ones."""
    tasks = [each for task in tasks for each in _with_its_items(task)]
    shown = tasks[: limit // _SMALLEST_SHARE]
    rest = f"\n\n[{len(tasks) - len(shown)} more tasks: teammate_result reads them]" if shown != tasks else ""
    texts = [f"--- {_label(task)} ---\n{outcome_text(task)[:limit]}" for task in shown]
    return "\n\n".join(cut_all(texts, limit - size(rest) - 2 * len(texts), mark)) + rest


def _with_its_items(task: Task) -> list[Task]:
    """Each gets a share of its own, after the word of any that have failed."""
    items = task.parts_that_are("item")
    return [task, *items] if task.error or not items else items


def _label(task: Task) -> str:
    status = "completed and verified" if task.verified else task.outcome
    name = f"{task.label}, for {in_words(task.item)[:200]}" if task.part == "item" else task.label
    return f"{name} ({task.plan.agent if task.has_agent else task.kind}, {status})"
