"""A team's outcome: whole for the user, and bounded for the leader."""

from collections import Counter
from typing import Any

from teams_tui.rules.state import State
from teams_tui.rules.team import board
from teams_tui.rules.team.presence import stall
from teams_tui.rules.team.state import Member, Round, Team
from teams_tui.schema.limits import KIB
from teams_tui.schema.truncation import cut

_MARK = "…[cut]"
_ALL_MEMBERS_TEXT_BYTES = 8 * KIB


def result(team: Team, state: State) -> dict[str, Any]:
    round, reporter = team.round, team.reporter
    return {
        "id": team.id,
        "kind": "team",
        "status": team.status(state.live),
        "settlement": round.settlement,
        "reason": round.cancel_reason or round.reason,
        "roundId": team.round_id,
        "roundIndex": round.index,
        "objective": round.objective,
        "objectiveStatus": "unverified",
        "reporterId": reporter.id if reporter else None,
        "report": round.report,
        "reportError": round.report_error,
        "userInterventions": round.interventions,
        "auditHead": round.audit_head,
        "counts": {"messages": round.messages, "events": round.audit_count},
        "waitsFor": stall(team),
        "board": items(team),
        "notes": team.notes,
        "members": {
            member.id: {
                "state": member.state,
                "turns": member.turns,
                "sessionRef": member.address,
                "summary": member.summary,
                "error": member.error,
                "blockedReason": member.blocked_reason,
            }
            for member in team.members.values()
        },
    }


def items(team: Team) -> list[dict[str, Any]]:
    found = board.items_of(team)
    return [
        {
            "id": item.id,
            "title": item.title,
            "status": board.stage(item, found, team),
            "owner": board.owner_of(item, team),
            "dependsOn": list(item.depends_on),
            "result": item.result or None,
        }
        for item in found.values()
    ]


def snapshot(team: Team, state: State) -> dict[str, Any]:
    """The result and the progress, with no message's body, every text cut, and empty fields left out."""
    round = team.round
    share = min(256, _ALL_MEMBERS_TEXT_BYTES // len(team.members))
    under_way = "running" if round.cancel_reason is None else "closing"
    no_reporter = round.ended and round.settlement and not team.reporter
    return _filled(
        {
            **result(team, state),
            "runId": team.id,
            "stateChangeSeq": team.change_seq,
            "lifecycle": "available" if round.ended else under_way,
            "parked": team.parked,
            "reason": _cut(round.cancel_reason or round.reason, 1000),
            "cancelledAt": round.cancelled_at,
            "objective": _cut(round.objective, 8000),
            "report": _cut(round.report, 16 * KIB),
            "reportError": _cut(round.report_error, 1000),
            "note": "The team had no reporter, so there is no report." if no_reporter else None,
            "turns": {"used": round.turns, "max": team.max_turns},
            "waitsFor": {id: others[:3] for id, others in stall(team).items()},
            "board": dict(Counter(item["status"] for item in items(team))),
            "notes": None,
            "members": {member.id: _member(member, share) for member in team.members.values()},
            "events": [
                _filled({"seq": seq, "kind": kind, "subject": _cut(subject, 128)})
                for seq, kind, subject in team.milestones
            ],
            "pastRounds": [_past(earlier) for earlier in team.past],
        }
    )


def _member(member: Member, share: int) -> dict[str, Any]:
    return _filled(
        {
            "state": member.state,
            "turns": member.turns,
            "sessionRef": member.address,
            "summary": _cut(member.summary, share),
            "error": _cut(member.error, share),
            "blockedReason": _cut(member.blocked_reason, 256),
        }
    )


def _past(round: Round) -> dict[str, Any]:
    outcome = round.settlement if round.cancel_reason is None else "cancelled"
    return {"roundIndex": round.index, "objective": _cut(round.objective, 128), "outcome": outcome}


def _cut(text: str | None, limit: int) -> str | None:
    return text and cut(text, limit, _MARK)


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value not in (None, [], {})}
