"""Who is woken for the items that are ready."""

from teams_tui.rules.state import State
from teams_tui.rules.team import board
from teams_tui.rules.team.chain import record
from teams_tui.rules.team.mail import notify, quoted
from teams_tui.rules.team.state import Member, Team
from teams_tui.rules.tx import Tx
from teams_tui.schema.events.team import ItemsOffered
from teams_tui.schema.truncation import listed


def offer_items(team: Team, tx: Tx) -> None:
    """As many idle members as there are ready items. If one passes, the next is woken, and nobody twice."""
    if not (idle := [member for member in team.shuffled if member.state in ("idle", "waiting")]):
        return
    items = board.items_of(team)
    ready = [item for item in items.values() if board.stage(item, items, team) == "ready"]
    wanted = len(ready) - sum(map(_is_deciding, team.shuffled))
    owners = {board.owner_of(item, team) for item in items.values()}
    for member in sorted(idle, key=lambda member: member.id in owners):
        # One that has an item already is asked only when nobody else is at work.
        if wanted <= 0 or (member.id in owners and (team.running or team.ready)):
            return
        known = member.passed | member.left
        if ids := tuple(item.id for item in ready if board.may_take(member, item) and item.id not in known):
            wanted -= 1
            record(tx, ItemsOffered(team=team.id, member=member.id, items=ids))
            text = f"Ready to be taken, with team_board: {listed([quoted(id) for id in ids], 5)}."
            notify(member, tx, "ITEM_READY", text, subject=listed(ids, 3))


def _is_deciding(member: Member) -> bool:
    if member.offer is None or member.lifecycle != "active":
        return False
    return member.offer in member.mailbox or (member.working and member.offer in member.causes)


def on_items_offered(event: ItemsOffered, team: Team, state: State) -> None:
    member = team.members[event.member]
    member.passed.update(event.items)
    member.offer = team.posted + 1
