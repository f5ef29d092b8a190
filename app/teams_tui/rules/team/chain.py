"""Every team event is stored with its link in the round's hash chain. A link covers the text that was stored."""

from hashlib import sha256

from teams_tui.rules.team.state import NO_LINK, Team
from teams_tui.rules.tx import Tx
from teams_tui.schema.events.base import Record, Row
from teams_tui.schema.events.stored import encode
from teams_tui.schema.events.team import TeamEvent


def link(salt: str, previous: str, unlinked: Row) -> str:
    seq, at, name, data = unlinked
    return sha256(f"{salt} {previous} {seq} {int(at * 1000)} {name} {data}".encode()).hexdigest()


def record(tx: Tx, event: TeamEvent) -> None:
    """Emit a new event as the next link. A chain begins with the team, and again after each round's end."""
    state = tx.state
    team = state.jobs.get(event.team)
    previous = team.round.audit_head if isinstance(team, Team) and not team.round.ended else NO_LINK
    # Nobody else holds the event yet, and a copy would cost as much as the hash.
    object.__setattr__(event, "link", link(state.salt, previous, encode(Record(state.seq + 1, tx.now, event))))
    tx.emit(event)
