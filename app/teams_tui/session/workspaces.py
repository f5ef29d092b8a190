"""Where each agent works, and when its files are saved."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

import anyio

from teams_tui.config.context import Context
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Agent, Group
from teams_tui.rules.work import owner_of
from teams_tui.schema.base import UserError
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.events.work import WriteBegan

from .core import Core
from .in_place import InPlace
from .repos import project_of
from .worktrees import Worktrees

# A worktree is saved this long after a write, so that the console shows its changes and a crash finds them on a ref.
_SAVE_AFTER_SECONDS = 1

Spawn = Callable[[Callable[[], Awaitable[None]]], None]


class Place(NamedTuple):
    root: Path
    cwd: Path


def _worktree_group(agent: Agent) -> Group | None:
    """The summary reads only results, so it needs no worktree."""
    summarizes = isinstance(agent, Task) and agent is agent.group.summary
    return agent.group if agent.group and agent.group.worktree and not summarizes else None


class Workspaces:
    def __init__(self, context: Context, core: Core, spawn: Spawn) -> None:
        self._project = context.project
        self._core = core
        self._spawn = spawn
        self._in_place = InPlace(context.project, core)
        self._worktrees = Worktrees(context, core)
        self._saving_soon: set[str] = set()

    async def enter(self, agent: Agent) -> Place:
        root, cwd = project_of(agent.group, self._project), Path(agent.profile.cwd)
        if not (group := _worktree_group(agent)):
            return Place(root, cwd)
        worktree = await self._worktrees.enter(agent, group)
        return Place(worktree, worktree / cwd.relative_to(root))

    async def set_up(self, agent: Agent, run: Callable[[str], Awaitable[None]]) -> None:
        if (group := _worktree_group(agent)) and (command := group.setup):
            await self._worktrees.set_up(agent, lambda: run(command))

    async def before_writing(self, agent: Agent, path: str | None = None) -> None:
        if not _worktree_group(agent):
            if agent.profile.access == "write":
                await self._in_place.begin(agent, path)
        elif path:
            self._worktrees.note_write(agent, path)

    def after_writing(self, agent: Agent) -> None:
        """Save in the background, while the model thinks."""
        owner = owner_of(agent)

        async def save_soon() -> None:
            await anyio.sleep(_SAVE_AFTER_SECONDS)
            self._saving_soon.remove(owner)
            await self._worktrees.save(agent, remove=False)

        if began := self._in_place.under_way(agent):
            self._spawn(lambda: self._end_write(agent, began))
        elif agent.profile.access == "write" and _worktree_group(agent) and owner not in self._saving_soon:
            self._saving_soon.add(owner)
            self._spawn(save_soon)

    async def leave(self, agent: Agent) -> str | None:
        """At the end of a turn. Returns why the agent's work cannot be built on, if so."""
        await self._end_write(agent)
        if not _worktree_group(agent):
            return None
        if not isinstance(agent, Task):
            self.after_writing(agent)
            return None
        try:
            problem = await self._worktrees.save(agent, remove=True)
            return problem or await self._worktrees.unresolved(agent, agent.group)
        except UserError as error:
            return str(error)

    async def _end_write(self, agent: Agent, began: WriteBegan | None = None) -> None:
        try:
            await self._in_place.end(agent, began)
        except UserError as error:
            self._core.record(Noticed(text=f"What {agent.id} changed could not be recorded for undo. {error}"))

    def is_open(self, group: Group) -> bool:
        """Whether the group has a shared worktree that it has yet to put away."""
        work = self._core.state.work.get(group.id)
        return work is not None and work.path is not None

    async def close(self, group: Group) -> None:
        """When a run or round has ended."""
        self._worktrees.based.discard(group.id)
        if self.is_open(group):
            member = next(agent for agent in self._core.state.agents.values() if agent.group is group)
            await self._worktrees.save(member, remove=True)

    async def save_all(self) -> None:
        """When the session stops. Worktrees stay, to be resumed in."""
        state = self._core.state
        for agent in list(state.working.values()):
            await self._end_write(agent)
        owners = {owner_of(agent): agent for agent in state.agents.values()}
        for owner, agent in owners.items():
            if owner in state.work and (problem := await self._worktrees.save(agent, remove=False)):
                self._core.record(Noticed(text=problem))
        self._worktrees.tidy()
