"""How events change the leader's state."""

from teams_tui.rules.leader.news import forget_news_of
from teams_tui.rules.leader.state import Leader, leader_of
from teams_tui.rules.state import LEADER, AgentProfile, State
from teams_tui.schema.events import leader as ev


def _leader(state: State) -> Leader:
    leader = leader_of(state)
    assert leader
    return leader


def on_leader_appointed(event: ev.LeaderAppointed, state: State) -> None:
    profile = AgentProfile(event.role, event.choice, state.cwd, event.access)
    state.agents.setdefault(LEADER, Leader(address=LEADER, id=LEADER, name=LEADER, job=None, profile=profile))
    leader = _leader(state)
    # Choosing another model for the session does not replace a leader that calls over MCP.
    if not leader.is_mcp:
        leader.profile, leader.roster = profile, event.roster


def on_leader_held(event: ev.LeaderHeld, state: State) -> None:
    leader = _leader(state)
    leader.held = (leader.turn, len(leader.notes))


def on_watched(event: ev.Watched, state: State) -> None:
    _leader(state).watched.append(event.job)
    forget_news_of(event.job, state)


def on_unwatched(event: ev.Unwatched, state: State) -> None:
    _leader(state).watched.remove(event.job)
    forget_news_of(event.job, state)


def on_await_began(event: ev.AwaitBegan, state: State) -> None:
    _leader(state).awaits[event.call_id] = event


def on_await_ended(event: ev.AwaitEnded, state: State) -> None:
    del _leader(state).awaits[event.call_id]


def on_compaction_asked(event: ev.CompactionAsked, state: State) -> None:
    _leader(state).compaction = event


def on_compaction_failed(event: ev.CompactionFailed, state: State) -> None:
    _leader(state).compaction = None


def on_conversation_ended(event: ev.ConversationEnded, state: State) -> None:
    leader = _leader(state)
    leader.compaction = leader.context = None
    leader.conversation += 1
    if event.is_cleared:
        leader.told, leader.attached_images = [], []
