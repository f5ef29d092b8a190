"""The leader's state, and how events change it."""

from dataclasses import dataclass, field

from teams_tui.rules.state import LEADER, Agent, AgentProfile, State
from teams_tui.rules.tx import fold
from teams_tui.schema.events import leader as ev

MCP_ENGINE = "mcp"
"""In place of an engine: the leader is the user's own agent program, which calls in."""


@dataclass(eq=False, kw_only=True)
class Leader(Agent):
    roster: str = ""
    watched: list[str] = field(default_factory=list)
    awaits: dict[str, ev.AwaitBegan] = field(default_factory=dict)
    held: tuple[int, int] | None = None

    @property
    def is_mcp(self) -> bool:
        return self.profile.engine == MCP_ENGINE

    @property
    def wants_turn(self) -> bool:
        if self.is_mcp:
            return False
        return bool(self.notes) and not self.working and self.held != (self.turn, len(self.notes))


def leader_of(state: State) -> Leader | None:
    leader = state.agents.get(LEADER)
    return leader if isinstance(leader, Leader) else None


def _leader(state: State) -> Leader:
    leader = leader_of(state)
    assert leader
    return leader


@fold.register
def _(event: ev.LeaderAppointed, state: State) -> None:
    writes = not {"write", "edit"}.isdisjoint(event.role.tools)
    profile = AgentProfile(event.role, event.engine, event.model, state.cwd, "write" if writes else "read")
    state.agents.setdefault(LEADER, Leader(address=LEADER, id=LEADER, name=LEADER, job=None, profile=profile))
    leader = _leader(state)
    # Choosing another model for the session does not unseat a guest.
    if not leader.is_mcp:
        leader.profile, leader.roster = profile, event.roster


@fold.register
def _(event: ev.LeaderHeld, state: State) -> None:
    leader = _leader(state)
    leader.held = (leader.turn, len(leader.notes))


@fold.register
def _(event: ev.Watched, state: State) -> None:
    _leader(state).watched.append(event.job)


@fold.register
def _(event: ev.Unwatched, state: State) -> None:
    _leader(state).watched.remove(event.job)


@fold.register
def _(event: ev.AwaitBegan, state: State) -> None:
    _leader(state).awaits[event.call_id] = event


@fold.register
def _(event: ev.AwaitEnded, state: State) -> None:
    del _leader(state).awaits[event.call_id]
