"""A team's board and notes, as rows and in the chat."""

from rich.cells import cell_len

from teams_tui.rules.state import State
from teams_tui.rules.team import board
from teams_tui.rules.team.state import Team
from teams_tui.schema.events.board import BoardEvent, BoardItem, ItemsChanged, ItemStatus, NotesChanged
from teams_tui.schema.truncation import listed
from teams_tui.ui.draw.blocks import Block
from teams_tui.ui.draw.text import Line, Span, clip, fit, one_line, spread
from teams_tui.ui.view.messages import aside, bubble
from teams_tui.ui.view.names import member_named

_MOST_IN_CHAT = 4
_MARKS = {
    "waiting": Span("○", "muted"),
    "ready": Span("→", "accent"),
    "taken": Span("◉", "accent"),
    "done": Span("✓", "success"),
}


def item_row(item: BoardItem, items: board.Items, team: Team, width: int) -> Line:
    stage = board.stage(item, items, team)
    note = Span(stage, "muted")
    if owner := board.owner_of(item, team):
        note = member_named(owner, team)
    elif stage == "waiting":
        note = Span(f"after {one_line(listed(board.unmet(item, items), 2))}", "muted")
    title = Span(one_line(item.title), "muted" if stage == "done" else "")
    id = fit([Span(one_line(item.id), "bold")], min(max(map(cell_len, items)), width // 5))
    return spread([_MARKS[stage], Span(" "), *id, Span("  "), title], clip([note], width // 3), width)


def progress(items: board.Items) -> str:
    return f"{sum(item.status == 'done' for item in items.values())}/{len(items)} done"


def open_boards(state: State, width: int, key: str) -> list[Line]:
    """Stays in sight under the chat while there is work on it. What is being worked on comes first."""
    lines: list[Line] = []
    for team in state.active.values():
        if isinstance(team, Team) and team.board:
            items, show = board.items_of(team), f"screen.board({team.id!r})"
            if left := [item for item in items.values() if item.status == "open"]:
                left.sort(key=lambda item: not board.owner_of(item, team))
                head = [
                    Span("board", "bold accent", show),
                    Span(f"  {progress(items)} · {key} opens it", "muted", show),
                ]
                lines += bubble(head, [item_row(item, items, team, width - 2) for item in left[:_MOST_IN_CHAT]], width)
    return lines


class BoardChat:
    def __init__(self, state: State) -> None:
        self._state = state
        self._statuses: dict[tuple[str, str], ItemStatus] = {}
        self._notes: dict[str, str] = {}

    def take(self, event: BoardEvent) -> Block:
        team = self._state.jobs[event.team]
        assert isinstance(team, Team)
        if isinstance(event, ItemsChanged):
            words = self._of_items(event)
        else:
            assert isinstance(event, NotesChanged)
            before, self._notes[team.id] = self._notes.get(team.id, ""), event.text
            is_added = event.text.startswith(before)
            words = f"noted: {event.text.removeprefix(before)}" if is_added else "changed the notes"
        topics = (team.id, f"{team.id}/{event.author}")
        return aside([member_named(event.author, team), Span(f" {one_line(words)}")], topics)

    def _of_items(self, event: ItemsChanged) -> str:
        by_deed: dict[str, list[str]] = {}
        for item in event.items:
            before = self._statuses.get((event.team, item.id), "removed")
            self._statuses[event.team, item.id] = item.status
            deeds = {"done": "finished", "removed": "removed", "open": "added" if before == "removed" else "reopened"}
            by_deed.setdefault("changed" if before == item.status else deeds[item.status], []).append(item.id)
        return ", and ".join(f"{deed} {listed(ids, 5)}" for deed, ids in by_deed.items())
