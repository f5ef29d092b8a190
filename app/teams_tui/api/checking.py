"""What the user's plans and agent files come to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from teams_tui.api.location import Location
from teams_tui.config.agents.catalog import Catalog, load_catalog
from teams_tui.config.plans.json_schema import plan_schema
from teams_tui.config.plans.lookup import Plan, load_plan, named_plans, read_inputs
from teams_tui.config.trust import trust_needs
from teams_tui.schema.errors import as_bad_input
from teams_tui.schema.listing import PlanSummary
from teams_tui.schema.model_choice import ModelChoice


@dataclass(frozen=True)
class CheckedPlan:
    plan: dict[str, Any]
    """With its defaults filled in."""
    notes: list[str]


@as_bad_input()
def check(location: Location, plan: Plan, choice: ModelChoice, inputs: Mapping[str, object]) -> CheckedPlan:
    context = location.context
    resolver = context.resolver(choice.with_model(context.asked_model(choice.model)), need_models=False)
    resolved = resolver.resolve(load_plan(plan, context), read_inputs(inputs))
    needs = [f"Needs your approval: {need}" for need in trust_needs(resolved, context.project)]
    return CheckedPlan(
        _without_unused(resolved.plan.model_dump(mode="json", exclude_none=True)), [*resolved.notices, *needs]
    )


def _without_unused(plan: dict[str, Any]) -> dict[str, Any]:
    """The empty lists of the kinds that a task is not would only be noise."""
    for part in (plan, *plan.get("tasks", ())):
        for key in ("inputs", "after", "bestOf", "crossTests", "options"):
            if not part.get(key):
                part.pop(key, None)
    return plan


def schema(kind: Literal["run", "team"]) -> dict[str, Any]:
    return plan_schema(kind)


def plans(location: Location) -> list[PlanSummary]:
    return named_plans(location.context)


def agents(location: Location) -> Catalog:
    context = location.context
    return load_catalog(context.cwd, context.home, context.environ)
