"""All that a console knows of a session."""

from collections.abc import AsyncIterator
from contextlib import AbstractContextManager
from typing import Protocol

from teams_tui.rules.state import State
from teams_tui.schema.commands.base import UserCommand
from teams_tui.schema.events.base import Delta, Record

Update = Record | Delta


class SessionClient(Protocol):
    @property
    def state(self) -> State:
        """Read-only, and never behind the updates that have been handed out."""

    async def send(self, command: UserCommand) -> str:
        """Carry out a command and return its reply, or raise UserError."""

    def follow(self) -> AbstractContextManager[AsyncIterator[list[Update]]]:
        """What happens from now on. Each batch holds all that came since the last one was taken."""

    async def past(self) -> list[Record]:
        """Every event so far but the agents' history entries. Drop repeats of followed ones by `seq`."""

    async def history(self, agent: str) -> list[Record]:
        """One agent's entries so far, without blobs. Drop repeats of followed ones by `seq`."""
