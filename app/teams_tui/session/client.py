"""All that the console and the API know of a live session, in this process or in another."""

from collections.abc import AsyncIterator, Callable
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

    @property
    def is_done(self) -> bool:
        """Whether no work is under way or waiting."""

    async def until(self, condition: Callable[[], object]) -> None:
        """The condition is one on `state`."""

    async def send(self, command: UserCommand) -> str:
        """Carry out a command and return its reply, or raise an Error."""

    def follow(self) -> AbstractContextManager[AsyncIterator[list[Update]]]:
        """What happens from now on. Each batch holds all that came since the last one was taken."""

    async def past(self, after: int = 0) -> list[Record]:
        """Every event so far but the agents' history entries. Drop repeats of followed ones by `seq`."""

    async def history(self, agent: str) -> list[Record]:
        """One agent's entries so far, without blobs. Drop repeats of followed ones by `seq`."""
