"""Where a plan can hold expressions, and what they can name. `check` needs no more of the rules than this."""

from collections.abc import Iterator

from teams_tui.rules.graph.cel import OPENING
from teams_tui.schema.plan import TaskPlan

TASK_FIELDS = {"status": "outcome", "result": "result", "data": "data"}
"""Of an ancestor, each with the attribute that holds it."""
Place = tuple[str | int, ...]


def texts_of(plan: TaskPlan) -> Iterator[tuple[Place, str]]:
    """Those in which expressions are filled in, each with its place among the plan's fields."""
    texts: dict[Place, str | None] = {("prompt",): plan.prompt, ("gate",): plan.gate}
    texts |= {("paths", number): path for number, path in enumerate(plan.paths)}
    if plan.review:
        texts["review", "prompt"] = plan.review.prompt
    if team := plan.team:
        texts |= {("team", name): getattr(team, name) for name in ("objective", "initial_message", "report_prompt")}
        texts |= {("team", "members", number, "prompt"): member.prompt for number, member in enumerate(team.members)}
    return ((place, text) for place, text in texts.items() if text and OPENING in text)
