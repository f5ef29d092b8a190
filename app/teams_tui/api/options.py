"""The options of a launch."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self, TypedDict

from pydantic import BeforeValidator, Field

from teams_tui.config.parsing.findings import read_fields
from teams_tui.schema.fields import AnyText, Positive, as_list
from teams_tui.schema.limits import MAX_AGENTS
from teams_tui.schema.model_choice import ModelChoice


class SessionOptions(ModelChoice):
    """What is None comes from the session that is resumed, or else from the settings."""

    max_agents: int | None = Field(default=None, ge=1, le=MAX_AGENTS)
    max_cost: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    max_tokens: Positive | None = None
    allow: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    """Commands that start with one of these may run outside the sandbox."""
    trust: bool = False
    """Approves whatever plans and the project ask for."""
    answers: dict[str, AnyText] = Field(default_factory=dict)
    """To gates and races, by their tasks' ids."""

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """Raises PlanError."""
        return read_fields(cls, given)


class LocationOptions(TypedDict, total=False):
    """By default this process's own."""

    cwd: str | os.PathLike[str] | None
    env: Mapping[str, str] | None


class Options(LocationOptions, total=False):
    """`SessionOptions`, as keyword arguments of the Python API."""

    model: str | None
    engine: str | None
    effort: str | None
    max_agents: int | None
    max_cost: float | None
    max_tokens: int | None
    allow: Sequence[str]
    trust: bool
    answers: Mapping[str, str]
