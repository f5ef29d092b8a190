"""Which rule takes each of a team's events and each of a member's tools."""

from collections.abc import Callable
from typing import Any

from teams_tui.rules.state import State
from teams_tui.rules.team import board, claims, folds, lifecycle, mail, offers, polls, shared_notes, talk
from teams_tui.rules.team.state import Member, Team
from teams_tui.rules.tx import Tx
from teams_tui.schema.events import team as ev
from teams_tui.schema.tools import team as tools
from teams_tui.schema.tools.base import ToolSchema

# Each commits a command and says what it did. A UserError rejects it, and must come before any event.
TOOL_HANDLERS: dict[type[ToolSchema], Callable[[Any, Member, Tx], str]] = {
    tools.TeamClaim: claims.claim,
    tools.TeamRelease: claims.release,
    tools.TeamWait: lifecycle.wait,
    tools.TeamBlock: lifecycle.block,
    tools.TeamFinish: lifecycle.finish,
    tools.TeamVoteOpen: polls.vote_open,
    tools.TeamVoteCast: polls.vote_cast,
    tools.TeamVoteAbstain: polls.vote_abstain,
    tools.TeamVoteClose: polls.vote_close,
    tools.TeamSay: talk.say,
    tools.TeamBroadcast: talk.broadcast,
    tools.TeamDm: talk.dm,
    tools.TeamHandoff: talk.dm,
    tools.TeamGroupCreate: talk.group_create,
    tools.TeamGroupSend: talk.group_send,
    tools.TeamBoard: board.use_board,
    tools.TeamNotes: shared_notes.use_notes,
}

TEAM_FOLDS: dict[type[ev.TeamEvent], Callable[[Any, Team, State], None]] = {
    ev.Claimed: claims.on_claimed,
    ev.ClaimReleased: claims.on_claim_released,
    ev.RoundStarted: folds.on_round_started,
    ev.MemberWoke: folds.on_member_woke,
    ev.MemberRested: folds.on_member_rested,
    ev.BatchOffered: folds.on_batch_offered,
    ev.MemberHeld: folds.on_member_held,
    ev.HoldLifted: folds.on_hold_lifted,
    ev.MemberBlocked: folds.on_member_blocked,
    ev.MemberFinished: folds.on_member_finished,
    ev.MemberErrored: folds.on_member_errored,
    ev.MemberRevived: folds.on_member_revived,
    ev.TeamParked: folds.on_team_parked,
    ev.RoundSettled: folds.on_round_settled,
    ev.ReportEnded: folds.on_report_ended,
    ev.RoundCancelled: folds.on_round_cancelled,
    ev.RoundEnded: folds.on_round_ended,
    ev.Posted: mail.on_posted,
    ev.Observed: mail.on_observed,
    ev.Bounced: mail.on_bounced,
    ev.Revealed: mail.on_revealed,
    ev.Flushed: mail.on_flushed,
    ev.PollOpened: polls.on_poll_opened,
    ev.Voted: polls.on_voted,
    ev.VoterReminded: polls.on_voter_reminded,
    ev.PollFilled: polls.on_poll_filled,
    ev.PollClosed: polls.on_poll_closed,
    ev.ItemsOffered: offers.on_items_offered,
    ev.GroupCreated: talk.on_group_created,
}


def on_team_started(event: ev.TeamStarted, state: State) -> None:
    _extend_chain(event, folds.found_team(event, state))


def on_team_event(event: ev.TeamEvent, state: State) -> None:
    team = state.jobs[event.team]
    assert isinstance(team, Team)
    team.parked = False
    TEAM_FOLDS[type(event)](event, team, state)
    _extend_chain(event, team)


def _extend_chain(event: ev.TeamEvent, team: Team) -> None:
    team.round.audit_head = event.link
    team.round.audit_count += 1
