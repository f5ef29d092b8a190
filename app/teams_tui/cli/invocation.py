"""How a command that starts agents was called."""

import signal
from dataclasses import dataclass

from teams_tui.api.location import Location
from teams_tui.api.options import SessionOptions
from teams_tui.api.terms import Terms
from teams_tui.cli.detach import Detaching
from teams_tui.cli.output import TerminalAsker
from teams_tui.engines.builtin.children import Children

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Invocation:
    location: Location
    options: SessionOptions
    children: Children
    headless: bool = False
    as_json: bool = False
    detaching: Detaching | None = None

    def terms(self) -> Terms:
        return Terms(self.location.context, self.options, None if self.headless else TerminalAsker())

    @property
    def children_to_warm(self) -> Children | None:
        """None for a process that has yet to leave its terminal."""
        return None if self.detaching else self.children
