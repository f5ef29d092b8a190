"""What a live session and its visitors say to each other, and where they meet."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teams_tui.schema.events.base import Delta
from teams_tui.schema.events.stored import Row
from teams_tui.worker.protocol import Message

# Both lie in the session's folder, which the sandbox hides. The key is for the sandboxes that can stop a command from
# reading a file but not from connecting to a socket.
SOCKET = "door.sock"
KEY = "door.key"

_LONGEST_ADDRESS = 103  # on macOS; Linux takes 107 bytes


class Hello(Message):
    key: str


class Accepted(Message):
    seq: int
    """The journal holds everything up to here. All that comes later is sent."""


class Order(Message):
    """A user's command, by its type's name."""

    number: int
    type: str
    data: str


class Halt(Message):
    """Stop the session, resumably."""


class Outcome(Message):
    number: int
    text: str
    error: str | None = None
    """The name of its type."""


class Updates(Message):
    """An outcome never comes before the updates that its command caused."""

    updates: tuple[Row | Delta, ...]
    outcomes: tuple[Outcome, ...]


@contextmanager
def address(folder: Path) -> Iterator[str]:
    """A name for the session's socket that is short enough to bind or connect to."""
    if len(os.fsencode(folder / SOCKET)) <= _LONGEST_ADDRESS:
        yield str(folder / SOCKET)
        return
    # Not TMPDIR, which may be long itself.
    with tempfile.TemporaryDirectory(prefix="teams-tui-", dir="/tmp") as short:
        (link := Path(short, "session")).symlink_to(folder)
        yield str(link / SOCKET)
