"""Blocking work that must start at once."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

import anyio
import anyio.to_thread

T = TypeVar("T")
Args = TypeVarTuple("Args")


async def in_thread(function: Callable[[*Args], T], *args: *Args) -> T:
    """Run `function` to its end, even in a cancelled scope, and without queueing for the shared pool of threads."""
    with anyio.CancelScope(shield=True):
        result = await anyio.to_thread.run_sync(function, *args, limiter=anyio.CapacityLimiter(1))
    return result  # noqa: RET504 (mypy knows that a scope may swallow an exception)
