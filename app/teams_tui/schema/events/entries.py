"""An agent's history. Entries are bulky and change no state, so they are read per agent, on demand."""

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.events.base import AgentEvent


class Entry(AgentEvent):
    pass


class Call(FrozenModel):
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, which may be malformed."""


class Began(Entry):
    """A fresh conversation: the model sees nothing from before it."""

    title: str


class Compacted(Entry):
    """The model sees `text` in place of everything before it."""

    text: str


class Prompted(Entry):
    text: str


class Responded(Entry):
    text: str = ""
    thinking: str = ""
    calls: tuple[Call, ...] = ()


class Blob(Entry):
    """What an engine needs to continue the conversation, in its own versioned form."""

    format: str
    data: str


class ToolStarted(Entry):
    call: Call


class ToolEnded(Entry):
    call_id: str
    name: str
    text: str
    ok: bool = True
    ends_turn: bool = False
