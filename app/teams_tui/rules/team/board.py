"""A team's work items. Taking one is a claim, so an item whose owner stops is free again."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from teams_tui.rules.state import USER, State
from teams_tui.rules.team.chain import record
from teams_tui.rules.team.claims import give_up
from teams_tui.rules.team.mail import announce, notify, quoted
from teams_tui.rules.team.state import ITEM, Item, Member, Team
from teams_tui.rules.team.tool_helpers import hold, is_unseen_by, origin
from teams_tui.rules.tx import Tx
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.board import BoardItem, ItemsChanged
from teams_tui.schema.events.team import Claimed, ClaimReleased, ReleaseReason
from teams_tui.schema.limits import DIGEST_BYTES, MAX_ITEMS
from teams_tui.schema.tools.team import NewItem, TeamBoard
from teams_tui.schema.truncation import cut, cut_all, listed

Items = Mapping[str, BoardItem]
Stage = Literal["waiting", "ready", "taken", "done", "removed"]
_NEXT = "next"


def items_of(team: Team) -> dict[str, BoardItem]:
    """Without the removed ones."""
    return {id: item.now for id, item in team.board.items() if item.now.status != "removed"}


def owner_of(item: BoardItem, team: Team) -> str | None:
    claim = team.claims.get(ITEM + item.id)
    return claim.owner if claim and item.status == "open" else None


def unmet(item: BoardItem, items: Items) -> list[str]:
    return [id for id in item.depends_on if id in items and items[id].status == "open"]


def stage(item: BoardItem, items: Items, team: Team) -> Stage:
    if item.status != "open":
        return item.status
    if owner_of(item, team):
        return "taken"
    return "waiting" if unmet(item, items) else "ready"


def may_take(member: Member, item: BoardItem) -> bool:
    return item.access == "read" or member.profile.access == "write"


def line(item: BoardItem, items: Items, team: Team) -> str:
    """For a model."""
    words = {
        "taken": f"taken by {owner_of(item, team)}",
        "waiting": f"waits for {', '.join(map(quoted, unmet(item, items)))}",
    }
    now = stage(item, items, team)
    result = f" Result: {quoted(item.result)}" if item.result else ""
    return f"Item {quoted(item.id)}, {words.get(now, now)}: {quoted(item.title)}{result}"


def changes_since(seq: int, member: Member) -> list[str]:
    """For a wake. With 0, the whole board."""
    team, items = member.job, items_of(member.job)
    changed = [item.now for item in team.board.values() if item.seq > seq and item.author != member.id]
    return _in_brief(changed if seq else list(items.values()), items, team)


def find(id: str, items: Items) -> BoardItem:
    if id not in items:
        raise UserError(f"The board has no item {quoted(id)}. It has: {listed(list(items)) or 'none'}.")
    return items[id]


def added(new: Sequence[NewItem], items: Items) -> list[BoardItem]:
    """Raises UserError unless the board would still be sound."""
    made = [BoardItem(**dict(each)) for each in new]
    if len(items) + len(made) > MAX_ITEMS:
        raise UserError(f"A board holds at most {MAX_ITEMS} items.")
    after = dict(items)
    for item in made:
        if item.id in after or item.id == _NEXT:
            raise UserError(f"The id {quoted(item.id)} is in use. Nothing was changed.")
        after[item.id] = item
    for item in made:
        for id in item.depends_on:
            find(id, after)
    try:
        TopologicalSorter({id: item.depends_on for id, item in after.items()}).prepare()
    except CycleError as error:
        raise UserError(f"These items would wait for each other: {listed(error.args[1][1:])}.") from None
    return made


def use_board(tool: TeamBoard, member: Member, tx: Tx) -> str:
    team, items = member.job, items_of(member.job)
    changed: list[BoardItem] = []
    if tool.release and owner_of(find(tool.release, items), team) != member.id:
        raise UserError(f"You have not taken {quoted(tool.release)}.")
    if tool.done:
        done = _takeable(tool.done, items, member)
        if not owner_of(done, team) and done.id in member.left:
            raise UserError(f"{quoted(done.id)} is no longer yours.")
        changed.append(done.model_copy(update={"status": "done", "result": tool.result}))
    if tool.remove:
        changed.append(_not_anothers(tool.remove, items, member).model_copy(update={"status": "removed"}))
    items = {id: item for id, item in (items | {item.id: item for item in changed}).items() if item.status != "removed"}
    changed += (new := added(tool.add, items))
    items |= {item.id: item for item in new}
    taken = _to_take(tool, items, member)
    if new:
        hold_if_peer_planned(member, tx)
    if tool.release:
        give_up(member, tx, ITEM + tool.release, "released-by-owner")
    change(team, tx, member.id, changed)
    if taken and not owner_of(taken, team):
        record(tx, Claimed(team=team.id, member=member.id, resource=ITEM + taken.id))
    heading = [f"You have taken {quoted(taken.id)}." if taken else "No item is ready for you."] if tool.take else []
    return _view(heading, items, team, taken, whole=not tool.model_fields_set)


def _view(heading: list[str], items: Items, team: Team, taken: BoardItem | None, *, whole: bool) -> str:
    """What the taker needs comes first. Unless `whole`, no other item that is done shows."""
    needed = [taken, *(items[id] for id in taken.depends_on if id in items)] if taken else []
    others = [item for item in items.values() if item not in needed and (whole or item.status == "open")]
    lines = [*(line(item, items, team) for item in needed), *_in_brief(others, items, team)]
    return cut("\n".join([*heading, *(lines or ["No item is open."])]), DIGEST_BYTES)


def _in_brief(shown: list[BoardItem], items: Items, team: Team) -> list[str]:
    """Each keeps its start, however many there are."""
    return cut_all([line(item, items, team) for item in shown], DIGEST_BYTES * 3 // 4, "…")


def _not_anothers(id: str, items: Items, member: Member) -> BoardItem:
    if (owner := owner_of(item := find(id, items), member.job)) not in (None, member.id):
        raise UserError(f"{quoted(id)} is taken by {owner}.")
    return item


def _to_take(tool: TeamBoard, items: Items, member: Member) -> BoardItem | None:
    if not tool.take:
        return None
    if tool.take == _NEXT:
        ready = (item for item in items.values() if stage(item, items, member.job) == "ready")
        return next((item for item in ready if may_take(member, item) and item.id not in member.left), None)
    return _takeable(tool.take, items, member)


def _takeable(id: str, items: Items, member: Member) -> BoardItem:
    item = _not_anothers(id, items, member)
    if item.status == "done" or unmet(item, items):
        raise UserError(f"Nothing was changed. {line(item, items, member.job)}")
    if not may_take(member, item):
        raise UserError(f"{quoted(item.id)} changes files, and you have read access only.")
    return item


def hold_if_peer_planned(member: Member, tx: Tx) -> None:
    """Peers of one wake may each be about to put the whole job on the board."""
    for item in member.job.board.values():
        if item.origin and is_unseen_by(member, item.origin):
            hold(member, tx, "Your change to the board", item.origin, "item", item.now.id)


def change(team: Team, tx: Tx, author: str, changed: Sequence[BoardItem]) -> None:
    """An item that is no longer open is no longer anyone's."""
    if not changed:
        return
    had_work = _has_open_items(team)
    tx.emit(ItemsChanged(team=team.id, author=author, items=tuple(changed)))
    if team.round.ended:
        return
    for item in changed:
        if item.status != "open":
            withdraw(item, team, tx, author)
    if had_work and not _has_open_items(team):
        announce(team, tx, "BOARD_DONE", "No item on the board is open any more.", spares=author)


