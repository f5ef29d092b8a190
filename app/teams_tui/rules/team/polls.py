"""Polls, which the runtime counts so that no member has to."""

from typing import Literal

from teams_tui.rules.state import State
from teams_tui.rules.team.chain import record
from teams_tui.rules.team.folds import mark
from teams_tui.rules.team.mail import announce, notify, quoted
from teams_tui.rules.team.state import Member, Poll, Team
from teams_tui.rules.team.tool_helpers import hold_if_peer_acted, origin, require
from teams_tui.rules.tx import Tx
from teams_tui.schema.errors import UserError
from teams_tui.schema.events import team as ev
from teams_tui.schema.limits import MAX_MEMBERS
from teams_tui.schema.tools import team as tools
from teams_tui.schema.truncation import listed


def standings(poll: Poll) -> str:
    return "; ".join(
        [
            *([_options(poll)] if poll.opened.options else []),
            f"tally: {', '.join(f'{quoted(choice)} {votes}' for choice, votes in poll.tally.items()) or 'no votes'}",
            *_named(abstained=poll.abstained, auto_abstained=sorted(poll.automatic), missing=poll.missing),
        ]
    )


def _options(poll: Poll) -> str:
    return f"options: {', '.join(map(quoted, poll.opened.options))}"


def _plain(choice: str) -> str:
    """What is left when case, spacing, quotes and a full stop are set aside."""
    return " ".join(choice.casefold().split()).strip("'\"`“”‘’.")


def _named(**lists: list[str]) -> list[str]:
    return [f"{label.replace('_', '-')}: {listed(ids, MAX_MEMBERS)}" for label, ids in lists.items() if ids]


def _outcome(closed: ev.PollClosed) -> str:
    return f"{closed.outcome} {', '.join(map(quoted, closed.leaders))}".strip()


def _refuse_closed(team: Team, id: str) -> None:
    if closed := team.closed_polls.get(id):
        raise UserError(f"The poll {quoted(id)} is closed. Outcome: {_outcome(closed)}.")


def _holder(team: Team, id: str) -> str | None:
    claim = team.claims.get(id)
    return claim.owner if claim and claim.audience is None else None


def vote_open(tool: tools.TeamVoteOpen, member: Member, tx: Tx) -> str:
    team, id = member.job, tool.poll_id
    require(id, "pollId")
    _refuse_closed(team, id)
    if poll := team.polls.get(id):
        # Peers of one wake may all open it at once, and each can still vote in that response.
        if tool.options and poll.opened.options and poll.initiator != member.id:
            return f"{poll.initiator} has opened it already; {_options(poll)}."
        raise UserError(f"The poll {quoted(id)} is open already.")
    if (holder := _holder(team, id)) not in (None, member.id):
        raise UserError(f"{quoted(id)} is claimed by {holder}. Vote in it, or choose another id.")
    options = {_plain(option): option for option in tool.options}
    if len(options) == 1:
        raise UserError("Give at least two different options.")
    hold_if_peer_acted(member, tx, id)
    opened = ev.PollOpened(
        team=team.id,
        member=member.id,
        poll=id,
        initiator_votes=tool.initiator_votes,
        max_reminders=tool.max_reminders,
        auto_abstain=tool.on_reminder_exhausted == "abstain",
        options=tuple(options.values()),
    )
    record(tx, opened)
    voters = "everyone" if tool.initiator_votes else f"everyone but {member.id}"
    policy = f"reminders: {tool.max_reminders}, then {tool.on_reminder_exhausted}"
    offered = f"; {_options(team.polls[id])}" if options else ""
    text = f"{member.id} opened {quoted(id)}{offered}; voters: {voters}; {policy}."
    announce(
        team, tx, "POLL_OPENED", text, passive=True, about=member.id, subject=id, spares=None if holder else member.id
    )
    return "Opened. Nobody was woken."


def vote_cast(tool: tools.TeamVoteCast, member: Member, tx: Tx) -> str:
    require(tool.choice, "choice")
    return _respond(member, tx, tool.poll_id, tool.choice)


def vote_abstain(tool: tools.TeamVoteAbstain, member: Member, tx: Tx) -> str:
    return _respond(member, tx, tool.poll_id, None)


