"""Envelopes: who gets one, when it may be read, and what becomes of one that never will be."""

from collections.abc import Iterable
from typing import Any

from teams_tui.rules.state import RUNTIME, USER, State
from teams_tui.rules.team.chain import record
from teams_tui.rules.team.folds import requeue
from teams_tui.rules.team.state import ALONE, Member, Team, intervenes
from teams_tui.rules.tx import Tx
from teams_tui.schema.errors import UserError
from teams_tui.schema.events import team as ev
from teams_tui.schema.events.team import ChannelKind, NoticeCode, Posted
from teams_tui.schema.truncation import cut, listed


def post(team: Team, tx: Tx, sender: str, channel: ChannelKind, body: str, **fields: Any) -> None:
    """`fields` are the other fields of Posted."""
    record(tx, Posted(team=team.id, number=team.posted + 1, sender=sender, channel=channel, body=body, **fields))


def notify(member: Member, tx: Tx, code: NoticeCode, body: str, **fields: Any) -> None:
    post(member.job, tx, RUNTIME, "direct", body, to=(member.id,), code=code, **fields)


def announce(team: Team, tx: Tx, code: NoticeCode, body: str, **fields: Any) -> None:
    post(team, tx, RUNTIME, "public", body, code=code, **fields)


def quoted(text: str) -> str:
    """A model's own words inside one of our lines, which they can neither break nor flood."""
    return repr(cut(text, 1000, "…[cut]"))


def resolve(team: Team, name: str) -> Member:
    """An exact id wins; otherwise a name that one member alone has."""
    if member := team.members.get(name):
        return member
    matches = [member for member in team.members.values() if member.name == name]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise UserError(f"Several members are named {quoted(name)}. Use an id: {listed([m.id for m in matches])}.")
    raise UserError(f"No member is called {quoted(name)}. The ids are: {listed(sorted(team.members), most=128)}.")


def _audience(envelope: Posted, team: Team) -> Iterable[Member]:
    if envelope.channel == "public":
        return team.shuffled
    if envelope.group is not None:
        return [team.members[id] for id in team.channels[envelope.group].members]
    return [team.members[id] for id in envelope.to if id != USER]


def on_posted(envelope: Posted, team: Team, state: State) -> None:
    number, sender, urgent = envelope.number, team.members.get(envelope.sender), intervenes(envelope)
    mentioned = envelope.to if envelope.channel == "public" else ()
    team.posted = number
    team.round.messages += 1
    team.round.interventions += urgent
    for member in _audience(envelope, team):
        if member.id == envelope.spares:
            continue
        if member is sender or member.terminal:
            # A reporter that has finished must still report how it all ended.
            follows = member is team.reporter and member.lifecycle == "finished" and envelope.channel == "public"
            if follows and member is not sender:
                member.mailbox[number] = envelope
            continue
        member.mailbox[number] = envelope
        # Words can answer a message only once their speaker has read it.
        if sender and (asked := member.awaits.get(sender.id)) and asked not in sender.mailbox:
            del member.awaits[sender.id]
        if not envelope.passive or member.id in mentioned:
            member.waking_mail.add(number)
            member.flushes = 0
            requeue(member)
            if urgent and member.id in team.ready:
                team.urgent[member.id] = member
    if sender:
        sender.spoke_to = envelope.to if envelope.group is None else (envelope.group,)
        for id in envelope.to:
            if id != USER:
                sender.awaits[id] = number
        if envelope.channel != "public":
            parties = envelope.to if envelope.group is None else team.channels[envelope.group].members
            team.addressed = (sender.id, *parties)


def _take(member: Member, numbers: tuple[int, ...]) -> list[Posted]:
    member.waking_mail.difference_update(numbers)
    envelopes = [member.mailbox.pop(number) for number in numbers]
    if not member.mailbox:
        member.roused = None
    return envelopes


def on_observed(event: ev.Observed, team: Team, state: State) -> None:
    member = team.members[event.member]
    member.causes |= member.waking_mail.intersection(event.numbers)
    read = _take(member, event.numbers)
    if member.has_assignment:
        member.interrupted_by |= {envelope.sender: envelope.number for envelope in read if member.id in envelope.to}
    from_user = [envelope for envelope in read if envelope.sender == USER]
    member.read_user |= any(map(intervenes, from_user))
    member.told += [envelope.body for envelope in from_user]
    member.has_assignment, member.digest_seq, member.notes_read = True, state.seq, team.notes
    member.turns += event.counted
    team.round.turns += event.counted


def on_bounced(event: ev.Bounced, team: Team, state: State) -> None:
    _take(team.members[event.member], event.numbers)


def on_revealed(event: ev.Revealed, team: Team, state: State) -> None:
    team.sealed = False
    for id in event.members:
        # Negative, so that no envelope has this cause.
        team.members[id].roused, team.members[id].roused_at = -state.seq, team.posted
        requeue(team.members[id])


def on_flushed(event: ev.Flushed, team: Team, state: State) -> None:
    for id in event.members:
        member = team.members[id]
        member.roused, member.roused_at = ALONE, team.posted
        member.flushes += 1
        requeue(member)


def readable(member: Member) -> list[Posted]:
    """The member's mail, less what the sealed opening withholds."""
    team, mail = member.job, list(member.mailbox.values())
    if not team.sealed:
        return mail
    drafting = member.id in team.drafting
    if team.sequential and (not drafting or member.waking_mail - {team.round.first_number}):
        return mail
    if drafting:
        return [e for e in mail if e.sender == USER or e.number < team.round.first_number]
    last_interrupt = max(member.waking_mail, default=0)
    return [envelope for envelope in mail if envelope.number <= last_interrupt]


def has_unseen_drafts(member: Member) -> bool:
    # In turns, drafts that came after the member's own were never withheld from it.
    last = member.first_woke if member.job.sequential else member.job.posted
    return any(e.sender in member.job.members and e.number <= last for e in member.mailbox.values())


def is_directed(envelope: Posted, member: Member) -> bool:
    """It was written for this member in particular, or by the user."""
    return member.id in envelope.to or intervenes(envelope)


def bounce_unread(member: Member, tx: Tx, reason: str) -> None:
    """Return what was directed to a member that will not read it. The rest stays, in case it is revived."""
    team = member.job
    lost = [e for e in member.mailbox.values() if e.sender != RUNTIME and is_directed(e, member)]
    if not lost:
        return
    record(tx, ev.Bounced(team=team.id, member=member.id, numbers=tuple(e.number for e in lost), reason=reason))
    for id in dict.fromkeys(envelope.sender for envelope in lost):
        if (sender := team.members.get(id)) and not sender.terminal:
            numbers = listed([f"#{envelope.number}" for envelope in lost if envelope.sender == id])
            notify(sender, tx, "COMMAND_FAILED", f"Your message {numbers} bounced: {reason}.")
