"""Checks the stored hash chains. What it reports holds no member's words."""

from collections.abc import Sequence
from dataclasses import dataclass

from teams_tui.rules.agent_kinds import job_kind
from teams_tui.rules.dispatch import begin, replay
from teams_tui.rules.team.chain import link
from teams_tui.rules.team.format_1 import linked_text
from teams_tui.rules.team.state import NO_LINK
from teams_tui.schema.events.agent import TurnEnded, TurnStarted
from teams_tui.schema.events.base import Record, Row
from teams_tui.schema.events.session import SessionOpened, Stopped
from teams_tui.schema.events.team import MemberRested, MemberWoke, RoundEnded, RoundStarted, TeamEvent


@dataclass
class Chain:
    """One round's chain, as it was found."""

    team: str
    round: int
    count: int = 0
    head: str = NO_LINK
    ended: bool = False
    problem: str | None = None
    """The first one."""
    unmatched_turns: int = 0
    """Starts and ends of members' turns that the session has and the chain lacks."""

    def note(self, problem: str) -> None:
        self.problem = self.problem or problem


def verify_audit(records: Sequence[Record], rows: Sequence[Row]) -> list[Chain]:
    """Every round of every team, oldest first. `records` are `rows` decoded, and need no history entries."""
    salt, chains = "", list[Chain]()
    latest: dict[str, Chain] = {}
    for record, row in zip(records, rows, strict=True):
        event = record.event
        if isinstance(event, SessionOpened):
            salt = event.salt
        elif isinstance(event, TurnStarted | TurnEnded):
            if chain := latest.get(event.agent.partition("/")[0]):
                chain.unmatched_turns += 1
        elif isinstance(event, TeamEvent):
            chain = latest.get(event.team)
            if chain and not chain.ended and isinstance(event, RoundStarted) and event.index > chain.round:
                chain.note("its end is missing, though a later round began")
                chain = Chain(event.team, chain.round, ended=True)
            if not chain or chain.ended:
                chain = latest[event.team] = Chain(event.team, chain.round + 1 if chain else 1)
                chains.append(chain)
            _extend(chain, salt, row, event)
    for chain in chains:
        if chain.unmatched_turns:
            chain.note("its members took turns that it does not account for")
    if not any(chain.problem for chain in chains):
        _check_unended([chain for chain in chains if not chain.ended], records)
    return chains


def _extend(chain: Chain, salt: str, row: Row, event: TeamEvent) -> None:
    chain.count += 1
    unlinked = row._replace(data=row.data.replace(f'"link":"{event.link}"', '"link":""', 1))
    # A round that began in format 1 can go on in a later one.
    if event.link != link(salt, chain.head, unlinked) and event.link != link(salt, chain.head, linked_text(unlinked)):
        chain.note(f"event {chain.count} ({row.name}) was changed or moved, or one before it is missing")
    if isinstance(event, RoundStarted) and event.index != chain.round:
        chain.note(f"round {event.index} stands in its place")
    chain.head, chain.ended = event.link, isinstance(event, RoundEnded)
    chain.unmatched_turns -= isinstance(event, MemberWoke | MemberRested)


def _check_unended(chains: list[Chain], records: Sequence[Record]) -> None:
    """A live session stores a command with all that follows from it. If more follows now, that was cut off."""
    if not chains:
        return
    state = replay(records[:-1] if isinstance(records[-1].event, Stopped) else records)
    if not state.live or state.seq == state.launch_seq:
        return
    for chain in chains:
        tx = begin(state, state.at)
        if team := state.active.get(chain.team):
            job_kind(team).advance(team, tx)
        if tx.records or not team:
            chain.note("its end is missing")