def _respond(member: Member, tx: Tx, id: str, choice: str | None) -> str:
    team = member.job
    _refuse_closed(team, id)
    if id not in team.polls:
        if not (holder := _holder(team, id)):
            raise UserError(f"There is no poll {quoted(id)}. {_open_ones(team)}")
        record(tx, ev.PollOpened(team=team.id, member=holder, poll=id, implicit=True))
    elif member not in team.polls[id].electorate:
        raise UserError(f"You opened {quoted(id)} without a vote of your own.")
    elif choice is not None and (options := team.polls[id].opened.options):
        choice = next((option for option in options if _plain(option) == _plain(choice or "")), None)
        if choice is None:
            raise UserError(f"That is no choice in {quoted(id)}. Its {_options(team.polls[id])}.")
    record(tx, ev.Voted(team=team.id, member=member.id, poll=id, choice=choice))
    _check_quorum(team, tx, team.polls[id])
    return "Recorded."


def _open_ones(team: Team) -> str:
    return f"Open polls: {listed([quoted(id) for id in team.polls]) or 'none'}."


def vote_close(tool: tools.TeamVoteClose, member: Member, tx: Tx) -> str:
    team, id = member.job, tool.poll_id
    _refuse_closed(team, id)
    if not (poll := team.polls.get(id)):
        raise UserError(f"There is no poll {quoted(id)}. {_open_ones(team)}")
    if not poll.responses:
        raise UserError(f"Nobody has responded to {quoted(id)} yet.")
    missing = poll.missing
    if missing and member.id != poll.initiator and not team.members[poll.initiator].terminal:
        raise UserError(f"Only {poll.initiator} may close {quoted(id)} while voters are missing: {listed(missing)}.")
    tally = poll.tally
    most = max(tally.values(), default=0)
    leaders = tuple(sorted(choice for choice, votes in tally.items() if votes == most))
    closed = ev.PollClosed(
        team=team.id,
        member=member.id,
        poll=id,
        outcome=_verdict(len(leaders)),
        leaders=leaders,
        tally=tally,
        missing=tuple(missing),
    )
    record(tx, closed)
    text = f"{quoted(id)} is closed. Outcome: {_outcome(closed)}; {standings(poll)}."
    announce(team, tx, "POLL_CLOSED", text, subject=id)
    return text


def _verdict(leaders: int) -> Literal["no-votes", "winner", "tie"]:
    if not leaders:
        return "no-votes"
    return "winner" if leaders == 1 else "tie"


def check_quorums(team: Team, tx: Tx) -> None:
    for poll in team.polls.values():
        _check_quorum(team, tx, poll)


def _check_quorum(team: Team, tx: Tx, poll: Poll) -> None:
    if poll.filled or not poll.responses or poll.missing:
        return
    record(tx, ev.PollFilled(team=team.id, poll=poll.id))
    voted = [id for id, choice in poll.responses.items() if choice is not None]
    text = f"{quoted(poll.id)} can be closed; {'; '.join(_named(voted=voted, abstained=poll.abstained))}."
    initiator = team.members[poll.initiator]
    if poll.opened.implicit or initiator.terminal:
        announce(team, tx, "POLL_FULLY_CAST", text, subject=poll.id)
    else:
        notify(initiator, tx, "POLL_READY_TO_CLOSE", text, subject=poll.id)


def chase_voters(team: Team, tx: Tx) -> None:
    """At an idle point: remind each missing voter, or abstain for one whose reminders are used up."""
    for poll in team.polls.values():
        most = poll.opened.max_reminders
        for id in poll.missing:
            if id in team.blocked:
                continue
            if poll.reminders[id] < most:
                record(tx, ev.VoterReminded(team=team.id, member=id, poll=poll.id))
                text = f"Vote or abstain in {quoted(poll.id)} (reminder {poll.reminders[id]} of {most})."
                notify(team.members[id], tx, "POLL_REMINDER", text, subject=poll.id)
            elif poll.opened.auto_abstain:
                record(tx, ev.Voted(team=team.id, member=id, poll=poll.id, choice=None, automatic=True))
        _check_quorum(team, tx, poll)


def on_poll_opened(event: ev.PollOpened, team: Team, state: State) -> None:
    electorate = [voter for voter in team.shuffled if event.initiator_votes or voter.id != event.member]
    team.polls[event.poll] = Poll(origin(team.members[event.member], state.seq), event, electorate)


def on_voted(event: ev.Voted, team: Team, state: State) -> None:
    poll = team.polls[event.poll]
    poll.responses[event.member] = event.choice
    (poll.automatic.add if event.automatic else poll.automatic.discard)(event.member)


def on_voter_reminded(event: ev.VoterReminded, team: Team, state: State) -> None:
    team.polls[event.poll].reminders[event.member] += 1


def on_poll_filled(event: ev.PollFilled, team: Team, state: State) -> None:
    team.polls[event.poll].filled = True


def on_poll_closed(event: ev.PollClosed, team: Team, state: State) -> None:
    del team.polls[event.poll]
    team.closed_polls[event.poll] = event
    mark(team, "poll-closed", event.poll)
