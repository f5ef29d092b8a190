"""Where each agent works on this machine, and when its files are saved."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.machines.base import Recorder, Spawn
from teams_tui.machines.local.change_tracker import ChangeTracker
from teams_tui.machines.local.in_place import InPlace
from teams_tui.machines.local.sandbox_specs import AgentFolders, SandboxSpecs
from teams_tui.machines.local.workspace import LocalWorkspace
from teams_tui.machines.local.worktrees import Worktrees
from teams_tui.rules.changes import owner_of
from teams_tui.rules.graph.kinds.table import kind_of
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Agent, Job
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.sandbox_spec import Backend
from teams_tui.tools.runner import Gate
from teams_tui.workspace.concurrency import in_thread
from teams_tui.workspace.processes import PUT_BACK, Watchdog
from teams_tui.workspace.project.stores import project_of, recover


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
        self._watchdog = Watchdog(self._specs.mark, recorder.folder, context.home.guards)

    def close(self) -> None:
        """Ends every process of the session."""
        try:
            self._watchdog.close()
        finally:
            self._specs.close()

    @asynccontextmanager
    async def prepare(self, agent: Agent, gate: Gate, *, runs_own_tools: bool) -> AsyncIterator[LocalWorkspace]:
        self._watchdog.start()
        sandbox = await self._specs.make(agent, await self._place(agent, runs_own_tools))
        worktrees = self._worktrees if _worktree_job(agent) else None
        tracker = ChangeTracker(self._context, self._recorder, agent, sandbox, worktrees, self._specs.loans)
        workspace = LocalWorkspace(agent, sandbox, gate, tracker, worktrees, runs_own_tools=runs_own_tools)
        try:
            yield workspace
        finally:
            await workspace.close()

    async def _place(self, agent: Agent, runs_own_tools: bool) -> AgentFolders:
        root, cwd = project_of(agent.job, self._context.project), Path(agent.profile.cwd)
        if not (job := _worktree_job(agent)):
            return AgentFolders(root, cwd)
        # Installers rename and remove what an overlay will not let them, and a team's commands overlap.
        may_install = agent.profile.network or job.setup or not isinstance(agent, Task)
        may_mount = not runs_own_tools and not may_install and await self.backend() == "bubblewrap"
        worktree = await self._worktrees.enter(agent, job, may_mount=may_mount)
        return AgentFolders(worktree.path, worktree.path / cwd.relative_to(root), worktree)

    async def save(self, agent: Agent) -> str | None:
        if not _worktree_job(agent):
            return None
        if not isinstance(agent, Task):
            self._worktrees.save_soon(agent)
            return None
        try:
            problem = await self._worktrees.save(agent, remove=True)
            return problem or await self._worktrees.unresolved(agent)
        except UserError as error:
            return str(error)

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
