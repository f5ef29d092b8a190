"""Which events are worth calling the user back for."""

from typing import Literal, NamedTuple

from teams_tui.rules.pauses import firsts_paused
from teams_tui.rules.state import LEADER, State
from teams_tui.schema.events.agent import TurnEnded, WaitBegan
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.branches import BranchProgressed
from teams_tui.schema.events.graph import RunEnded
from teams_tui.schema.events.session import ApprovalAsked
from teams_tui.schema.events.team import MemberBlocked, RoundEnded


class Alert(NamedTuple):
    kind: Literal["approval", "question", "budget", "quota", "ended", "answered"]
    about: str
    """An agent's address, or a job's id."""
    text: str


def alert(event: Event, state: State) -> Alert | None:
    match event:
        case WaitBegan(on="approval"):
            name = state.agents[event.agent].label
            if any(asked.agent == event.agent and asked.kind == "question" for asked in state.approvals.values()):
                return Alert("question", event.agent, f"{name} asks: {event.detail}")
            return Alert("approval", event.agent, f"{name} needs approval: {event.detail}")
        case ApprovalAsked(is_decision=True) if state.approvals:
            return Alert("question", event.agent, f"{state.agents[event.agent].label} asks: {event.subject}")
        case WaitBegan(on="budget"):
            first = next((agent for agent in state.waiting.values() if agent.wait and agent.wait.on == "budget"), None)
            if first and first.address == event.agent:
                return Alert("budget", event.agent, f"Work is paused: {event.detail}")
        case WaitBegan(on="quota") if state.agents[event.agent] in firsts_paused(state):
            return Alert("quota", event.agent, f"Work is paused: {event.detail}")
        case MemberBlocked():
            member = state.agents[f"{event.team}/{event.member}"]
            return Alert("question", member.address, f"{member.label} asks: {event.reason}")
        case RunEnded():
            return Alert("ended", event.run, f"{event.run} {event.outcome}: {state.jobs[event.run].title}")
        case BranchProgressed(passed=bool()):
            return Alert("ended", event.job, event.text)
        case RoundEnded() if not state.jobs[event.team].host:
            return Alert("ended", event.team, f"{event.team} has ended: {state.jobs[event.team].title}")
        case TurnEnded() if event.agent == LEADER and (ending := state.agents[LEADER].ending):
            if ending.error and not ending.cancelled:
                return Alert("ended", LEADER, f"The leader failed: {ending.error}")
            if ending.text and not state.active:
                return Alert("answered", LEADER, f"The leader: {ending.text}")
    return None
