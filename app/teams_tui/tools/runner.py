"""The one runner of tools, for every engine. What it does around a call follows from the tool's effects."""

import os
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from teams_tui.log import logger
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Call
from teams_tui.schema.events.session import ApprovalKind
from teams_tui.schema.limits import KIB
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.script import Script
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import cut
from teams_tui.tools.base import Effect, Tool, ToolContext
from teams_tui.tools.results import finished
from teams_tui.tools.shell_step import ShellSteps
from teams_tui.tools.table import has_effect
from teams_tui.workspace.commands.checks import is_check
from teams_tui.workspace.commands.run import CommandResult
from teams_tui.workspace.concurrency import in_thread
from teams_tui.workspace.secrets import newest_secrets, secrets_at
from teams_tui.workspace.store.ledger import WriteKind

_WORD = re.compile(r"[\w./@+-]+")
_MOST_WORDS = 40


class Gate(Protocol):
    """What only the session can say. Each refusal is in words for the model."""

    async def approve(self, kind: ApprovalKind, subject: str, reason: str) -> str | None: ...

    def is_allowed(self, command: str) -> bool:
        """Whether the user has approved, in advance, that it runs outside the sandbox."""

    def show_output(self, last_lines: str) -> None:
        """Of the command that is running, for whoever watches."""

    def why_not_write(self, path: str) -> str | None:
        """For a path from the agent's working directory. A teammate may hold a claim on it."""


class Tracker(Protocol):
    """Saves and guards the files around whatever can change them."""

    async def begin(
        self, kind: WriteKind, files: Sequence[str] = (), *, command: str = "", sandboxed: bool = True
    ) -> None: ...

    async def pause(self) -> None:
        """While the user is asked, what changes is their doing."""

    async def resume(self, *, outside: bool) -> None:
        """`outside` says that the command may now leave the sandbox."""

    async def end(self) -> list[str]:
        """Returns what the agent must be told."""


class OwnToolUse(NamedTuple):
    """A call that an outside program carries out itself, if we let it."""

    program: str
    effects: Effect
    paths: Sequence[str]
    subject: str
    """Its command, or else what it is, for the user."""


