"""Tools that need the user's keys or logins. They run in the session, and never on a Machine."""

from typing import NamedTuple, Protocol

from teams_tui.schema.tools.base import ToolReply, ToolSpec
from teams_tui.tools.base import Approve


class Caller(NamedTuple):
    """The agent that makes a call."""

    approve: Approve
    secrets: frozenset[str]


class ConnectedTool(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    async def run(self, arguments: str, caller: Caller) -> ToolReply:
        """`arguments` are JSON as the model wrote it. A UserError goes back to the model."""
