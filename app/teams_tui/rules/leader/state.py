"""The leader's state."""

from dataclasses import dataclass, field

from teams_tui.rules.state import LEADER, Agent, State
from teams_tui.schema.events import leader as ev

MCP_ENGINE = "mcp"
"""In place of an engine: the leader is the user's own agent program, which calls in."""


@dataclass(eq=False, kw_only=True)
class Leader(Agent):
    roster: str = ""
    watched: list[str] = field(default_factory=list)
    awaits: dict[str, ev.AwaitBegan] = field(default_factory=dict)
    held: tuple[int, int] | None = None
    compaction: ev.CompactionAsked | None = None
    """While it is to write its notes. Mail waits until then."""

    @property
    def has_unread(self) -> bool:
        return bool(self.notes) and not self.compaction

    @property
    def is_mcp(self) -> bool:
        return self.profile.choice.engine_name == MCP_ENGINE

    @property
    def wants_turn(self) -> bool:
        if self.is_mcp or self.working:
            return False
        return bool(self.compaction or (self.notes and self.held != (self.turn, len(self.notes))))


def leader_of(state: State) -> Leader | None:
    leader = state.agents.get(LEADER)
    return leader if isinstance(leader, Leader) else None
