"""Running work beside the event loop's current task."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar, TypeVarTuple

import anyio
import anyio.from_thread
import anyio.to_thread
from anyio.abc import TaskGroup

from teams_tui.schema.errors import root_cause

T = TypeVar("T")
Args = TypeVarTuple("Args")

HEARTBEAT_SECONDS = 1.0


async def sleep_awake(seconds: float) -> None:
    """A stretch for which this process is suspended counts as one heartbeat, however long it is."""
    while seconds > 0:
        await anyio.sleep(step := min(seconds, HEARTBEAT_SECONDS))
        seconds -= step


async def in_thread(function: Callable[[*Args], T], *args: *Args) -> T:
    """Run `function` to its end, even in a cancelled scope, and without queueing for the shared pool of threads."""
    with anyio.CancelScope(shield=True):
        result = await anyio.to_thread.run_sync(function, *args, limiter=anyio.CapacityLimiter(1))
    return result  # noqa: RET504 (mypy knows that a scope may swallow an exception)


@asynccontextmanager
async def task_group() -> AsyncIterator[TaskGroup]:
    """For helpers of a block: they end when it does, and an error comes out as itself and not in a group."""
    try:
        async with anyio.create_task_group() as tasks:
            yield tasks
            tasks.cancel_scope.cancel()
    except BaseExceptionGroup as errors:
        raise root_cause(errors) from None


def block_on(function: Callable[[*Args], Awaitable[T]], *args: *Args) -> T:
    """On a loop of its own in another thread, so that it also works where one runs already, as in a notebook."""
    with anyio.from_thread.start_blocking_portal() as portal:
        return portal.call(function, *args)
