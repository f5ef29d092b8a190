"""A session in one line, which is kept beside its events so that listing reads none of them."""

from typing import NamedTuple


class Listing(NamedTuple):
    id: str
    kind: str
    title: str
    status: str
    started: float
    tokens: int
    cost: float | None


class PlanSummary(NamedTuple):
    name: str
    scope: str
    description: str
    required: dict[str, str]
    """Its inputs that have no default, each with its description."""
    optional: dict[str, str]
    source: str
