"""How events change a team's rounds and members."""

from collections import Counter
from hashlib import sha256

from teams_tui.rules.graph.state import task_in
from teams_tui.rules.state import AgentProfile, State
from teams_tui.rules.team.state import Lifecycle, Member, Milestone, MilestoneKind, Round, Team
from teams_tui.schema.events import team as ev

_SETBACKS = ("COMMAND_FAILED", "COMMAND_HELD", "COMMAND_BUDGET_EXCEEDED")


def found_team(event: ev.TeamStarted, state: State) -> Team:
    resolved, plan = event.resolved, event.resolved.plan
    assert plan.max_turns
    team = state.jobs[event.team] = Team(
        id=event.team,
        title=plan.objective,
        cwd=resolved.cwd,
        copy_ignored=resolved.copy_ignored,
        worktree=plan.worktree,
        setup=plan.setup,
        resolved=resolved,
        max_turns=plan.max_turns,
    )
    host = task_in(state, event.host) if event.host else None
    if host:
        team.host, host.team = host, team
    for one in plan.members:
        role = resolved.roles[one.agent] if one.agent else None
        profile = AgentProfile(role, one.choice, team.cwd, one.access, host.plan.paths if host else (".",), one.network)
        address = f"{team.id}/{one.id}"
        member = Member(address=address, id=one.id, name=one.name or one.id, job=team, profile=profile, plan=one)
        team.members[one.id] = state.agents[address] = member
    names = Counter(member.name for member in team.members.values())
    team.shared_names = frozenset(name for name, holders in names.items() if holders > 1)
    return team


def shuffle(members: list[Member], seed: str) -> list[Member]:
    return sorted(members, key=lambda member: sha256(f"{seed} {member.address}".encode()).digest())


def requeue(member: Member) -> None:
    """Make the team's queues agree with the member."""
    team, id = member.job, member.id
    if member.lifecycle == "active" and id not in team.running and (member.waking_mail or member.roused is not None):
        team.ready[id] = member
    else:
        team.ready.pop(id, None)
        team.urgent.pop(id, None)


def _requeue_by_urgency(member: Member) -> None:
    requeue(member)
    if member.id in member.job.ready and member.user_waits:
        member.job.urgent[member.id] = member


def mark(team: Team, kind: MilestoneKind, subject: str | None = None) -> None:
    team.change_seq += 1
    team.milestones.append(Milestone(team.change_seq, kind, subject))


def on_round_started(event: ev.RoundStarted, team: Team, state: State) -> None:
    last = team.round
    team.round = Round(event.index, event.objective, event.reporter, first_number=team.posted + 1)
    if last.ended:
        team.past.append(last)
        team.round.report_prompt = last.report_prompt if event.continues else None
        mark(team, "round-started")
    else:
        team.round.audit_count, team.round.report_prompt = last.audit_count, team.resolved.plan.report_prompt
    team.title, team.sealed, team.addressed = event.objective, event.sealed, ()
    team.drafting = set(team.members) if event.sealed else set()
    team.shuffled = shuffle(list(team.members.values()), f"{state.salt} {event.index}")
    team.held.clear()
    if not event.continues:
        team.claims, team.channels, team.polls, team.closed_polls, team.volunteer = {}, {}, {}, {}, None
        team.wins = {}
    for member in team.shuffled:
        member.turns = member.flushes = member.digest_seq = 0
        # What is left on the board wakes nobody for a new objective.
        member.passed, member.left = set() if event.continues else set(team.board), set()
        if not event.continues:
            member.waking_mail, member.awaits, member.roused, member.spoke_to = set(), {}, None, ()
            _set_lifecycle(member, "active", state)
        _requeue_by_urgency(member)
    state.activate(team)


def on_member_woke(event: ev.MemberWoke, team: Team, state: State) -> None:
    member = team.running[event.member] = team.members[event.member]
    member.causes = member.next_causes
    member.has_assignment, member.read_user, member.batch = False, False, ()
    member.second_try = member in team.held
    member.interrupted_by = {}
    # A wake to hear that a command has failed goes on with the turn that gave it.
    if not any(member.mailbox[number].code in _SETBACKS for number in member.waking_mail):
        roused = [] if member.roused is None else [member.roused_at]
        member.as_of = min([*member.waking_mail, *roused], default=team.posted)
    if not member.turns:
        member.first_woke = team.posted
    if not team.round.settlement:
        member.turns += 1
        team.round.turns += 1
    requeue(member)


def on_member_rested(event: ev.MemberRested, team: Team, state: State) -> None:
    member = team.running.pop(event.member)
    team.drafting.discard(member.id)
    _requeue_by_urgency(member)


def on_batch_offered(event: ev.BatchOffered, team: Team, state: State) -> None:
    team.members[event.member].batch = event.calls


def on_member_held(event: ev.MemberHeld, team: Team, state: State) -> None:
    team.held.append(team.members[event.member])


def on_hold_lifted(event: ev.HoldLifted, team: Team, state: State) -> None:
    team.held.remove(team.members[event.member])


def _set_lifecycle(member: Member, lifecycle: Lifecycle, state: State) -> None:
    team = member.job
    member.lifecycle, member.cancelled = lifecycle, False
    member.blocked_reason = member.summary = member.error = None
    team.lifecycle_changed.pop(member.id, None)
    team.lifecycle_changed[member.id] = state.seq
    team.blocked.pop(member.id, None)
    if lifecycle != "active":
        mark(team, lifecycle, member.id)
        if member in team.held:
            team.held.remove(member)
    if member.terminal:
        if member.id not in team.running:
            team.drafting.discard(member.id)
        for peer in team.shuffled:
            peer.awaits.pop(member.id, None)
    _requeue_by_urgency(member)


def on_member_blocked(event: ev.MemberBlocked, team: Team, state: State) -> None:
    member = team.members[event.member]
    _set_lifecycle(member, "blocked", state)
    member.blocked_reason, team.blocked[member.id] = event.reason, member


def on_member_finished(event: ev.MemberFinished, team: Team, state: State) -> None:
    member = team.members[event.member]
    _set_lifecycle(member, "finished", state)
    member.summary = event.summary


def on_member_errored(event: ev.MemberErrored, team: Team, state: State) -> None:
    member = team.members[event.member]
    _set_lifecycle(member, "errored", state)
    member.error, member.cancelled = event.error, event.cancelled
    if team.volunteer == member.id:
        team.volunteer = None


def on_member_revived(event: ev.MemberRevived, team: Team, state: State) -> None:
    _set_lifecycle(team.members[event.member], "active", state)
    mark(team, "revived", event.member)


def on_team_parked(event: ev.TeamParked, team: Team, state: State) -> None:
    team.parked = True
    mark(team, "parked")


def on_round_settled(event: ev.RoundSettled, team: Team, state: State) -> None:
    team.round.settlement, team.round.reason, team.sealed = event.settlement, event.reason, False


def on_report_ended(event: ev.ReportEnded, team: Team, state: State) -> None:
    team.round.report, team.round.report_error = event.report, event.error


def on_round_cancelled(event: ev.RoundCancelled, team: Team, state: State) -> None:
    team.round.cancel_reason, team.round.cancelled_at = event.reason, state.at
    mark(team, "cancelling")


def on_round_ended(event: ev.RoundEnded, team: Team, state: State) -> None:
    team.round.ended = True
    mark(team, "round-ended")
    state.deactivate(team)
