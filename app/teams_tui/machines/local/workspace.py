"""One agent's place of work on this machine."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext

from anyio.to_thread import run_sync

from teams_tui.machines.base import StepResult
from teams_tui.machines.local.change_tracker import ChangeTracker
from teams_tui.machines.local.facts import facts_of_place
from teams_tui.machines.local.instructions import Instructions
from teams_tui.machines.local.skills import skill_list
from teams_tui.machines.local.worktrees import Worktrees
from teams_tui.rules.state import Agent
from teams_tui.schema.agent_spec import WorkspaceInfo
from teams_tui.schema.events.entries import Call
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.script import Script
from teams_tui.schema.tools.base import ToolReply
from teams_tui.tools.base import Effect
from teams_tui.tools.runner import Gate, OwnToolUse, ToolRunner
from teams_tui.tools.table import has_effect, tools_of
from teams_tui.workspace.processes import end_tree


class LocalWorkspace:
    def __init__(
        self,
        agent: Agent,
        sandbox: SandboxSpec,
        gate: Gate,
        tracker: ChangeTracker,
        worktrees: Worktrees | None,
        instructions: Instructions,
        *,
        runs_own_tools: bool,
    ) -> None:
        tools = tools_of(agent.profile.role, may_write=sandbox.write)
        self.tools = tuple(tool.spec() for tool in tools)
        self.info = WorkspaceInfo(
            cwd=sandbox.cwd,
            folders=(sandbox.root, sandbox.project),
            may_write=sandbox.write,
            network=sandbox.network,
            backend=sandbox.backend,
            environment=sandbox.environment,
            secrets=sandbox.secrets,
            process_mark=sandbox.tree,
        )
        self.tracker = tracker
        self._agent = agent
        self._runs_commands = has_effect(tools, Effect.RUNS)
        self._sandbox = sandbox
        self._worktrees = worktrees
        self._runs_own_tools = runs_own_tools
        self._instructions = instructions
        self._runner = ToolRunner(tools, sandbox, gate, tracker, instructions.for_places, runs_own_tools=runs_own_tools)

    async def project_instructions(self) -> str:
        def gather() -> str:
            facts = facts_of_place(self._agent, self._sandbox, runs_commands=self._runs_commands)
            skills = skill_list(self._sandbox, self._instructions.guard)
            return "\n\n".join(filter(None, [self._instructions.for_the_start(), skills, facts]))

        return await run_sync(gather) if self.tools else ""

    def forget_conversation(self) -> None:
        self._instructions.forget_nested()

    async def set_up(self, run: Callable[[str], Awaitable[None]]) -> None:
        job = self._agent.job
        if self._worktrees and job and (command := job.setup):
            await self._worktrees.set_up(self._agent, lambda: run(command))

    async def run_tool(self, call: Call) -> ToolReply:
        return await self._runner.run(call)

    async def run_step(self, purpose: str, script: Script) -> StepResult:
        worktrees = self._worktrees if purpose == "verify" and self._sandbox.write else None
        async with worktrees.checking(self._agent) if worktrees else nullcontext():
            result = await self._runner.run_step(purpose, script)
        return StepResult(result.exit_code, result.output, self._runner.take_notes(), result.stdout)

    async def tree(self) -> str:
        return await self._worktrees.tree(self._agent) if self._worktrees else ""

    async def permit(self, use: OwnToolUse) -> None:
        await self._runner.permit(use)

    @asynccontextmanager
    async def agent_at_work(self) -> AsyncIterator[None]:
        if self._runs_own_tools:  # Nothing says when it changes files.
            await self.tracker.begin("command", sandboxed=False)
        yield
        await self.tracker.end()

    async def end_turn(self) -> None:
        await self.tracker.end_turn()

    async def close(self) -> None:
        if self._runner.has_run_commands or self._runs_own_tools:
            await end_tree(self._sandbox.tree)
        await self.tracker.close()
