"""The plans of the tasks that work for another: its items, rivals, reviewers and judge."""

from __future__ import annotations

from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

from teams_tui.rules.graph.state import Task
from teams_tui.schema.plan import TaskPlan

if TYPE_CHECKING:
    from teams_tui.schema.events.graph import Part

RIVAL_NAMES = ascii_lowercase
_FINDING = {
    "type": "object",
    "properties": {
        "severity": {"enum": ["blocking", "minor"]},
        "path": {"type": ["string", "null"]},
        "line": {"type": ["integer", "null"]},
        "text": {"type": "string"},
    },
    "required": ["severity", "text"],
}
_FINDINGS = {
    "type": "object",
    "properties": {"findings": {"type": "array", "items": _FINDING}},
    "required": ["findings"],
}


def plan_of_part(parent: Task, part: Part, name: str) -> TaskPlan:
    plan = parent.plan
    fields: dict[str, Any] = {"id": f"{parent.id}.{name}"}
    if part == "item":
        return parent.written.model_copy(update=fields | {"for_each": None})
    if part == "rival":
        fields |= dict(plan.best_of[RIVAL_NAMES.index(name)])
        return plan.model_copy(update=fields | {"best_of": (), "cross_tests": (), "judge": None, "when": None})
    if part == "tests":
        fields |= {"paths": plan.paths, "network": plan.network, "timeout_ms": plan.timeout_ms * len(plan.best_of)}
    elif part == "review":
        assert plan.review
        fields |= {"agent": plan.review.agent, "output": _FINDINGS, **dict(plan.review.choice)}
    else:
        assert plan.judge
        winner = {"enum": [rival.short_name for rival in finalists(parent)]}
        output = {"type": "object", "properties": {"winner": winner}, "required": ["winner"]}
        fields |= {"agent": plan.judge.agent, "output": output, **dict(plan.judge.choice)}
    return TaskPlan.model_construct(**fields)


def subjects_of_part(parent: Task, part: Part) -> tuple[Task, ...]:
    return (parent,) if part == "review" else tuple(finalists(parent)) if part in ("tests", "judge") else ()


def next_name(parent: Task, stem: str) -> str:
    return f"{stem}{1 + sum(part.short_name.startswith(stem) for part in parent.parts)}"


def finalists(race: Task) -> list[Task]:
    return [rival for rival in race.parts_that_are("rival") if rival.outcome == "completed"]
