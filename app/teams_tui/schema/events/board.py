"""What happens to a team's board and notes. They outlast its rounds, so they are in no round's audit chain."""

from typing import Literal

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.events.base import Event
from teams_tui.schema.plan import Access

ItemStatus = Literal["open", "done", "removed"]


class BoardItem(FrozenModel):
    id: str
    title: str
    depends_on: tuple[str, ...] = ()
    access: Access = "write"
    """What its taker needs."""
    status: ItemStatus = "open"
    result: str = ""


class BoardEvent(Event):
    team: str
    author: str
    """A member's id, or `user`."""


class ItemsChanged(BoardEvent):
    """Each as it is from now on."""

    items: tuple[BoardItem, ...]


class NotesChanged(BoardEvent):
    text: str
