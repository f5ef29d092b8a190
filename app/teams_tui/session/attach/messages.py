"""What a live session and its attached clients say to each other, and where they meet."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teams_tui.channel import MessageTypes
from teams_tui.schema.base import FrozenModel
from teams_tui.schema.commands.user import USER_COMMANDS
from teams_tui.schema.events.base import Delta, Row

# Both lie in the session's folder, which the sandbox hides. The key is for the sandboxes that can stop a command from
# reading a file but not from connecting to a socket.
SOCKET = "attach.sock"
KEY = "attach.key"

_LONGEST_ADDRESS = 103  # on macOS; Linux takes 107 bytes


class Hello(FrozenModel):
    key: str


class Accepted(FrozenModel):
    seq: int
    """The journal holds everything up to here. All that comes later is sent."""


class Stop(FrozenModel):
    """Stop the session, resumably."""


class Done(FrozenModel):
    """The reply to a user's command. It never comes before the updates that the command caused."""

    text: str


class Updates(FrozenModel):
    updates: tuple[Row | Delta, ...]


MESSAGES = MessageTypes(1, [Hello, Accepted, Stop, Done, Updates, *USER_COMMANDS])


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
