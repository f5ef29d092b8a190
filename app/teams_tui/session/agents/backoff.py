"""When a provider is in trouble, all of its agents wait together."""

import random

import anyio

from teams_tui.schema.limits import LONGEST_RETRY_SECONDS

_RETRIES = 7
_RETRIES_WHEN_TOLD = 20
_FIRST_SECONDS = 0.5
_LONGEST_SECONDS = 16


class BackOff:
    def __init__(self) -> None:
        self.cause = ""
        self._until = 0.0

    @property
    def left(self) -> float:
        return max(0.0, self._until - anyio.current_time())

    def failed(self, cause: str, failures: int, retry_after: float | None) -> bool:
        """Note one agent's failure, its `failures`th in a row. False: that agent should give up."""
        if failures > (_RETRIES_WHEN_TOLD if retry_after else _RETRIES) or (retry_after or 0) > LONGEST_RETRY_SECONDS:
            return False
        seconds = retry_after or min(_LONGEST_SECONDS, _FIRST_SECONDS * 2 ** (failures - 1)) * random.uniform(0.5, 1)
        if seconds > self.left:
            self.cause, self._until = cause, anyio.current_time() + seconds
        return True

    async def wait(self) -> None:
        """Waiters leave a little apart, so that they do not strike the provider all at once."""
        while left := self.left:
            await anyio.sleep(left + random.uniform(0, min(2, left / 4)))
