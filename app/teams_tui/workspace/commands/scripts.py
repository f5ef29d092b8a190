"""A plan's command, run with its variables, its `$UPSTREAM` file and maybe its standard output kept apart."""

import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from teams_tui.schema.limits import MESSAGE_BYTES
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.script import Script
from teams_tui.schema.truncation import cut
from teams_tui.workspace.commands.run import CommandResult, ShowOutput, run_command
from teams_tui.workspace.concurrency import in_thread
from teams_tui.workspace.secrets import mask, newest_secrets


async def run_script(script: Script, sandbox: SandboxSpec, *, outside: bool, show: ShowOutput) -> CommandResult:
    """The command can replace both files, so they are used only through our own descriptors."""
    Path(sandbox.temp).mkdir(mode=0o700, parents=True, exist_ok=True)
    with _file(sandbox) as upstream, _file(sandbox) as stdout:
        try:
            upstream.write(script.upstream.encode())
            upstream.flush()
            environment = {**sandbox.environment, **dict(script.variables), "UPSTREAM": upstream.name}
            command = f"exec >{shlex.quote(stdout.name)}; {script.command}" if script.keeps_stdout else script.command
            given = sandbox.model_copy(update={"environment": environment})
            result = await run_command(command, given, timeout=None, outside=outside, limit=MESSAGE_BYTES, show=show)
            return replace(result, stdout=await in_thread(_read, stdout, sandbox)) if script.keeps_stdout else result
        finally:
            for file in (upstream, stdout):
                with suppress(OSError):
                    Path(file.name).unlink()


def _file(sandbox: SandboxSpec) -> IO[bytes]:
    return NamedTemporaryFile(dir=sandbox.temp, suffix=".json", delete=False)


def _read(file: IO[bytes], sandbox: SandboxSpec) -> str:
    """It is masked before it is cut, so that no cut leaves half of a secret."""
    text = file.read(2 * MESSAGE_BYTES).decode(errors="replace")
    return cut(mask(text, sandbox.secrets | newest_secrets(sandbox.project, sandbox.cwd)), MESSAGE_BYTES)
