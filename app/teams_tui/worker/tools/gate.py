"""What the coding tools must ask the core."""

from typing import Literal, Protocol


class Gate(Protocol):
    """Each answer is None for yes, or else the refusal to give the model."""

    async def approve(self, kind: Literal["command", "read"], subject: str, reason: str) -> str | None:
        """May this command run outside the sandbox, or this absolute path outside the project be read?"""

    async def may_write(self, path: str) -> str | None:
        """May this absolute path be written now? A teammate may hold a claim on it."""
