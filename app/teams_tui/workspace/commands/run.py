"""The one way in which a shell command is run: an agent's `bash`, and `verify`, `setup` and `run`."""

import os
from collections.abc import Callable
from dataclasses import dataclass

import anyio
import anyio.to_thread

from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import TOOL_RESULT_BYTES
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.workspace.commands.output import Output
from teams_tui.workspace.commands.shell import CHUNK_BYTES, Shell
from teams_tui.workspace.concurrency import in_thread, sleep_awake
from teams_tui.workspace.sandbox import overlays
from teams_tui.workspace.sandbox.refusals import Refusal, find_refusal
from teams_tui.workspace.secrets import newest_secrets, url_passwords

_COULD_NOT_START = 126
_TIMED_OUT = 124
# Enough to empty the largest pipe, yet an end to it if a background process keeps printing.
_LAST_CHUNKS = 16
_SHOW_SECONDS = 0.2

ShowOutput = Callable[[str], None]
"""Is given the last lines of a command that is running, now and then."""


@dataclass(frozen=True)
class CommandResult:
    exit_code: int
    output: str
    timed_out: bool = False
    refusal: Refusal | None = None
    """What the sandbox seems to have refused."""
    stdout: str | None = None
    """If that was kept apart from `output`."""


async def run_command(
    command: str,
    sandbox: SandboxSpec,
    *,
    timeout: float | None,
    outside: bool = False,
    limit: int = TOOL_RESULT_BYTES,
    show: ShowOutput | None = None,
) -> CommandResult:
    """Run `command` in bash, in the sandbox unless `outside`, and return at most `limit` bytes of its output.

    A timeout (in seconds) or cancellation ends all that the command started. What a finished command leaves
    in the background runs on until `end_tree(sandbox.tree)`. Asking the user first is the caller's job.
    """
    backend = "none" if outside else sandbox.backend
    await anyio.lowlevel.checkpoint_if_cancelled()
    try:
        shell = await in_thread(Shell, command, sandbox, backend)
    except (UserError, OSError, UnicodeError) as error:
        return CommandResult(_COULD_NOT_START, f"The command could not start. {error}")
    # The address of a proxy or a package index is allow-listed, and may hold a password.
    secrets = sandbox.secrets | url_passwords(" ".join(sandbox.environment.values()))
    output = Output(limit, secrets | newest_secrets(sandbox.project, sandbox.cwd))
    code = None
    try:
        code = await _follow(shell, output, timeout, show)
    finally:
        await in_thread(_finish, shell, output, code is None)
    text = await in_thread(output.text, limit)
    refusal = await in_thread(find_refusal, command, text, sandbox) if backend != "none" and (text or code) else None
    if (
        code
        and backend == "bubblewrap"
        and sandbox.write
        and await in_thread(overlays.flatten_after_failure, text, sandbox)
    ):
        text += "\n[A dependency folder was a mount, and is now a plain folder. Run it again.]"
    # A pipe hides a failure, and a closed file can look like a missing one. Other refusals speak for themselves.
    if code == 0 and refusal and not refusal.closed:
        refusal = None
    return CommandResult(_TIMED_OUT if code is None else code, text, code is None, refusal)


async def _follow(shell: Shell, output: Output, timeout: float | None, show: ShowOutput | None) -> int | None:
    """Collect output until the shell exits, which may be long before or after the pipe closes. None: time ran out."""
    code = None

    async def collect() -> None:
        while True:
            await anyio.wait_readable(shell.output)
            if not _take(shell, output):
                return

    async def keep_showing(show: ShowOutput) -> None:
        shown = 0
        while True:
            await anyio.sleep(_SHOW_SECONDS)
            if output.size > shown:
                shown = output.size
                show(output.last_lines())

    async def expire(seconds: float) -> None:
        await sleep_awake(seconds)
        group.cancel_scope.cancel()

    async with anyio.create_task_group() as group:
        group.start_soon(collect)
        if show:
            group.start_soon(keep_showing, show)
        if timeout is not None:
            group.start_soon(expire, timeout)
        code = await anyio.to_thread.run_sync(shell.wait, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))
        group.cancel_scope.cancel()
    return code


def _finish(shell: Shell, output: Output, cut_short: bool) -> None:
    if cut_short:
        shell.end()
    for _ in range(_LAST_CHUNKS):
        if not _take(shell, output):
            break
    shell.close()


def _take(shell: Shell, output: Output) -> bool:
    try:
        chunk = os.read(shell.output, CHUNK_BYTES)
    except BlockingIOError:
        return False
    output.add(chunk)
    return bool(chunk)
