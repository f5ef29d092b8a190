"""How a plan asks for a reviewer, rivals and a judge."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, SerializerFunctionWrapHandler, WrapSerializer

from teams_tui.schema.fields import Name, OptionalText, as_keyword
from teams_tui.schema.limits import MAX_RIVALS
from teams_tui.schema.model_choice import ModelChoice

BY_USER = "user"


class HelperPlan(ModelChoice):
    agent: Name = "reviewer"


class ReviewPlan(HelperPlan):
    prompt: OptionalText = Field(default=None, description="What to look for.")
    rounds: int = Field(default=2, ge=0, le=10, description="How often blocking findings go back to the author.")


def _as_review(value: object) -> object:
    if isinstance(value, bool | str):
        if (word := str(value).lower()) not in ("true", "yes", "on", "false", "no", "off"):
            raise ValueError("must be true, or a mapping such as {prompt: …, rounds: 2}")
        return {} if word in ("true", "yes", "on") else None
    return value


def _as_rivals(value: object) -> object:
    entries = value
    if isinstance(value, int | str) and str(value) in map(str, range(2, MAX_RIVALS + 1)):
        entries = [{}] * int(value)
    if not isinstance(entries, list | tuple) or len(entries) == 1 or len(entries) > MAX_RIVALS:
        raise ValueError(f"must be a number from 2 to {MAX_RIVALS}, or a list of as many {{engine, model, effort}}")
    return entries


def _as_judge(value: object) -> object:
    if isinstance(value, str) and as_keyword(value) != BY_USER:
        raise ValueError("must be `user`, or a mapping such as {agent: …, model: …}")
    return {"agent": BY_USER} if isinstance(value, str) else value


def _written(judge: HelperPlan | None, usually: SerializerFunctionWrapHandler) -> object:
    return BY_USER if judge and judge.agent == BY_USER else usually(judge)


Review = Annotated[ReviewPlan | None, BeforeValidator(_as_review, json_schema_input_type=bool | ReviewPlan | None)]
Rivals = Annotated[tuple[ModelChoice, ...], BeforeValidator(_as_rivals, json_schema_input_type=int | list[ModelChoice])]
Judge = Annotated[
    HelperPlan | None,
    BeforeValidator(_as_judge, json_schema_input_type=Literal["user"] | HelperPlan | None),
    WrapSerializer(_written),
]
