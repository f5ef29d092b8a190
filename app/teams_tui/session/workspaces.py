"""Where each agent works, and when its files are saved."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.rules.changes import owner_of
from teams_tui.rules.graph.kinds.table import kind_of
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Agent, Job
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.session.core import Core
from teams_tui.session.in_place import InPlace
from teams_tui.session.site import Place, Site
from teams_tui.session.tool_effects import ToolEffects
from teams_tui.session.worktrees import Spawn, Worktrees
from teams_tui.workspace.project.stores import project_of


def _worktree_job(agent: Agent) -> Job | None:
    if isinstance(agent, Task) and not kind_of(agent).needs_files:
        return None
    return agent.job if agent.job and agent.job.worktree else None


class Workspaces:
    def __init__(self, context: Context, core: Core, site: Site, spawn: Spawn) -> None:
        self._context = context
        self._core = core
        self._site = site
        self._worktrees = Worktrees(context, core, spawn)

    async def enter(self, agent: Agent, *, in_our_sandbox: bool) -> Place:
        """`in_our_sandbox` is false for a program that runs its own commands."""
        root, cwd = project_of(agent.job, self._context.project), Path(agent.profile.cwd)
        if not (job := _worktree_job(agent)):
            return Place(root, cwd)
        # Installers rename and remove what an overlay will not let them, and a team's commands overlap.
        may_install = agent.profile.network or job.setup or not isinstance(agent, Task)
        may_mount = in_our_sandbox and not may_install and await self._site.backend() == "bubblewrap"
        worktree = await self._worktrees.enter(agent, job, may_mount=may_mount)
        return Place(worktree.path, worktree.path / cwd.relative_to(root), worktree)

    def effects(self, agent: Agent, sandbox: SandboxSpec) -> ToolEffects:
        worktrees = self._worktrees if _worktree_job(agent) else None
        return ToolEffects(self._context, self._core, agent, sandbox, worktrees, self._site.loans)

    async def set_up(self, agent: Agent, run: Callable[[str], Awaitable[None]]) -> None:
        if (job := _worktree_job(agent)) and (command := job.setup):
            await self._worktrees.set_up(agent, lambda: run(command))

    async def leave(self, agent: Agent) -> str | None:
        """At the end of a turn. Returns why the agent's work cannot be built on, if so."""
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

    async def end_abandoned_writes(self) -> None:
        """Record what the writes that a kill left open have changed."""
        state = self._core.state
        for began in [began for changes in state.changes.values() for began in changes.writing.values()]:
            await InPlace(self._context, self._core, state.agents[began.agent]).end(began.write)

    def is_open(self, job: Job) -> bool:
        """Whether the job has a shared worktree that it has yet to put away."""
        changes = self._core.state.changes.get(job.id)
        return changes is not None and changes.path is not None

    async def close(self, job: Job) -> None:
        """When a run or round has ended."""
        self._worktrees.forget_base(job)
        if self.is_open(job):
            member = next(agent for agent in self._core.state.agents.values() if agent.job is job)
            await self._worktrees.save(member, remove=True)

    async def save_all(self) -> None:
        """When the session stops. Worktrees stay, to be resumed in."""
        state = self._core.state
        owners = {owner_of(agent): agent for agent in state.agents.values()}
        for owner, agent in owners.items():
            if owner in state.changes and (problem := await self._worktrees.save(agent, remove=False)):
                self._core.record(Noticed(text=problem))
        self._worktrees.tidy()
