"""Which members wake, and when a round is over."""

from teams_tui.rules.state import State
from teams_tui.rules.team.chain import record
from teams_tui.rules.team.control import cancel_team
from teams_tui.rules.team.mail import has_unseen_drafts, is_directed
from teams_tui.rules.team.offers import offer_items
from teams_tui.rules.team.polls import chase_voters
from teams_tui.rules.team.state import Member, Team
from teams_tui.rules.tx import Tx
from teams_tui.schema.events import team as ev
from teams_tui.schema.events.agent import TurnStarted, WaitEnded
from teams_tui.schema.events.entries import Began

_FLUSHES_BETWEEN_INTERRUPTS = 2


def advance(team: Team, tx: Tx) -> None:
    round, host = team.round, team.host
    if host and host.ending and host.ending.aborted:
        cancel_team(team, tx, host.ending.error or "cancelled")
    if round.cancel_reason is None and not round.settlement:
        _play(team, tx)
    if not team.running and (round.cancel_reason is not None or round.settlement):
        _wind_up(team, tx)


def _play(team: Team, tx: Tx) -> None:
    if team.parked and tx.state.attended:
        return
    if team.sealed and not team.drafting:
        unseen = [m.id for m in team.shuffled if m.lifecycle == "active" and has_unseen_drafts(m)]
        record(tx, ev.Revealed(team=team.id, members=tuple(unseen)))
    if team.board:
        offer_items(team, tx)
    if not team.running and not team.ready:
        _flush(team, tx)
        if not team.ready:
            chase_voters(team, tx)
    while team.ready and (member := _next(team, tx.state)):
        _wake(member, tx)
    if team.running or team.urgent or (team.ready and team.has_turns):
        return
    if team.blocked and team.has_turns and tx.state.attended:
        record(tx, ev.TeamParked(team=team.id))
    else:
        settlement, reason = _settlement(team)
        record(tx, ev.RoundSettled(team=team.id, settlement=settlement, reason=reason))


def _next(team: Team, state: State) -> Member | None:
    # Whoever the user writes to answers: no queue and no turn budget stands in the way.
    if team.urgent and state.has_slot(for_user=True):
        for member in team.urgent.values():
            if not _same_source(member):
                return member
    if team.has_turns and state.has_slot():
        for member in team.ready.values():
            if not goes_after(member):
                return member
    return None


def _same_source(member: Member) -> Member | None:
    team = member.job
    if not team.sequential:
        return None
    causes = member.next_causes
    return next((peer for peer in team.running.values() if not causes.isdisjoint(peer.causes)), None)


def goes_after(member: Member) -> Member | None:
    """The peer that a ready member must let go first."""
    held = member.job.held
    return held[0] if held and member in held[1:] else _same_source(member)


def _wake(member: Member, tx: Tx) -> None:
    record(tx, ev.MemberWoke(team=member.job.id, member=member.id))
    tx.emit(TurnStarted(agent=member.address))
    if member.turn == 1:
        tx.emit(Began(agent=member.address, title=f"agent team · {member.name} ({member.id})"))


def _flush(team: Team, tx: Tx) -> None:
    first = team.round.first_number
    members = tuple(
        member.id
        for member in team.shuffled
        if member.lifecycle == "active"
        and member.flushes < _FLUSHES_BETWEEN_INTERRUPTS
        # The last round's chatter waits for a wake that happens anyway.
        and any(envelope.number >= first or is_directed(envelope, member) for envelope in member.mailbox.values())
    )
    if members:
        record(tx, ev.Flushed(team=team.id, members=members))


def _settlement(team: Team) -> tuple[ev.Settlement, ev.SettlementReason]:
    standings = {member.lifecycle for member in team.shuffled}
    if standings == {"finished"}:
        return "completed", "all-members-finished"
    if team.ready:
        return "exhausted", "max-turns-reached"
    if "active" in standings:
        return "quiescent", "no-runnable-members"
    return "quiescent", "blocked-members-remain" if "blocked" in standings else "errored-members-remain"


def _wind_up(team: Team, tx: Tx) -> None:
    round, reporter = team.round, team.reporter
    if reporter and round.cancel_reason is None and round.report is None and round.report_error is None:
        if reporter.lifecycle != "errored":
            if tx.state.has_slot():
                _wake(reporter, tx)
            return
        error = f"the reporter, {reporter.id}, errored: {reporter.error}"
        record(tx, ev.ReportEnded(team=team.id, member=reporter.id, error=error))
    record(tx, ev.RoundEnded(team=team.id))
    if team.host and team.host.wait:
        tx.emit(WaitEnded(agent=team.host.address))
