"""Which events are worth calling the user away from another window for."""

from teams_tui.rules.state import LEADER, State
from teams_tui.schema.events.agent import TurnEnded, WaitBegan
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.branches import BranchProgressed
from teams_tui.schema.events.graph import RunEnded
from teams_tui.schema.events.team import MemberBlocked, RoundEnded


def alert(event: Event, state: State, *, away: bool) -> str | None:
    match event:
        case WaitBegan(on="approval"):
            return f"{state.agents[event.agent].id} needs approval"
        case WaitBegan(on="budget"):
            return event.detail
        case MemberBlocked():
            return f"{event.member} needs you"
        case RunEnded():
            return f"{event.run} {event.outcome}"
        case BranchProgressed(passed=bool()):
            return event.text
        case RoundEnded():
            return f"{event.team} has ended"
        case TurnEnded() if away and event.agent == LEADER and not state.active:
            return "the leader has answered"
    return None
