"""The shell commands that the core runs itself, shown in the agent's activity like its own."""

import json
import uuid
from dataclasses import replace

from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Call
from teams_tui.schema.events.session import ApprovalKind
from teams_tui.schema.limits import MESSAGE_BYTES
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.tools.base import ToolReply
from teams_tui.session.agents.host import AgentHost
from teams_tui.workspace.commands.run import CommandResult, run_command
from teams_tui.workspace.sandbox.refusals import opening, why_outside
from teams_tui.workspace.threads import in_thread


class ShellSteps:
    """One attempt's `setup`, `run` and `verify`. With no model to ask for them, they ask when they are refused."""

    def __init__(self, host: AgentHost, sandbox: SandboxSpec) -> None:
        self._host = host
        self._sandbox = sandbox
        self._denied: dict[str, str] = {}
        """So that a failing check does not ask again each time."""

    async def run(self, purpose: str, command: str) -> CommandResult:
        """The agent's own time limit bounds it."""
        host, reason = self._host, why_outside(command)
        if self._sandbox.backend == "none" and (
            denied := await host.approve("command", command, "There is no sandbox.")
        ):
            raise UserError(f"`{command}` was not run: there is no sandbox, so it needs approval. {denied}")
        call = Call(id=uuid.uuid4().hex, name=purpose, arguments=json.dumps({"command": command}))
        await host.begin_tool(call)
        asks_first = self._sandbox.backend != "none" and (reason or host.is_allowed(command))
        outside = bool(asks_first) and not await self._ask("command", command, reason or "It is allowed.")
        result = await self._run(purpose, command, outside)
        while result.refusal and result.exit_code:
            words, closed = result.refusal
            reason = f"`{purpose}` failed, and the sandbox may be why: {words}."
            if denied := await (
                self._ask("read", str(closed), reason) if closed else self._ask("command", command, reason)
            ):
                result = replace(
                    result, output=f"{result.output}\n[The sandbox may have refused this: {words}. {denied}]"
                )
                break
            if closed:
                self._sandbox = await in_thread(opening, self._sandbox, closed)
            result = await self._run(purpose, command, outside=not closed)
        reply = await host.after_tool(ToolReply(text=result.output, ok=result.exit_code == 0))
        host.end_tool(call, reply)
        return result

    async def _run(self, purpose: str, command: str, outside: bool) -> CommandResult:
        sandbox = self._sandbox
        if purpose == "setup":
            sandbox = sandbox.model_copy(update={"write": True, "paths": (".",)})
        return await run_command(command, sandbox, timeout=None, outside=outside, limit=MESSAGE_BYTES)

    async def _ask(self, kind: ApprovalKind, subject: str, reason: str) -> str | None:
        if kind == "read" and subject in self._sandbox.readable:
            return "It is open already."
        if subject not in self._denied and (denied := await self._host.approve(kind, subject, reason)):
            self._denied[subject] = denied
        return self._denied.get(subject)
