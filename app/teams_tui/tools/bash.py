"""The `bash` tool."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from teams_tui.schema.errors import UserError
from teams_tui.schema.tools.base import ToolReply
from teams_tui.tools.base import Effect, Tool, ToolContext
from teams_tui.tools.support.pages import PAGE_BYTES
from teams_tui.workspace.commands.run import run_command
from teams_tui.workspace.sandbox.refusals import Refusal, why_outside

BASH_TIMEOUT_SECONDS = 600


class Bash(Tool):
    """Run a command in a new shell in the working directory, with no input, and get its output and exit code.

    It runs in a sandbox. Keep scratch files in $TMPDIR. Start a server and its client in the same command.
    """

    tool_name = "bash"
    effects = Effect.RUNS

    command: str
    timeout: float | None = Field(default=None, gt=0, description=f"In seconds; default {BASH_TIMEOUT_SECONDS}")
    outside_sandbox: str | None = Field(
        default=None,
        description="Leave out unless the sandbox refused something you need. Then give the reason, "
        "and the user is asked to let this one command run outside it",
    )

    def command_line(self) -> str:
        return self.command

    async def run(self, context: ToolContext, paths: Sequence[Path]) -> ToolReply:
        reason = self.outside_sandbox or why_outside(self.command, context.sandbox)
        if reason and (denied := await context.approve("command", self.command, reason)):
            raise UserError(denied)
        timeout = _in_seconds(self.timeout or BASH_TIMEOUT_SECONDS)
        result = await run_command(
            self.command,
            context.sandbox,
            timeout=timeout,
            outside=bool(reason),
            limit=PAGE_BYTES,
            show=context.show_output,
        )
        lines = [result.output.removesuffix("\n") or "[No output.]"]
        if result.refusal and result.exit_code and not result.timed_out:
            lines.append(await _after_refusal(context, result.refusal))
        elif result.refusal and result.refusal.closed:
            lines.append(f"[{result.refusal.words}. To have the user asked, read it in a command of its own.]")
        if result.timed_out and self.timeout and timeout != self.timeout:
            lines.append(
                f"[Timed out after {timeout:g} s: {self.timeout:.0f} was taken for milliseconds. "
                f"If you meant seconds, give {self.timeout * 1000:.0f}.]"
            )
        elif result.timed_out:
            lines.append(
                f"[Timed out after {timeout:g} s, and was stopped. If it needs longer, give a larger timeout.]"
            )
        elif result.exit_code:
            lines.append(f"[Exit code {result.exit_code}.]")
        return ToolReply(text="\n".join(lines), ok=result.exit_code == 0, ran=not result.timed_out)


def _in_seconds(timeout: float) -> float:
    """Other agents' tools take milliseconds, which come in thousands. Long times in seconds come in hours."""
    return timeout / 1000 if timeout >= 2000 and timeout % 500 == 0 else timeout


async def _after_refusal(context: ToolContext, refusal: Refusal) -> str:
    """What the model is told of it."""
    if not refusal.closed:
        return (
            f"[The sandbox may have refused this: {refusal.words}. If it is needed, call bash again with "
            "outsideSandbox set to your reason, and the user will be asked.]"
        )
    if denied := await context.approve("read", str(refusal.closed), f"A command failed: {refusal.words}."):
        return f"[The sandbox refused this: {refusal.words}. {denied}]"
    await context.open(refusal.closed)
    return f"[The sandbox refused this, but the user now lets you read {refusal.closed}. Run it again.]"
