"""What woke each member, in words for people. Its prompt has the same in the runtime's codes."""

from teams_tui.rules.state import LEADER, USER, State
from teams_tui.rules.team.state import Team
from teams_tui.schema.events import team as ev
from teams_tui.schema.events.base import Record
from teams_tui.ui.draw.text import Line, Span, one_line
from teams_tui.ui.view.names import member_named, who

_NOTICES: dict[ev.NoticeCode, str] = {
    "COMMAND_HELD": "Held back: {about} has just made “{subject}”",
    "CLAIM_ACQUIRED": "Got the claim on “{subject}”",
    "CLAIM_REJECTED": "Lost the claim on “{subject}” to {about}",
    "CLAIM_RELEASED": "{about} released “{subject}”",
    "MEMBER_BLOCKED": "{about} waits for you",
    "MEMBER_ERRORED": "{about} has stopped",
    "MEMBER_FINISHED": "{about} finished without answering",
    "POLL_OPENED": "{about} opened the poll “{subject}”",
    "POLL_REMINDER": "Reminded to vote in “{subject}”",
    "POLL_READY_TO_CLOSE": "All have voted in “{subject}”",
    "POLL_FULLY_CAST": "All have voted in “{subject}”",
    "POLL_CLOSED": "The poll “{subject}” is closed",
    "USER_ANSWERED": "You answered {about}",
    "ITEM_READY": "Ready on the board: {subject}",
    "ITEM_WITHDRAWN": "You took back the item “{subject}”",
}


def notice_words(notice: ev.Posted, team: Team) -> str:
    """Those that are missing here are sentences already."""
    if notice.code not in _NOTICES or not (notice.about or notice.subject):
        return one_line(notice.body.removeprefix("team_"))
    about = team.name_of(notice.about) if notice.about else "another member"
    return one_line(_NOTICES[notice.code].format(about=about, subject=notice.subject))


def sender_of(envelope: ev.Posted, team: Team) -> Span:
    return who(LEADER) if envelope.by_leader else member_named(envelope.sender, team)


class Wakes:
    def __init__(self, state: State) -> None:
        self._state = state
        self._mail: dict[tuple[str, int], ev.Posted] = {}
        self._settled: set[str] = set()
        self._read: dict[int, tuple[ev.Observed, bool]] = {}
        """By the sequence number of the prompt that follows each. With it, whether that asks for the report."""

    def take(self, record: Record) -> None:
        match event := record.event:
            case ev.Posted():
                self._mail[event.team, event.number] = event
            case ev.Observed():
                self._read[record.seq + 1] = (event, event.team in self._settled)
            case ev.RoundSettled():
                self._settled.add(event.team)
            case ev.RoundStarted():
                self._settled.discard(event.team)

    def knows(self, seq: int) -> bool:
        """Whether the prompt with that sequence number is a member's wake."""
        return seq in self._read

    def lines(self, seq: int) -> list[Line]:
        read, is_report = self._read[seq]
        team = self._state.jobs[read.team]
        assert isinstance(team, Team)
        lines = [_letter(self._mail[team.id, number], team) for number in read.numbers]
        if is_report:
            lines.append([Span("Asked for the report", "muted")])
        return lines or [[Span("Caught up with the team", "muted")]]


def _letter(envelope: ev.Posted, team: Team) -> Line:
    if envelope.code:
        return [Span(notice_words(envelope, team), "muted")]
    manner = ", in private" if envelope.channel != "public" and envelope.sender != USER else ""
    return [sender_of(envelope, team), Span(f"{manner}: {one_line(envelope.body)}", "muted")]
