"""Every team event is stored with its link in the round's hash chain."""

from hashlib import sha256

from teams_tui.rules.tx import Tx
from teams_tui.schema.events.base import Record
from teams_tui.schema.events.team import TeamEvent

from .state import NO_LINK, Team

_UNHASHED = {"link"}


def link(salt: str, previous: str, record: Record) -> str:
    seq, at, event = record
    # Leaving defaults out keeps stored chains valid when an event gains a field.
    content = event.model_dump_json(exclude=_UNHASHED, exclude_defaults=True)
    return sha256(f"{salt} {previous} {seq} {at:.3f} {type(event).__name__} {content}".encode()).hexdigest()


def record(tx: Tx, event: TeamEvent) -> None:
    """Emit `event` as the next link. A chain begins with the team, and again after each round's end."""
    state = tx.state
    team = state.groups.get(event.team)
    previous = team.round.audit_head if isinstance(team, Team) and not team.round.ended else NO_LINK
    tx.emit(event.model_copy(update={"link": link(state.salt, previous, Record(state.seq + 1, tx.now, event))}))
