"""What teams add to the chat: envelopes, claims, polls, stalls and reports."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from teams_tui.rules.state import RUNTIME, USER, State
from teams_tui.rules.team.presence import stall
from teams_tui.rules.team.state import ITEM, Poll, Team
from teams_tui.schema.events import team as ev
from teams_tui.schema.truncation import listed
from teams_tui.ui.draw.blocks import Block, remark
from teams_tui.ui.draw.figures import count
from teams_tui.ui.draw.text import Line, Span, cells, fit, item, join, one_line, plain
from teams_tui.ui.view.messages import BOUNCED, DELIVERED, QUEUED, ChatMessage, aside, bubble
from teams_tui.ui.view.names import claim_words, member_named
from teams_tui.ui.view.status import SETTLEMENTS
from teams_tui.ui.view.wakes import notice_words, sender_of

_NOTICES = {"COMMAND_FAILED", "CLAIM_REJECTED", "COMMAND_HELD"}
_REASONS = {
    "all-members-finished": "all members finished",
    "max-turns-reached": "its turns ran out",
    "errored-members-remain": "a member failed or was cancelled",
    "blocked-members-remain": "a member is still blocked",
    "no-runnable-members": "nobody had more to do",
}
_MOST_SHOWN = 6
_BAR = 12


def channel_topic(team: str, channel: str) -> str:
    """`channel` is `public`, `private`, or `#` and a group's id."""
    return f"{team} {channel}"


@dataclass(slots=True)
class _Receipt:
    message: ChatMessage
    to: tuple[str, ...]
    read: int = 0


class TeamChat:
    def __init__(self, state: State) -> None:
        self._state = state
        self._receipts: dict[tuple[str, int], _Receipt] = {}

    def take(self, event: ev.TeamEvent) -> ChatMessage | Block | None:
        team = self._state.jobs[event.team]
        assert isinstance(team, Team)
        topics = (team.id,)
        match event:
            case ev.Posted(code="USER_ANSWERED"):
                return aside([Span("The whole team can read that answer")], topics)
            case ev.Posted():
                return self._envelope(event, team)
            case ev.MemberEvent():
                return self._of_member(event, team)
            case ev.RoundStarted():
                sealed = " · openings stay sealed until all have drafted" if event.sealed else ""
                members = count(len(team.members), "member")
                return aside([Span(team.id, "bold"), Span(f" started a round with {members}{sealed}")], topics)
            case ev.Revealed():
                return aside([Span("The openings are revealed")], topics)
            case ev.RoundSettled():
                done = event.settlement == "completed"
                glyph, style = ("✓ ", "success") if done else ("‖ ", "warning")
                why = Span(f": {_REASONS[event.reason]}. Nothing has checked that the result is correct.", "muted")
                return remark(
                    [Span(glyph, style)],
                    [Span(f"{team.id} {SETTLEMENTS[event.settlement]}", f"bold {style}"), why],
                    topics,
                )
            case ev.RoundCancelled():
                return remark([Span("⊘ ", "muted")], [Span(f"{team.id}: {one_line(event.reason)}", "muted")], topics)
        return None

    def _envelope(self, event: ev.Posted, team: Team) -> ChatMessage | Block | None:
        parties = tuple(f"{team.id}/{id}" for id in (event.sender, *event.to))
        if event.sender == RUNTIME:
            if event.code not in _NOTICES:
                return None
            return aside([member_named(event.to[0], team), Span(f"  {notice_words(event, team)}")], (team.id, *parties))
        to = join([[member_named(id, team)] for id in event.to[:_MOST_SHOWN]], ", ")
        head = [sender_of(event, team)]
        if event.channel == "direct":
            channel = "private"
            head += [Span(" → ", "muted"), *to, Span("  hand-off" if event.handoff else "  private", "keyword")]
        elif event.channel == "group":
            channel = f"#{event.group}"
            head += [Span(" → ", "muted"), Span(one_line(channel), "bold"), Span("  group", "keyword")]
        else:
            channel = "public"
            head += [Span(" → all", "muted"), *([Span("  @ ", "muted"), *to] if to else [])]
        topics = (team.id, channel_topic(team.id, channel), *parties)
        message = ChatMessage(head, event.body, topics, style="" if event.sender == USER else None, most=20)
        if event.sender == USER:
            message.stamp(QUEUED)
            self._receipts[team.id, event.number] = _Receipt(message, event.to if event.channel == "direct" else ())
        return message

    def _of_member(self, event: ev.MemberEvent, team: Team) -> ChatMessage | Block | None:
        name, topics = member_named(event.member, team), (team.id, f"{team.id}/{event.member}")

        def says(tag: str, colour: str, text: str, *, style: str | None = None, most: int | None = 10) -> ChatMessage:
            head = [name, Span(f"  {tag}", colour)]
            return ChatMessage(head, text, topics, style=style, most=most)

        def did(text: str) -> Block:
            return aside([name, Span(f" {one_line(text)}")], topics)

        match event:
            case ev.Observed() | ev.Bounced():
                self._stamp(event, team)
                if isinstance(event, ev.Bounced):
                    return did(f"will not read {count(len(event.numbers), 'message')}: {event.reason}")
            case ev.MemberBlocked():
                return says("◆ needs you", "warning", event.reason)
            case ev.MemberFinished():
                return says("✓ finished", "success", event.summary)
            case ev.MemberErrored():
                return (
                    did("was cancelled") if event.cancelled else says("✗ failed", "error", event.error, style="error")
                )
            case ev.ReportEnded() if event.error:
                return says("✗ no report", "error", event.error, style="error")
            case ev.ReportEnded():
                return says("report", "bold accent", event.report or "", most=None)
            case ev.Claimed(private=False):
                return did(f"{'took' if event.resource.startswith(ITEM) else 'claimed'} {claim_words(event.resource)}")
            case ev.ClaimReleased() if event.reason != "item-closed":
                return did(f"released {claim_words(event.resource)}")
            case ev.GroupCreated():
                return did(f"made the group #{event.group} with {_names(event.members, team, _MOST_SHOWN)}")
            case ev.PollOpened():
                options = f": {_names(event.options, team, _MOST_SHOWN)}" if event.options else ""
                return did(f"opened the poll {event.poll}{options}")
            case ev.Voted():
                return did(
                    f"abstained in {event.poll}" if event.choice is None else f"voted {team.name_of(event.choice)}"
                )
            case ev.PollClosed():
                return _closed_poll(event, team, topics)
        return None

    def _stamp(self, event: ev.Observed | ev.Bounced, team: Team) -> None:
        for number in event.numbers:
            if receipt := self._receipts.get((team.id, number)):
                receipt.read += isinstance(event, ev.Observed)
                readers = len(receipt.to or team.members)
                some = Span(f"delivered to {receipt.read} of {readers}", "muted")
                if_read = DELIVERED if receipt.read >= readers else some
                receipt.message.stamp(if_read if receipt.read else BOUNCED)


