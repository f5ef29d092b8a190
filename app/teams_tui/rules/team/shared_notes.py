"""A team's one shared page. Members change it by passage, so that none overwrites what another has just written."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from teams_tui.rules.state import State
from teams_tui.rules.team.state import Member, Team
from teams_tui.rules.tx import Tx
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.board import NotesChanged
from teams_tui.schema.limits import KIB, NOTES_BYTES
from teams_tui.schema.tools.team import TeamNotes
from teams_tui.schema.truncation import size


def use_notes(tool: TeamNotes, member: Member, tx: Tx) -> str:
    team, text = member.job, member.job.notes
    if not (tool.append or tool.old_text or tool.new_text):
        return text or "The page is empty."
    if tool.old_text or (tool.new_text and text):
        if not tool.old_text or text.count(tool.old_text) != 1:
            raise UserError("`oldText` must be on the page exactly once. Read it again, or use `append`.")
        text = text.replace(tool.old_text, tool.new_text)
    write(team, tx, member.id, joined(text if team.notes else tool.new_text, tool.append))
    return "Noted. The others read it when they next wake."


def joined(text: str, more: str) -> str:
    return "\n".join(part.strip("\n") for part in (text, more) if part.strip())


def write(team: Team, tx: Tx, author: str, text: str) -> None:
    if size(text) > NOTES_BYTES:
        raise UserError(f"The notes may hold {NOTES_BYTES // KIB} KiB, and would have {size(text):,} bytes.")
    if text != team.notes:
        tx.emit(NotesChanged(team=team.id, author=author, text=text))


def news(member: Member, *, whole: bool) -> Iterator[str]:
    """For a wake. Every line is quoted, so that none can pass for a header."""
    before, now = "" if whole else member.notes_read, member.job.notes
    if before == now:
        return
    if not before:
        yield "The team's notes:"
        yield from (f"> {line}" for line in now.splitlines())
        return
    yield "The team's notes have changed:"
    old, new = before.splitlines(), now.splitlines()
    for kind, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            yield from (f"> - {line}" for line in old[old_start:old_end])
            yield from (f"> + {line}" for line in new[start:end])


def on_notes_changed(event: NotesChanged, state: State) -> None:
    team = state.jobs[event.team]
    assert isinstance(team, Team)
    if not (author := team.members.get(event.author)):
        team.user_edit_seq = state.seq
    elif author.notes_read == team.notes:
        author.notes_read = event.text
    team.notes = event.text
