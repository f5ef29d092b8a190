"""Whoever waits for the user, in one list."""

from typing import NamedTuple

from teams_tui.rules.graph.reviews import OPTIONS
from teams_tui.rules.pauses import firsts_paused
from teams_tui.rules.state import State
from teams_tui.rules.team.state import Team

BUDGET = "budget"
BLOCKED = "blocked"
QUOTA = "quota"
TRY_AGAIN, MOVE_ON = "Try again now", "Go on with another model or engine"


class Need(NamedTuple):
    id: int | None
    """In the approvals' queue."""
    kind: str
    """A kind of approval, BLOCKED, QUOTA or BUDGET."""
    agent: str
    subject: str
    reason: str = ""
    options: tuple[str, ...] = ()
    is_decision: bool = False

    @property
    def takes_text(self) -> bool:
        return self.kind in ("question", BLOCKED)

    @property
    def hint(self) -> str:
        if self.kind == BLOCKED:
            return "Your answer, which the whole team will read"
        if self.is_decision:
            return "An option's number, or what to tell its author" if self.options == OPTIONS else "One of the options"
        return "An option's number, or your own answer" if self.options else "Your answer"


def needs(state: State) -> list[Need]:
    if not state.live:
        return []
    found = [
        Need(id, one.kind, one.agent, one.subject, one.reason, one.options, one.is_decision)
        for id, one in state.approvals.items()
    ]
    for team in state.jobs.values():
        if isinstance(team, Team) and not team.is_halted:
            found += [Need(None, BLOCKED, one.address, one.blocked_reason or "") for one in team.blocked.values()]
    for agent in firsts_paused(state):
        assert agent.wait
        found.append(Need(None, QUOTA, agent.address, agent.wait.detail, options=(TRY_AGAIN, MOVE_ON)))
    for agent in state.waiting.values():
        if agent.wait and agent.wait.on == BUDGET:
            return [*found, Need(None, BUDGET, agent.address, agent.wait.detail, options=("Raise it, and go on",))]
    return found
