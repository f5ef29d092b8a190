"""An agent program's process, which speaks lines of JSON on its standard input and output."""

import json
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import Process as Spawned
from anyio.streams.buffered import BufferedByteReceiveStream

from teams_tui.log import logger
from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import KIB, MB
from teams_tui.workspace.process_tree import Tree
from teams_tui.workspace.processes import end_tree, tree_environment

Json = dict[str, Any]

_LINE_BYTES = 128 * MB
_STDERR_BYTES = 16 * KIB
_LAST_LINES = 8
_EXIT_SECONDS = 1


class Process:
    def __init__(self, name: str, spawned: Spawned) -> None:
        assert spawned.stdin and spawned.stdout
        self.pid = spawned.pid
        self._name = name
        self._spawned = spawned
        self._stdin = spawned.stdin
        self._stdout = BufferedByteReceiveStream(spawned.stdout)
        self._sending = anyio.Lock(fast_acquire=True)
        self._stderr = b""
        self._drained = anyio.Event()

    @property
    def alive(self) -> bool:
        return self._spawned.returncode is None

    async def send(self, message: Json) -> None:
        """Sending to a program that has gone does nothing: the reader finds out, and can say why."""
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
            async with self._sending:
                await self._stdin.send(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Json | None:
        """The next message, or None when there are no more. A wrapper's banner is kept with what went to stderr."""
        while True:
            try:
                line = await self._stdout.receive_until(b"\n", _LINE_BYTES)
            except (anyio.IncompleteRead, anyio.DelimiterNotFound, anyio.ClosedResourceError):
                return None
            with suppress(ValueError):
                if isinstance(message := json.loads(line), dict):
                    return message
            self._keep(line + b"\n")

    async def close(self) -> None:
        await self._stdin.aclose()

    async def leave(self) -> None:
        """Give an idle program a moment to save its conversation."""
        with anyio.move_on_after(_EXIT_SECONDS):
            await self.close()
            await self._spawned.wait()

    async def drain(self) -> None:
        assert self._spawned.stderr
        async for chunk in self._spawned.stderr:
            self._keep(chunk)
        self._drained.set()

    def _keep(self, output: bytes) -> None:
        self._stderr = (self._stderr + output)[-_STDERR_BYTES:]

    def failure(self, what: str) -> UserError:
        lines = [line for line in self._stderr.decode(errors="replace").splitlines() if line.strip()]
        last_words = "\n".join([line for line in lines if not line.startswith("    at ")][-_LAST_LINES:])
        logger.error("%s %s. Its standard error ends:\n%s", self._name, what, "\n".join(lines))
        return UserError(f"{self._name} {what}: {last_words}".removesuffix(": "))

    async def death(self) -> UserError:
        with anyio.move_on_after(_EXIT_SECONDS):
            await self._spawned.wait()
            await self._drained.wait()
        match self._spawned.returncode:
            case None:
                return self.failure("stopped answering")
            case code if code < 0:
                return self.failure(f"was killed by {signal.Signals(-code).name}")
            case code:
                return self.failure(f"exited with status {code}")


@asynccontextmanager
async def spawn(
    name: str, command: Sequence[str], cwd: str | Path, environment: Mapping[str, str], mark: str
) -> AsyncIterator[Process]:
    """Leaving ends it and everything else that was started under `mark`."""
    with anyio.CancelScope(shield=True):
        try:
            spawned = await anyio.open_process(
                command, cwd=cwd, env={**environment, **tree_environment(mark)}, start_new_session=True
            )
        except OSError as error:
            raise UserError(f"{name} could not be started: {error}") from None
    Tree(mark).stamp(spawned.pid)
    process = Process(name, spawned)
    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(process.drain)
            yield process
            await process.leave()
            tasks.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            await end_tree(mark, *([spawned.pid] if process.alive else []))
            await spawned.aclose()