def withdraw(item: BoardItem, team: Team, tx: Tx, author: str) -> None:
    """End the claim on it, if there is one. The team hears of that through the board."""
    if not (claim := team.claims.get(ITEM + item.id)):
        return
    owner = claim.owner
    reason: ReleaseReason = "item-closed" if owner == author else "item-withdrawn"
    record(tx, ClaimReleased(team=team.id, member=owner, resource=ITEM + item.id, reason=reason))
    if author == USER:
        text = f"The user has taken {quoted(item.id)} from you. Stop working on it."
        notify(team.members[owner], tx, "ITEM_WITHDRAWN", text, subject=item.id)


def _has_open_items(team: Team) -> bool:
    return any(item.now.status == "open" for item in team.board.values())


def on_items_changed(event: ItemsChanged, state: State) -> None:
    team = state.jobs[event.team]
    assert isinstance(team, Team)
    author = team.members.get(event.author)
    for now in event.items:
        made = origin(author, state.seq) if author else None
        if before := team.board.get(now.id):
            made = before.origin
        team.board[now.id] = Item(now, state.seq, event.author, made)
    team.parked = False
    if not author:
        team.user_edit_seq = state.seq
        for member in team.shuffled:
            for known in (member.passed, member.left):
                known.difference_update(item.id for item in event.items)
