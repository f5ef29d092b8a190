"""Where each agent works, and when its files are saved."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Agent, Group
from teams_tui.rules.work import owner_of
from teams_tui.schema.base import UserError
from teams_tui.schema.confinement import Confinement
from teams_tui.schema.events.session import Noticed

from .core import Core
from .in_place import InPlace
from .projects import project_of
from .site import Place, Site
from .tool_effects import ToolEffects
from .worktrees import Spawn, Worktrees


def _worktree_group(agent: Agent) -> Group | None:
    """The summary reads only results, so it needs no worktree."""
    summarizes = isinstance(agent, Task) and agent is agent.group.summary
    return agent.group if agent.group and agent.group.worktree and not summarizes else None


class Workspaces:
    def __init__(self, context: Context, core: Core, site: Site, spawn: Spawn) -> None:
        self._context = context
        self._core = core
        self._site = site
        self._worktrees = Worktrees(context, core, spawn)

    async def enter(self, agent: Agent, *, in_our_sandbox: bool) -> Place:
        """`in_our_sandbox` is false for a program that runs its own commands."""
        root, cwd = project_of(agent.group, self._context.project), Path(agent.profile.cwd)
        if not (group := _worktree_group(agent)):
            return Place(root, cwd)
        # Installers rename and remove what an overlay will not let them, and a team's commands overlap.
        may_install = agent.profile.network or group.setup or not isinstance(agent, Task)
        may_mount = in_our_sandbox and not may_install and await self._site.backend() == "bubblewrap"
        worktree = await self._worktrees.enter(agent, group, may_mount=may_mount)
        return Place(worktree.path, worktree.path / cwd.relative_to(root), worktree)

    def effects(self, agent: Agent, confinement: Confinement) -> ToolEffects:
        worktrees = self._worktrees if _worktree_group(agent) else None
        return ToolEffects(self._context, self._core, agent, confinement, worktrees, self._site.loans)

    async def set_up(self, agent: Agent, run: Callable[[str], Awaitable[None]]) -> None:
        if (group := _worktree_group(agent)) and (command := group.setup):
            await self._worktrees.set_up(agent, lambda: run(command))

    async def leave(self, agent: Agent) -> str | None:
        """At the end of a turn. Returns why the agent's work cannot be built on, if so."""
        if not _worktree_group(agent):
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
        for began in [began for work in state.work.values() for began in work.writing.values()]:
            await InPlace(self._context, self._core, state.agents[began.agent]).end(began.write)

    def is_open(self, group: Group) -> bool:
        """Whether the group has a shared worktree that it has yet to put away."""
        work = self._core.state.work.get(group.id)
        return work is not None and work.path is not None

    async def close(self, group: Group) -> None:
        """When a run or round has ended."""
        self._worktrees.forget_base(group)
        if self.is_open(group):
            member = next(agent for agent in self._core.state.agents.values() if agent.group is group)
            await self._worktrees.save(member, remove=True)

    async def save_all(self) -> None:
        """When the session stops. Worktrees stay, to be resumed in."""
        state = self._core.state
        owners = {owner_of(agent): agent for agent in state.agents.values()}
        for owner, agent in owners.items():
            if owner in state.work and (problem := await self._worktrees.save(agent, remove=False)):
                self._core.record(Noticed(text=problem))
        self._worktrees.tidy()
