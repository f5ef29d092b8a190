"""Where each agent works on this machine, and when its files are saved."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cache, partial
from pathlib import Path

from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.config.user_instructions import users_instructions
from teams_tui.machines.base import Recorder, Spawn, StepResult
from teams_tui.machines.local.attachments import attachments
from teams_tui.machines.local.change_tracker import ChangeTracker
from teams_tui.machines.local.facts import facts_for_the_leader
from teams_tui.machines.local.in_place import InPlace
from teams_tui.machines.local.instructions import Instructions
from teams_tui.machines.local.leftovers import leftover_trials
from teams_tui.machines.local.sandbox_specs import AgentFolders, SandboxSpecs
from teams_tui.machines.local.workspace import LocalWorkspace
from teams_tui.machines.local.worktrees import Worktrees
from teams_tui.rules.changes import owner_of
from teams_tui.rules.graph.kinds.table import kind_of
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Agent, Job
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.limits import KIB
from teams_tui.schema.sandbox_spec import Backend, SandboxSpec
from teams_tui.schema.script import Script
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import listed
from teams_tui.tools.runner import Gate
from teams_tui.workspace.commands.run import run_command
from teams_tui.workspace.concurrency import in_thread
from teams_tui.workspace.processes import PUT_BACK, Watchdog
from teams_tui.workspace.project.stores import project_of, recover

_USERS_OUTPUT_BYTES = 16 * KIB


def _worktree_job(agent: Agent) -> Job | None:
    if isinstance(agent, Task) and not kind_of(agent).needs_files:
        return None
    return agent.job if agent.job and agent.job.worktree else None


class LocalMachine:
    def __init__(self, context: Context, recorder: Recorder, spawn: Spawn) -> None:
        self._context = context
        self._recorder = recorder
        self._specs = SandboxSpecs(context, recorder.state, recorder.folder)
        self._worktrees = Worktrees(context, recorder, spawn)
        self._users_instructions = cache(partial(users_instructions, context.home, context.environ))
        self._watchdog = Watchdog(self._specs.mark, recorder.folder, context.home.guards)

    def close(self) -> None:
        """Ends every process of the session."""
        try:
            self._watchdog.close()
        finally:
            self._specs.close()

    def process_mark(self) -> str:
        """No process that is started under it outlives the session."""
        self._watchdog.start()
        return self._specs.mark

    @asynccontextmanager
    async def prepare(self, agent: Agent, gate: Gate, *, runs_own_tools: bool) -> AsyncIterator[LocalWorkspace]:
        self._watchdog.start()
        sandbox = await self._specs.make(agent, await self._place(agent, runs_own_tools))
        worktrees = self._worktrees if _worktree_job(agent) else None
        tracker = ChangeTracker(self._context, self._recorder, agent, sandbox, worktrees, self._specs.loans)
        instructions = self._instructions(agent, sandbox)
        workspace = LocalWorkspace(
            agent, sandbox, gate, tracker, worktrees, instructions, runs_own_tools=runs_own_tools
        )
        try:
            yield workspace
        finally:
            await workspace.close()

    def _instructions(self, agent: Agent, sandbox: SandboxSpec) -> Instructions:
        return Instructions(sandbox, partial(self._users_instructions, agent.profile.choice.engine_name))

    async def _place(self, agent: Agent, runs_own_tools: bool) -> AgentFolders:
        root, cwd = project_of(agent.job, self._context.project), Path(agent.profile.cwd)
        if not (job := _worktree_job(agent)):
            return AgentFolders(root, cwd)
        worktree = await self._worktrees.enter(
            agent, job, may_mount=not runs_own_tools and await self._may_mount(agent)
        )
        return AgentFolders(worktree.path, worktree.twin_of(cwd), worktree)

    async def _may_mount(self, agent: Agent) -> bool:
        """Installers rename and remove what an overlay will not let them. A team's commands overlap.

        The user's own editor and shell would see no mount.
        """
        if not isinstance(agent, Task) or agent.profile.network or agent.job.setup or agent.plan.team:
            return False
        is_by_hand = agent.working and agent.attempts[-1].mode == "by_hand"
        return not is_by_hand and await self.backend() == "bubblewrap"

    async def try_checks(
        self, agent: Agent, gate: Gate, commits: Sequence[str], checks: Sequence[Script]
    ) -> list[tuple[str, StepResult]]:
        self._watchdog.start()
        async with self._worktrees.for_trial(agent, commits, may_mount=await self._may_mount(agent)) as worktree:
            folders = AgentFolders(worktree.path, worktree.twin_of(Path(agent.profile.cwd)), worktree, is_trial=True)
            sandbox = await self._specs.make(agent, folders)
            tracker = ChangeTracker(self._context, self._recorder, agent, sandbox, None, self._specs.loans)
            instructions = self._instructions(agent, sandbox)
            workspace = LocalWorkspace(agent, sandbox, gate, tracker, None, instructions, runs_own_tools=False)
            setup = agent.job.setup if agent.job else None
            results = []
            try:
                for purpose, script in [
                    *([("setup", Script(setup))] if setup else []),
                    *(("verify", c) for c in checks),
                ]:
                    results.append((script.command, await workspace.run_step(purpose, script)))
                    if results[-1][1].exit_code:
                        break
            finally:
                await workspace.close()
        return results

    async def run_for_user(self, command: str) -> StepResult:
        self._watchdog.start()
        result = await run_command(command, await self._specs.for_user(), timeout=None, limit=_USERS_OUTPUT_BYTES)
        return StepResult(result.exit_code, result.output, "")

    async def attachments(self, text: str) -> ToolReply:
        return await attachments(text, await self._specs.for_user())

    async def describe(self) -> str:
        return await run_sync(facts_for_the_leader, self._context.project, await self.backend())

    async def save(self, agent: Agent) -> str | None:
        if not _worktree_job(agent):
            return None
        if not isinstance(agent, Task):
            self._worktrees.save_soon(agent)
            return None
        try:
            problem = await self._worktrees.save(agent, remove=True)
        except UserError as error:
            return str(error)
        left = agent.changes.unresolved if agent.changes else ()
        return problem or (f"it left the conflicts in {listed(left)} unresolved" if left else None)

    def holds_files_of(self, job: Job) -> bool:
        changes = self._recorder.state.changes.get(job.id)
        return changes is not None and changes.path is not None

    async def put_away(self, job: Job) -> None:
        self._worktrees.forget_base(job)
        if self.holds_files_of(job):
            member = next(agent for agent in self._recorder.state.agents.values() if agent.job is job)
            await self._worktrees.save(member, remove=True)

    async def recover(self) -> None:
        recorder, state = self._recorder, self._recorder.state
        notes = [await in_thread(recover, self._context, self._context.project)]
        if (put_back := recorder.folder / PUT_BACK).exists():
            notes.append(put_back.read_text())
            put_back.unlink()
        for trial in leftover_trials(self._context, state):
            await in_thread(trial.remove)
        if any(notes):
            recorder.record(*(Noticed(text=note) for note in notes if note))
        for began in [began for changes in state.changes.values() for began in changes.writing.values()]:
            await InPlace(self._context, recorder, state.agents[began.agent]).end(began.write)

    async def save_all(self) -> None:
        state = self._recorder.state
        owners = {owner_of(agent): agent for agent in state.agents.values()}
        for owner, agent in owners.items():
            if owner in state.changes and (problem := await self._worktrees.save(agent, remove=False)):
                self._recorder.record(Noticed(text=problem))
        self._worktrees.tidy()

    async def backend(self) -> Backend:
        return await self._specs.backend()

    async def secrets(self) -> frozenset[str]:
        return await self._specs.secrets()
