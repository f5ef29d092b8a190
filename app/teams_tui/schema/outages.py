"""Failures that are no fault of an agent's work, so that the work can go on later or on another model."""

import re

from teams_tui.schema.errors import UserError

_SPENT = re.compile(
    r"insufficient.(quota|balance|credit|funds)|exceeded your (current )?quota|quota.{0,12}(exceeded|exhausted)"
    r"|exhausted your|usage limit|spend(ing)? limit|hit your.{0,20} limit|credit balance|(out of|no|more) credit",
    re.IGNORECASE,
)
_DOWN = re.compile(
    r"\b(429|50[0234]|529)\b|overloaded|unavailable|rate.limit|connection (error|refused)", re.IGNORECASE
)


class Outage(UserError):
    """A provider that has stayed down through all retries."""


class QuotaSpent(Outage):
    def __init__(self, message: str, *, until: float | None = None) -> None:
        super().__init__(message)
        self.until = until
        """When it is reset, if that is known."""


def tells_of_spent_quota(words: str) -> bool:
    return bool(_SPENT.search(words))


def outage_in(words: str) -> Outage | None:
    """For a program that gives nothing but its provider's words."""
    if tells_of_spent_quota(words):
        return QuotaSpent(words)
    return Outage(words) if _DOWN.search(words) else None
