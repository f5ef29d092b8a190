"""The user's changes to a team's board and notes."""

from itertools import count

from teams_tui.rules.state import USER, State
from teams_tui.rules.team import board, shared_notes
from teams_tui.rules.team.control import require_listening, revive, take_up
from teams_tui.rules.team.state import Team
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.user import AddItem, EditItem, EditNotes
from teams_tui.schema.errors import Conflicting, UserError
from teams_tui.schema.events.board import BoardItem
from teams_tui.schema.tools.team import NewItem


def team_with_board(id: str, state: State) -> Team:
    if not isinstance(team := state.find_job(id), Team) or not team.has_board:
        raise UserError(f"{id} has no board or notes. They are for teams with a member that may write.")
    return team


def add_item(command: AddItem, tx: Tx) -> str:
    team = team_with_board(command.team, tx.state)
    require_listening(team)
    id = next(id for id in map(str, count(len(team.board) + 1)) if id not in team.board)
    (item,) = board.added([NewItem(id=id, title=command.title, depends_on=command.depends_on)], board.items_of(team))
    _set_to_work(item, team, tx)
    return id


def edit_item(command: EditItem, tx: Tx) -> None:
    team = team_with_board(command.team, tx.state)
    require_listening(team)
    before = board.find(command.item, board.items_of(team))
    item = before.model_copy(update={"title": command.title or before.title, "status": command.status or before.status})
    if command.status == "open":
        _set_to_work(item.model_copy(update={"result": ""}), team, tx)
    else:
        board.change(team, tx, USER, [item])


def _set_to_work(item: BoardItem, team: Team, tx: Tx) -> None:
    """It is for whoever comes next. If all who could take it have finished, one goes on."""
    take_up(team, tx)
    for closed in [each.now for each in team.board.values() if each.now.status != "open"]:
        board.withdraw(closed, team, tx, USER)
    board.change(team, tx, USER, [item])
    board.withdraw(item, team, tx, USER)
    able = [member for member in team.shuffled if board.may_take(member, item)]
    if not any(member.lifecycle == "active" for member in able):
        revive([member for member in able if member.lifecycle == "finished"][:1], tx)


def edit_notes(command: EditNotes, tx: Tx) -> None:
    team, text = team_with_board(command.team, tx.state), command.text
    if command.base is not None:
        if not team.notes.startswith(command.base):
            raise Conflicting("The team has changed its notes since you began to edit them.")
        text = shared_notes.joined(text, team.notes.removeprefix(command.base))
    shared_notes.write(team, tx, USER, text)
