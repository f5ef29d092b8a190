"""A task's `setup`, `run` or `verify`. With no model to ask for it, it asks by itself when the sandbox refuses it."""

import shlex
from collections.abc import Callable
from dataclasses import replace

from teams_tui.schema.errors import UserError
from teams_tui.schema.events.session import ApprovalKind
from teams_tui.schema.script import Script
from teams_tui.tools.base import ToolContext
from teams_tui.workspace.commands.run import CommandResult
from teams_tui.workspace.commands.scripts import run_script
from teams_tui.workspace.sandbox.refusals import why_outside


def _values_in(script: Script) -> str:
    """For the user, who cannot judge a command without them."""
    return "".join(f"\n{name}={shlex.quote(value)}" for name, value in script.variables if name in script.command)


class ShellSteps:
    """One attempt's. The agent's own time limit bounds them."""

    def __init__(self, context: ToolContext, is_allowed: Callable[[str], bool]) -> None:
        self._context = context
        self._is_allowed = is_allowed
        self._denied: dict[str, str] = {}
        """So that a failing check does not ask again each time."""

    async def run(self, purpose: str, script: Script) -> CommandResult:
        command = script.command
        result = await self._run(purpose, script, outside=await self._starts_outside(script))
        while result.refusal and result.exit_code:
            words, closed = result.refusal
            reason = f"`{purpose}` failed, and the sandbox may be why: {words}.{_values_in(script)}"
            if closed:
                denied = await self._ask("read", str(closed), reason)
            else:
                denied = await self._ask("command", command, reason)
            if denied:
                return replace(
                    result, output=f"{result.output}\n[The sandbox may have refused this: {words}. {denied}]"
                )
            if closed:
                await self._context.open(closed)
            result = await self._run(purpose, script, outside=not closed)
        return result

    async def _starts_outside(self, script: Script) -> bool:
        sandbox, command = self._context.sandbox, script.command
        reason = why_outside(command, sandbox)
        if not reason and not self._is_allowed(command):
            return False
        denied = await self._ask("command", command, (reason or "It is allowed.") + _values_in(script))
        if denied and sandbox.backend == "none":
            raise UserError(f"`{command}` was not run: there is no sandbox, so it needs approval. {denied}")
        return not denied

    async def _run(self, purpose: str, script: Script, *, outside: bool) -> CommandResult:
        sandbox = self._context.sandbox
        if purpose == "setup":
            sandbox = sandbox.model_copy(update={"write": True, "paths": (".",)})
        return await run_script(script, sandbox, outside=outside, show=self._context.show_output)

    async def _ask(self, kind: ApprovalKind, subject: str, reason: str) -> str | None:
        if kind == "read" and subject in self._context.sandbox.readable:
            return "It is open already."
        if subject not in self._denied and (denied := await self._context.approve(kind, subject, reason)):
            self._denied[subject] = denied
        return self._denied.get(subject)
