"""How a model or an engine has done in a project."""

from teams_tui.schema.base import FrozenModel


class ModelStats(FrozenModel):
    runs_on: str
    tasks: int
    """That ran to an end, rivals and items included."""
    checked: int
    """Of those, the ones with a `verify`."""
    verified_first_time: int
    races: int
    won: int
    proposed: int
    """The completed ones that changed files in a worktree, and did not lose a race."""
    applied: int
    """Of those, the ones that were applied or committed."""
    cost: float | None
    """Of all its work, as a reviewer, a member or the leader too. None if a price is not known."""
    usual_cost: float | None
    """The mean for one of `tasks`."""
    tokens: int


def as_table(found: list[ModelStats]) -> list[tuple[str, ...]]:
    """With its headings first."""

    def share(part: int, whole: int) -> str:
        return f"{part}/{whole} {part / whole:.0%}" if whole else ""

    rows = [
        (
            each.runs_on,
            str(each.tasks),
            share(each.verified_first_time, each.checked),
            share(each.won, each.races),
            share(each.applied, each.proposed),
            f"{each.tokens:,} tokens" if each.cost is None else f"${each.cost:.2f}",
            "" if each.usual_cost is None else f"${each.usual_cost:.2f}",
        )
        for each in found
    ]
    return [("MODEL", "TASKS", "FIRST TIME", "WON", "APPLIED", "COST", "A TASK"), *rows]
