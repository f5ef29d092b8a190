"""Work in the user's own files. They are saved around each write, so that undo takes back the agent's part alone."""

import os
from collections import defaultdict
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Agent, State
from teams_tui.rules.work import owner_of
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.events.work import WriteBegan, WriteEnded

from .core import Core
from .repos import as_changes, is_within, kept_name, project_of, ref_of, repository


class InPlace:
    def __init__(self, project: Path, core: Core) -> None:
        self._project = project
        self._core = core
        self._locks: defaultdict[str, anyio.Lock] = defaultdict(lambda: anyio.Lock(fast_acquire=True))
        self._warned = False

    async def begin(self, agent: Agent, path: str | None) -> None:
        root, state = project_of(agent.group, self._project), self._core.state
        if not (root / ".git").exists():
            if not self._warned:
                self._warned = True
                self._core.record(Noticed(text=f"{root} is not a git repository, so changes cannot be undone."))
            return
        async with self._locks[agent.address]:
            await self._end(agent)
            commit = await run_sync(_snapshot, root, state, path)
            only = path and os.path.relpath(path, root)
            self._core.record(WriteBegan(owner=owner_of(agent), agent=agent.address, commit=commit, only=only))

    async def end(self, agent: Agent, began: WriteBegan | None = None) -> None:
        """End the agent's write, if one is under way; with `began`, only that one."""
        async with self._locks[agent.address]:
            if began in (None, self.under_way(agent)):
                await self._end(agent)

    def under_way(self, agent: Agent) -> WriteBegan | None:
        work = self._core.state.work.get(owner_of(agent))
        return work.writing.get(agent.address) if work else None

    async def _end(self, agent: Agent) -> None:
        if began := self.under_way(agent):
            self._core.record(await ended(began, self._core.state, self._project))


def _snapshot(root: Path, state: State, path: str | None) -> str:
    return repository(root).snapshot(ref_of(state.id, "files"), filter(None, [kept_name(root, path)]))


async def ended(began: WriteBegan, state: State, project: Path) -> WriteEnded:
    """What a write has changed by now."""
    agent = state.agents[began.agent]
    root = project_of(agent.group, project)
    after = await run_sync(_snapshot, root, state, began.only and str(root / began.only))
    uncertain = began.agent in state.work[began.owner].cut_short
    found = await run_sync(repository(root).changes, began.commit, after) if after != began.commit else []
    others = [task for task in state.agents.values() if isinstance(task, Task) and _wrote_since(task, began, state)]

    def is_mine(path: str) -> bool:
        if began.only:
            return path == began.only
        return is_within(agent, root, path) or not (uncertain or any(is_within(other, root, path) for other in others))

    changes = tuple(change for change in as_changes(found, agent, root) if is_mine(change.path))
    return WriteEnded(
        owner=began.owner, agent=began.agent, before=began.commit, after=after, changes=changes, uncertain=uncertain
    )


def _wrote_since(task: Task, began: WriteBegan, state: State) -> bool:
    """Whether another task may have written in place during this write."""
    if not task.territory or not task.attempts:
        return False
    return task.working or (task.attempts[-1].ended or 0) >= state.at - state.agents[began.agent].clock.read(state.at)
