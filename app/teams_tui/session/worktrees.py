"""Work in git worktrees: made from the user's files and what came before, and never removed unsaved."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import Agent, Group, State
from teams_tui.rules.work import owner_of
from teams_tui.schema.base import UserError
from teams_tui.schema.events import work as ev
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.limits import listed
from teams_tui.workspace.threads import in_thread

from .core import Core
from .repos import as_changes, kept_name, project_of, ref_of, repository
from .site import slug
from .spans import heads


def worktrees_of(context: Context, state: State) -> Path:
    return context.home.worktrees(context.project) / state.id


class Worktrees:
    def __init__(self, context: Context, core: Core) -> None:
        self._context = context
        self._core = core
        self._state = core.state
        self._locks: defaultdict[str, anyio.Lock] = defaultdict(lambda: anyio.Lock(fast_acquire=True))
        self.based = {id for id in core.state.active if id in core.state.work}
        """The groups that have taken the user's files since they last started. A retried run takes them again."""

    async def enter(self, agent: Agent, group: Group) -> Path:
        owner = owner_of(agent)
        async with self._locks[owner]:
            work = self._state.work.get(owner)
            if work and work.path and Path(work.path).exists():
                return Path(work.path)
            return await self._make(agent, group, owner)

    async def _make(self, agent: Agent, group: Group, owner: str) -> Path:
        state, root = self._state, project_of(group, self._context.project)
        repo = await run_sync(repository, root)
        inputs = [await self._base(group)]
        if isinstance(agent, Task):
            earlier = agent.group.resolved.plan.base
            inputs += heads(state.groups[earlier], state) if earlier else []
            inputs += [commit for need in agent.needs if (commit := state.work[need.address].commit)]
        saved = state.work[owner].commit if owner in state.work else None
        base = await run_sync(repo.merge, inputs)
        start = await run_sync(repo.merge, [saved, *inputs]) if saved else base
        # An earlier attempt may have resolved what the dependencies alone still disagree on.
        left = await run_sync(repo.unresolved, start.commit, base.conflicts) if saved and base.conflicts else []
        conflicts = tuple(sorted({*start.conflicts, *left}))
        if conflicts and isinstance(agent, Task) and (agent.plan.run or agent.plan.access == "read"):
            raise UserError(f"the changes it builds on conflict in {listed(list(conflicts))}, and it may not write")
        path = worktrees_of(self._context, state) / slug(owner)

        def check_out() -> None:
            if saved and base.commit not in inputs:
                repo.hold(ref_of(state.id, "bases", owner), base.commit)
            # What lies there is half made or half removed: no agent has worked in it since it was saved.
            if path.exists():
                repo.remove_worktree(path)
            repo.add_worktree(path, start.commit, self._context.settings.copy_ignored)
            (path / Path(group.cwd).relative_to(root)).mkdir(parents=True, exist_ok=True)

        await run_sync(check_out)
        self._core.record(
            ev.WorkBased(owner=owner, commit=base.commit, conflicts=conflicts, details=start.details),
            ev.WorktreeReady(owner=owner, path=str(path)),
        )
        if conflicts and not isinstance(agent, Task):
            self._core.record(Noticed(text=f"Your edits conflict with {owner}'s in {listed(list(conflicts))}."))
        return path

    async def _base(self, group: Group) -> str:
        async with self._locks[f"base of {group.id}"]:
            # Work that has been applied would pass for the user's own, and be missing once it was undone.
            keeps = group.id in self._state.work and any(work.applied for work in self._state.work.values())
            if group.id not in self.based and not keeps:
                repo = repository(project_of(group, self._context.project))
                commit = await run_sync(repo.snapshot, ref_of(self._state.id, "files"))
                self._core.record(ev.WorkBased(owner=group.id, commit=commit))
                self.based.add(group.id)
        return self._state.work[group.id].base

    async def set_up(self, agent: Agent, run: Callable[[], Awaitable[None]]) -> None:
        """What the command makes is nobody's work."""
        owner, repo = owner_of(agent), repository(project_of(agent.group, self._context.project))
        async with self._locks[owner]:
            if (work := self._state.work[owner]).path and not work.set_up:
                try:
                    await run()
                finally:
                    await in_thread(repo.disown_changes, Path(work.path))
                self._core.record(ev.WorktreeSetUp(owner=owner))

    def note_write(self, agent: Agent, path: str) -> None:
        work = self._state.work[owner_of(agent)]
        if work.path and (name := kept_name(Path(work.path), path)):
            repository(project_of(agent.group, self._context.project)).save_too(Path(work.path), name)

    async def save(self, agent: Agent, *, remove: bool) -> str | None:
        """Save the agent's worktree, if it has one. Returns why that failed, in which case the worktree stays."""
        owner, state = owner_of(agent), self._state
        async with self._locks[owner]:
            if not (work := state.work.get(owner)) or not work.path:
                return None
            path, root = Path(work.path), project_of(agent.group, self._context.project)
            try:
                repo, ref = await run_sync(repository, root), ref_of(state.id, "work", *owner.split("/", 1))
                commit = await run_sync(repo.save, path, ref, f"The work of {owner}")
                if commit != work.commit or remove:
                    found = await run_sync(repo.changes, work.base, commit) if commit != work.base else []
                    changes = as_changes(found, agent, root)
                    self._core.record(ev.WorkSaved(owner=owner, ref=ref, commit=commit, changes=changes))
            except UserError as error:
                problem = f"The work of {owner} could not be saved, so it stays in {path}. {error}"
                if remove:
                    self._core.record(ev.WorktreeLeft(owner=owner, error=problem), Noticed(text=problem))
                return problem
            if remove:
                self._core.record(ev.WorktreeLeft(owner=owner))
                try:
                    await run_sync(repo.remove_worktree, path)
                except UserError as error:
                    self._core.record(Noticed(text=f"{error} Its work is saved; `teams-tui prune` tries again."))
        return None

    def tidy(self) -> None:
        with suppress(OSError):  # It was never made, or it still holds a worktree.
            worktrees_of(self._context, self._state).rmdir()

    async def unresolved(self, task: Task, run: Run) -> str | None:
        work = self._state.work.get(task.address)
        if not work or not work.conflicts or not work.commit:
            return None
        repo = await run_sync(repository, project_of(run, self._context.project))
        left = await run_sync(repo.unresolved, work.commit, work.conflicts)
        return f"it left the conflicts in {listed(left)} unresolved" if left else None
