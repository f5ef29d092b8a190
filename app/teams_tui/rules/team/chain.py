"""Every team event is stored with its link in the round's hash chain."""

from hashlib import sha256

from teams_tui.rules.tx import Tx
from teams_tui.schema.events.team import TeamEvent

from .state import NO_LINK, Team


def link(salt: str, previous: str, seq: int, at: float, unlinked: TeamEvent) -> str:
    # Leaving defaults out keeps stored chains valid when an event gains a field.
    content = unlinked.__pydantic_serializer__.to_json(unlinked, exclude_defaults=True)
    return sha256(f"{salt} {previous} {seq} {int(at * 1000)} {type(unlinked).__name__} ".encode() + content).hexdigest()


def record(tx: Tx, event: TeamEvent) -> None:
    """Emit a new event as the next link. A chain begins with the team, and again after each round's end."""
    state = tx.state
    team = state.groups.get(event.team)
    previous = team.round.audit_head if isinstance(team, Team) and not team.round.ended else NO_LINK
    # Nobody else holds the event yet, and a copy would cost as much as the hash.
    object.__setattr__(event, "link", link(state.salt, previous, state.seq + 1, tx.now, event))
    tx.emit(event)