def _names(ids: Iterable[str], team: Team, most: int) -> str:
    """Also for a poll's choices, which may be members."""
    return one_line(listed([team.name_of(id) for id in ids], most))


def _bars(tally: Mapping[str, int], voters: int, team: Team, width: int) -> list[Line]:
    top = sorted(tally.items(), key=lambda entry: -entry[1])[:_MOST_SHOWN]
    choices = [[Span(one_line(team.name_of(choice)))] for choice, _ in top]
    column = min(max(map(cells, choices), default=0), max(width - _BAR - 6, 4))
    lines = []
    for choice, (_, votes) in zip(choices, top, strict=True):
        filled = math.ceil(_BAR * votes / voters)
        bar = [Span(" " + "━" * filled, "accent"), Span("─" * (_BAR - filled), "border")]
        lines.append([*fit(choice, column), *bar, Span(f" {votes}")])
    return lines


def _closed_poll(event: ev.PollClosed, team: Team, topics: tuple[str, ...]) -> Block:
    leaders = _names(event.leaders, team, _MOST_SHOWN)
    verdict = {"winner": f"{leaders} wins", "tie": f"tie: {leaders}", "no-votes": "no votes"}[event.outcome]
    head = [Span(f"poll {one_line(event.poll)}", "bold accent"), Span(f"  {verdict}")]
    if event.missing:
        head.append(Span(f" · missing {_names(event.missing, team, 3)}", "muted"))
    voters = sum(event.tally.values()) + len(event.missing)
    return Block(
        lambda width, _: bubble(head, _bars(event.tally, voters, team, width - 2), width),
        plain(head),
        apart=True,
        topics=topics,
    )


def _open_poll(poll: Poll, team: Team, width: int) -> list[Line]:
    notes = [
        f"missing {_names(poll.missing, team, 3)}" if poll.missing else "all have voted",
        f"{len(poll.abstained)} abstained" if poll.abstained else "",
    ]
    head = [
        Span(f"poll {one_line(poll.id)}", "bold accent"),
        Span("  " + one_line(" · ".join(filter(None, notes))), "muted"),
    ]
    return bubble(
        head, _bars(dict.fromkeys(poll.opened.options, 0) | poll.tally, len(poll.electorate), team, width - 2), width
    )


def _stall(team: Team, width: int) -> list[Line]:
    waits = list(stall(team).items())[:_MOST_SHOWN]
    parts = [
        [member_named(id, team), Span(f" waits for {_names(map(team.party, others), team, 3)}")] for id, others in waits
    ]
    return [[], *item([Span("◆ ", "warning")], [Span(f"{team.id} is stalled: ", "warning"), *join(parts)], width)]


def ongoing_news(state: State, width: int) -> list[Line]:
    """What stays in sight under the chat for as long as it is so."""
    lines: list[Line] = []
    for team in state.active.values():
        if isinstance(team, Team):
            for poll in list(team.polls.values())[-2:]:
                lines += _open_poll(poll, team, width)
            if team.parked:
                lines += _stall(team, width)
    return lines