class ToolRunner:
    """One agent's. It takes one call at a time."""

    def __init__(
        self,
        tools: list[type[Tool]],
        sandbox: SandboxSpec,
        gate: Gate,
        tracker: Tracker,
        instructions_at: Callable[[Sequence[Path]], str],
        *,
        runs_own_tools: bool = False,
    ) -> None:
        """`instructions_at` gives those for these places that the agent has yet to read. It blocks."""
        self.tools = {tool.tool_name: tool for tool in tools}
        self.has_run_commands = False
        self._gate = gate
        self._tracker = tracker
        self._instructions_at = instructions_at
        self._runs_own_tools = runs_own_tools
        self._context = ToolContext(sandbox, self._approve, gate.show_output)
        self._steps = ShellSteps(self._context, gate.is_allowed)
        self._notes: list[str] = []
        """Those of a call that was interrupted go with the next reply."""

    async def run(self, call: Call) -> ToolReply:
        """Whatever is wrong with the call comes back as a reply that is not `ok`."""
        instructions = ""
        try:
            tool = self.tools[call.name].parse(call.arguments)
            paths = await self._resolve(tool.paths())
            reply = await self._run(tool, paths)
            instructions = await self._instructions_for(tool, paths)
        except UserError as error:
            reply = ToolReply(text=str(error), ok=False)
        return finished(reply, self._context.sandbox.secrets, self.take_notes() + instructions)

    async def run_step(self, purpose: str, script: Script) -> CommandResult:
        async with self._tracking():
            await self._begin_command(script.command, only_checks=purpose == "verify")
            return await self._steps.run(purpose, script)

    def take_notes(self) -> str:
        """What the agent must know of its calls' effects, to go at the end of a result."""
        notes, self._notes = self._notes, []
        return "".join(f"\n[{note}]" for note in notes)

    async def permit(self, use: OwnToolUse) -> None:
        """Raises UserError unless it may go ahead. What it changes is tracked until the next call or the turn's end."""
        paths = await self._resolve(use.paths)
        if Effect.RUNS in use.effects:
            await self._require("command", use.subject, f"{use.program} runs it outside our sandbox.")
            if not self._runs_own_tools:
                await self._tracker.begin("command", command=use.subject, sandboxed=False)
        elif Effect.WRITES in use.effects and not has_effect([*self.tools.values()], Effect.WRITES):
            raise UserError("You may not change files. Describe the change instead.")
        elif Effect.WRITES in use.effects and paths:
            self._check_writes(paths)
            if not self._runs_own_tools:
                await self._save(paths)
        elif Effect.READS in use.effects and any(map(self._context.paths.is_hidden, paths)):
            raise UserError("It may hold credentials or private state, so agents cannot read it.")
        elif not (Effect.READS in use.effects and paths and all(map(self._context.paths.is_open, paths))):
            await self._require("tool", cut(use.subject, 4 * KIB), f"{use.program} asks before it uses this.")

    async def _instructions_for(self, tool: Tool, paths: Sequence[Path]) -> str:
        """A command works in the folders that it names."""
        words = _WORD.findall(tool.command_line())[:_MOST_WORDS]
        places = [*paths, *(self._context.paths.cwd / word for word in words)]
        text = await in_thread(self._instructions_at, places) if places else ""
        return text and f"\n\n{text}"

    async def _run(self, tool: Tool, paths: Sequence[Path]) -> ToolReply:
        names, sandbox = tool.paths(), self._context.sandbox
        if Effect.NETWORK in tool.effects and not sandbox.network:
            await self._require(
                "tool", cut(f"{tool.tool_name} {tool.model_dump_json()}", 4 * KIB), "It uses the network."
            )
        if Effect.READS in tool.effects:
            for name, path in zip(names, paths, strict=True):
                await self._check_read(name, path)
        if Effect.WRITES in tool.effects:
            self._check_writes(paths)
        async with self._tracking():
            # A tool that writes, and does not say where, is watched like a command.
            if Effect.RUNS in tool.effects or (Effect.WRITES in tool.effects and not paths):
                await self._begin_command(tool.command_line())
            elif Effect.WRITES in tool.effects:
                await self._save(paths)
            try:
                return await tool.run(self._context, paths)
            except UserError:
                raise
            except Exception as error:
                raise UserError(_explain(error, ", ".join(names), sandbox.cwd)) from error

    @asynccontextmanager
    async def _tracking(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            self._notes += await self._tracker.end()

    async def _begin_command(self, command: str, *, only_checks: bool = False) -> None:
        self.has_run_commands = True
        is_only_check = only_checks or (bool(command) and is_check(command))
        await self._tracker.begin("check" if is_only_check else "command", command=command)

    async def _save(self, paths: Sequence[Path]) -> None:
        try:
            await self._tracker.begin("file", [str(path) for path in paths])
        except UserError as error:
            raise UserError(f"Nothing was written, since it could not be undone. {error}") from None

    async def _resolve(self, names: Sequence[str]) -> list[Path]:
        try:
            return [await in_thread(self._context.paths.resolve, name) for name in names]
        except (OSError, ValueError) as error:
            raise UserError(f"The call failed: {error}") from error

    async def _check_read(self, name: str, path: Path) -> None:
        context = self._context
        if context.paths.is_hidden(path):
            raise UserError(f"{name} may hold credentials or private state, so agents cannot read it.")
        if not context.paths.is_open(path):
            if denied := await self._approve("read", str(path), "It is outside the project."):
                raise UserError(f"{path} is outside what agents may read. {denied}")
            context.add_secrets(await in_thread(secrets_at, path))
        context.add_secrets(await in_thread(newest_secrets, context.sandbox.project, str(path), str(path.parent)))

    def _check_writes(self, paths: Sequence[Path]) -> None:
        for path in paths:
            self._context.paths.check_write(path)
            if objection := self._gate.why_not_write(os.path.relpath(path, self._context.paths.cwd)):
                raise UserError(objection)

    async def _require(self, kind: ApprovalKind, subject: str, reason: str) -> None:
        if denied := await self._approve(kind, subject, reason):
            raise UserError(denied)

    async def _approve(self, kind: ApprovalKind, subject: str, reason: str) -> str | None:
        await self._tracker.pause()
        denied = await self._gate.approve(kind, subject, reason)
        await self._tracker.resume(outside=self._runs_own_tools or (kind == "command" and not denied))
        return denied


def _explain(error: Exception, names: str, cwd: str) -> str:
    """A model's patterns and paths reach the system and two parsers, and each has its own ways to fail."""
    if isinstance(error, TimeoutError):
        return "The search took too long. Simplify the pattern or narrow the path."
    if isinstance(error, FileNotFoundError) and names:
        return f"{names} does not exist. Paths are relative to {cwd}."
    if isinstance(error, NotADirectoryError) and names:
        return f"{names} is not a folder, or part of its path is not one."
    logger.warning("A tool failed", exc_info=error)
    return f"The call failed: {error}"
