"""Runs one agent's calls to the coding tools."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import anyio
import anyio.to_thread

from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Call
from teams_tui.schema.limits import TOOL_RESULT_BYTES
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.tools.base import Tool, ToolReply
from teams_tui.schema.tools.coding import BASH_TIMEOUT_SECONDS, CODING_TOOLS, Bash, Edit, Find, Grep, Ls, Read, Write
from teams_tui.schema.truncation import cut
from teams_tui.worker.tools.files import Files
from teams_tui.worker.tools.gate import Gate
from teams_tui.worker.tools.pages import PAGE_BYTES
from teams_tui.worker.tools.places import Places
from teams_tui.worker.tools.search import Search
from teams_tui.workspace.commands.run import run_command
from teams_tui.workspace.sandbox.refusals import Refusal, opening, why_outside
from teams_tui.workspace.secrets import mask, newest_secrets, secrets_at
from teams_tui.workspace.threads import in_thread

T = TypeVar("T")


class Toolbox:
    def __init__(self, sandbox: SandboxSpec, gate: Gate) -> None:
        self._sandbox = sandbox
        self._gate = gate
        self._places = Places(sandbox)
        self._files = Files(sandbox.secrets)
        self._writing = anyio.Lock()

    async def run(self, call: Call) -> ToolReply:
        """Carry out one call. Whatever is wrong with it comes back as a reply that is not `ok`."""
        try:
            tool = CODING_TOOLS[call.name].parse(call.arguments)
            reply = await self._bash(tool) if isinstance(tool, Bash) else ToolReply(text=await self._on_files(tool))
        except UserError as error:
            reply = ToolReply(text=str(error), ok=False)
        # A file's name may hold bytes that are not text, and could not be sent to a model.
        text = mask(reply.text, self._sandbox.secrets).encode(errors="replace").decode()
        return ToolReply(text=cut(text, TOOL_RESULT_BYTES), ok=reply.ok)

    async def _bash(self, call: Bash) -> ToolReply:
        reason = self._why_outside(call)
        if reason:
            _obey(await self._gate.approve("command", call.command, reason))
        timeout = call.timeout or BASH_TIMEOUT_SECONDS
        result = await run_command(call.command, self._sandbox, timeout=timeout, outside=bool(reason), limit=PAGE_BYTES)
        lines = [result.output.removesuffix("\n") or "[No output.]"]
        if result.refusal and result.exit_code and not result.timed_out:
            lines.append(await self._after_refusal(result.refusal))
        elif result.refusal and result.refusal.closed:
            lines.append(f"[{result.refusal.words}. To have the user asked, read it in a command of its own.]")
        if result.timed_out:
            lines.append(
                f"[Timed out after {timeout:g} s, and was stopped. If it needs longer, give a larger timeout.]"
            )
        elif result.exit_code:
            lines.append(f"[Exit code {result.exit_code}.]")
        return ToolReply(text="\n".join(lines), ok=result.exit_code == 0)

    def _why_outside(self, call: Bash) -> str | None:
        if call.outside_sandbox:
            return call.outside_sandbox
        if self._sandbox.backend == "none":
            return "There is no sandbox."
        return why_outside(call.command)

    async def _after_refusal(self, refusal: Refusal) -> str:
        """What the model is told of it."""
        if not refusal.closed:
            return (
                f"[The sandbox may have refused this: {refusal.words}. If it is needed, call bash again with "
                "outsideSandbox set to your reason, and the user will be asked.]"
            )
        if denied := await self._gate.approve("read", str(refusal.closed), f"A command failed: {refusal.words}."):
            return f"[The sandbox refused this: {refusal.words}. {denied}]"
        self._sandbox = await in_thread(opening, self._sandbox, refusal.closed)
        self._places, self._files.secrets = Places(self._sandbox), self._sandbox.secrets
        return f"[The sandbox refused this, but the user now lets you read {refusal.closed}. Run it again.]"

    async def _on_files(self, call: Tool) -> str:
        if not isinstance(call, Read | Write | Edit | Grep | Find | Ls):
            raise UserError(f"{call.tool_name} is not a coding tool.")
        try:
            path = await _blocking(lambda: self._places.resolve(call.path), abandon=False)
            return await (self._change(path, call) if isinstance(call, Write | Edit) else self._look(path, call))
        except TimeoutError:
            raise UserError("The search took too long. Simplify the pattern or narrow the path.") from None
        except FileNotFoundError:
            raise UserError(f"{call.path} does not exist. Paths are relative to {self._sandbox.cwd}.") from None
        except NotADirectoryError:
            raise UserError(f"{call.path} is not a folder, or part of its path is not one.") from None

    async def _look(self, path: Path, call: Read | Grep | Find | Ls) -> str:
        if self._places.is_hidden(path):
            raise UserError(f"{call.path} may hold credentials or private state, so agents cannot read it.")
        if not self._places.is_open(path):
            if refusal := await self._gate.approve("read", str(path), "It is outside the project."):
                raise UserError(f"{path} is outside what agents may read. {refusal}")
            self._know_secrets(await in_thread(secrets_at, path))
        self._know_secrets(newest_secrets(self._sandbox.project, str(path), str(path.parent)))
        search = Search(self._places, self._sandbox.secrets)
        match call:
            case Read():
                return await _blocking(lambda: self._files.read(path, call.offset, call.limit))
            case Grep():
                return await _blocking(lambda: search.grep(path, call))
            case Find():
                return await _blocking(lambda: search.find(path, call))
            case Ls():
                return await _blocking(lambda: search.ls(path, call))

    def _know_secrets(self, secrets: set[str]) -> None:
        self._sandbox = self._sandbox.model_copy(update={"secrets": self._sandbox.secrets | secrets})
        self._files.secrets = self._sandbox.secrets

    async def _change(self, path: Path, call: Write | Edit) -> str:
        self._places.check_write(path)
        async with self._writing:
            _obey(await self._gate.may_write(str(path)))
            if isinstance(call, Write):
                await _blocking(lambda: self._files.write(path, call.content), abandon=False)
                return f"Wrote {self._places.show(path)}."
            line = await _blocking(lambda: self._files.edit(path, call.old_text, call.new_text), abandon=False)
            return f"Edited {self._places.show(path)} at line {line}."


def _obey(refusal: str | None) -> None:
    if refusal is not None:
        raise UserError(refusal)


async def _blocking(work: Callable[[], T], *, abandon: bool = True) -> T:
    """Keep the loop free, as it is what notices a cancellation or the parent's death."""
    try:
        return await anyio.to_thread.run_sync(work, abandon_on_cancel=abandon)
    except (UserError, TimeoutError, FileNotFoundError, NotADirectoryError):
        raise
    except Exception as error:
        # A model's patterns and paths reach the system and two parsers, and each has its own ways to fail.
        raise UserError(f"The call failed: {error}") from error
