"""What the console is given, and what it gives back."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from teams_tui.rules.state import State
from teams_tui.schema.listing import Listing
from teams_tui.schema.theme import Theme
from teams_tui.session.client import SessionClient


class Opening(NamedTuple):
    """In place of a client: a blank session, which is opened once the first frame is up."""

    state: State
    """What is shown until then."""
    client: Callable[[], Awaitable[SessionClient]]


@dataclass(frozen=True)
class ConsoleOptions:
    themes: Mapping[str, Theme] = field(default_factory=dict)
    theme: str = "dark"
    keys: Mapping[str, str] = field(default_factory=dict)
    """Binding id to comma-separated keys."""
    banner: str = ""
    """A permanent label in the header, for a session that is only for show and is not kept."""
    attached: bool = False
    """Leaving stops nothing, so quitting does not ask."""
    past: Callable[[], list[Listing]] = list
    """This project's sessions. Called in a thread."""
    welcome: Callable[[], str] = str
    """What is found on this machine, shown when there is no model."""
    open_editor: Callable[[Path, Path], None] | None = None
    """In a folder, on a file. This and the next take over the terminal, and are called in a thread."""
    open_shell: Callable[[Path], None] | None = None
    copy: Callable[[str], bool] = lambda _: False
    """Puts text on the system's clipboard, if it can. This and the next are called in a thread."""
    branch: Callable[[], str | None] | None = None
    problems: tuple[str, ...] = ()
    """What is wrong in the user's themes or settings, shown at the start."""
    shown: Callable[[], None] = lambda: None
    """Called once the session is on the screen."""
    clock: Callable[[], float] = time.time


@dataclass(frozen=True)
class Switch:
    """The console closed so that another session, or the demo, is opened in its place."""

    session: str | None = None
    demo: bool = False
