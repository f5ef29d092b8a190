"""The shape of events, and of what travels beside them."""

from typing import Literal, NamedTuple

from teams_tui.schema.base import FrozenModel


class Event(FrozenModel):
    """A fact. The session's state is a fold of these."""


class AgentEvent(Event):
    agent: str
    """An address: `leader`, or `RUN/TASK`, or `TEAM/MEMBER`."""


class Record(NamedTuple):
    """An event in its place in the journal."""

    seq: int
    at: float
    event: Event


class Delta(NamedTuple):
    """Streamed text, which is shown but not journaled.

    `reset` takes back what a broken stream had sent. `output` is the last lines of the command that is running.
    """

    agent: str
    kind: Literal["text", "thinking", "reset", "output"]
    text: str


class Row(NamedTuple):
    """A record as the journal holds it."""

    seq: int
    at: float
    name: str
    data: str
