"""Work in worktrees: made from the user's files and what came before, and never removed unsaved."""

import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.rules.graph.state import Task, ancestors
from teams_tui.rules.state import Agent, Group, State
from teams_tui.rules.work import owner_of, works_of
from teams_tui.schema.base import UserError
from teams_tui.schema.events import work as ev
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.limits import listed
from teams_tui.workspace.disk import explained
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.git.refs import ref_name
from teams_tui.workspace.sandbox import overlays
from teams_tui.workspace.secrets import is_secret_file
from teams_tui.workspace.threads import in_thread
from teams_tui.workspace.worktrees.publishing import publish
from teams_tui.workspace.worktrees.repository import Repository
from teams_tui.workspace.worktrees.supplies import Supplies, find_supplies
from teams_tui.workspace.worktrees.worktree import Survey, Worktree

from . import format_1
from .core import Core
from .projects import as_changes, project_of, repository_of
from .site import slug
from .spans import heads

# A worktree is saved this long after a write, so that the console shows its changes and a crash finds them on a ref.
_SAVE_AFTER_SECONDS = 1

Spawn = Callable[[Callable[[], Awaitable[None]]], None]


def worktrees_of(context: Context, state: State) -> Path:
    return context.home.worktrees(context.project) / state.id


def installs_of(context: Context, state: State) -> Path:
    """What the session's tasks have installed, for those that build on them."""
    return context.home.store(context.project) / "installs" / state.id


def set_aside_note(event: ev.WorkSetAside) -> str:
    files = listed(event.files, 10)
    return f"{event.owner} also wrote {files}, ignored or large. That is not applied, and is kept in {event.folder}."


class Worktrees:
    def __init__(self, context: Context, core: Core, spawn: Spawn) -> None:
        self._context = context
        self._core = core
        self._spawn = spawn
        self._state = core.state
        self._locks: defaultdict[str, anyio.Lock] = defaultdict(lambda: anyio.Lock(fast_acquire=True))
        self._based = {id for id in core.state.active if id in core.state.work}
        """The groups that have taken the user's files since they last started. A retried run takes them again."""
        self._supplies: dict[str, Supplies] = {}
        self._saving_soon: set[str] = set()
        self._told: defaultdict[str, set[str]] = defaultdict(set)

    def forget_base(self, group: Group) -> None:
        self._based.discard(group.id)
        self._supplies.pop(group.id, None)

    async def enter(self, agent: Agent, group: Group, *, may_mount: bool) -> Worktree:
        owner = owner_of(agent)
        async with self._locks[owner]:
            if (worktree := await self._existing(agent)) and worktree.is_whole:
                await run_sync(worktree.reopen)
                return worktree
            return await self._make(agent, group, may_mount)

    async def _repo(self, group: Group | None) -> Repository:
        root = project_of(group, self._context.project)
        await run_sync(format_1.migrate, self._context, self._state, root)
        return await run_sync(repository_of, self._context, root)

    async def _existing(self, agent: Agent) -> Worktree | None:
        work = self._state.work.get(owner_of(agent))
        return Worktree(await self._repo(agent.group), Path(work.path)) if work and work.path else None

    async def _make(self, agent: Agent, group: Group, may_mount: bool) -> Worktree:
        state, owner, repo = self._state, owner_of(agent), await self._repo(group)
        supplies = await self._take_base(group, repo)
        inputs, head = [state.work[group.id].base], state.work[group.id].head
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
        worktree = Worktree(repo, worktrees_of(self._context, state) / slug(owner))
        installs = self._installs(agent)

        def check_out() -> None:
            for name, commit in {"bases": base.commit, "starts": start.commit}.items():
                if commit not in inputs and (name == "bases" or commit != base.commit):
                    repo.hold(ref_name(state.id, name, owner), commit)
            # What lies there is half made or half removed: no agent has worked in it since it was saved.
            worktree.remove()
            mounts = may_mount and bool(supplies.dependencies) and overlays.work_in(worktree.path.parents[1])
            worktree.add(start.commit, head, supplies, installs, may_mount=mounts)
            (worktree.path / Path(group.cwd).relative_to(repo.root)).mkdir(parents=True, exist_ok=True)

        await run_sync(check_out)
        self._core.record(
            ev.WorkBased(owner=owner, commit=base.commit, conflicts=conflicts, details=start.details, head=head),
            ev.WorktreeReady(owner=owner, path=str(worktree.path)),
        )
        if conflicts and not isinstance(agent, Task):
            self._core.record(Noticed(text=f"Your edits conflict with {owner}'s in {listed(list(conflicts))}."))
        return worktree

    def _installs(self, agent: Agent) -> list[Path]:
        """Of the work that the agent builds on, and of its own earlier attempts, oldest first."""
        owners, state = [owner_of(agent)], self._state
        if isinstance(agent, Task):
            owners[:0] = (task.address for task in sorted(ancestors(agent), key=lambda task: task.rank))
            if earlier := agent.group.resolved.plan.base:
                owners[:0] = works_of(state.groups[earlier], state)
        folders = (installs_of(self._context, state) / slug(owner) for owner in owners if owner in state.work)
        return [folder for folder in folders if (folder / "about.json").exists()]

    async def _take_base(self, group: Group, repo: Repository) -> Supplies:
        state, context = self._state, self._context
        async with self._locks[f"base of {group.id}"]:
            if group.id not in self._supplies:
                present = await run_sync(repo.present)
                # Work that has been applied would pass for the user's own, and be missing once it was undone.
                keeps = group.id in state.work and any(work.applied for work in state.work.values())
                if group.id not in self._based and not keeps:
                    commit = await run_sync(repo.snapshot, ref_name(state.id, "files"), present.files)
                    head = await run_sync(repo.checkout.commit_of, "HEAD")
                    self._core.record(ev.WorkBased(owner=group.id, commit=commit, head=head))
                    self._based.add(group.id)
                globs = (*context.settings.copy_ignored, *group.copy_ignored)
                self._supplies[group.id] = await run_sync(
                    find_supplies, repo.checkout, present.left_out, globs, context.home.folders
                )
            return self._supplies[group.id]

    async def set_up(self, agent: Agent, run: Callable[[], Awaitable[None]]) -> None:
        """What the command makes is nobody's work."""
        owner = owner_of(agent)
        async with self._locks[owner]:
            if not self._state.work[owner].set_up and (worktree := await self._existing(agent)):
                try:
                    await run()
                finally:
                    await in_thread(worktree.disown_changes)
                self._core.record(ev.WorktreeSetUp(owner=owner))

    async def note_writes(self, agent: Agent, files: Sequence[str]) -> None:
        """A file that an agent writes by name is saved even if git ignores it, unless it is one that holds secrets."""
        async with self._locks[owner_of(agent)]:
            if worktree := await self._existing(agent):
                for file in files:
                    if Path(file).is_relative_to(worktree.path) and not is_secret_file(file):
                        await run_sync(worktree.save_too, os.path.relpath(file, worktree.path))

    async def after_write(self, agent: Agent) -> list[str]:
        """Returns what the agent must be told."""
        self.save_soon(agent)
        owner = owner_of(agent)
        is_setting_up = agent.group and agent.group.setup and not self._state.work[owner].set_up
        if is_setting_up or not (worktree := await self._existing(agent)):
            return []
        with suppress(UserError):  # Saving says what is wrong.
            survey = await run_sync(lambda: worktree.survey(thorough=False))
            if new := [shown(path) for path in survey.aside if path not in self._told[owner]]:
                self._told[owner].update(survey.aside)
                return [f"Not part of your changes, being ignored by git or copied from the user: {listed(new, 10)}."]
        return []

    def save_soon(self, agent: Agent) -> None:
        """In the background, while the model thinks."""
        owner = owner_of(agent)

        async def save() -> None:
            await anyio.sleep(_SAVE_AFTER_SECONDS)
            self._saving_soon.remove(owner)
            await self.save(agent, remove=False)

        if agent.profile.access == "write" and owner not in self._saving_soon:
            self._saving_soon.add(owner)
            self._spawn(save)

    async def save(self, agent: Agent, *, remove: bool) -> str | None:
        """Save the agent's worktree, if it has one. Returns why that failed, in which case the worktree stays."""
        owner = owner_of(agent)
        async with self._locks[owner]:
            if not (work := self._state.work.get(owner)) or not work.path:
                return None
            try:
                repo = await self._repo(agent.group)
                worktree = Worktree(repo, Path(work.path))
                if not worktree.is_whole and work.commit:  # It was pruned.
                    self._core.record(*[ev.WorktreeLeft(owner=owner)] if remove else [])
                    return None
                self._core.record(*await run_sync(self._save, agent, repo, worktree, remove))
            except UserError as error:
                problem = f"The work of {owner} could not be saved, so it stays in {work.path}. {error}"
                if remove:
                    self._core.record(ev.WorktreeLeft(owner=owner, error=problem), Noticed(text=problem))
                return problem
            if remove:
                self._core.record(ev.WorktreeLeft(owner=owner))
                try:
                    await run_sync(worktree.remove)
                except UserError as error:
                    self._core.record(Noticed(text=f"{error} Its work is saved; `teams-tui prune` tries again."))
        return None

    def _save(self, agent: Agent, repo: Repository, worktree: Worktree, is_last: bool) -> list[Event]:
        """Blocks. Returns what to record."""
        owner, state = owner_of(agent), self._state
        assert agent.group
        work, first = state.work[owner], state.work[agent.group.id]
        ref, message, survey = (
            ref_name(state.id, "work", *owner.split("/", 1)),
            f"The work of {owner}",
            worktree.survey(),
        )
        commit = worktree.save(ref, message, survey)
        events: list[Event] = []
        if commit != work.commit or is_last:
            found = repo.changes(work.base, commit) if commit != work.base else []
            events.append(
                ev.WorkSaved(owner=owner, ref=ref, commit=commit, changes=as_changes(found, agent, repo.root))
            )
            try:
                left = publish(repo, ref, message, head=first.head, first=first.base, base=work.base, commit=commit)
                if left and is_last:
                    events.append(Noticed(text=f"{ref} lacks the changes to {listed(left, 10)}; `apply` has them."))
            except (UserError, OSError) as error:
                events += (
                    [Noticed(text=f"The work of {owner} is saved, but is not on {ref}. {error}")] if is_last else []
                )
        return events + (self._keep_the_rest(agent, worktree, survey) if is_last else [])

    def _keep_the_rest(self, agent: Agent, worktree: Worktree, survey: Survey) -> list[Event]:
        """What is in no commit, and would go with the worktree."""
        owner, events = owner_of(agent), list[Event]()
        if isinstance(agent, Task) and agent.profile.access == "read":
            return []
        if survey.aside or survey.builds:
            folder = self._context.home.sessions(self._context.project) / self._state.id / "ignored" / slug(owner)
            worktree.keep_aside(survey, folder)
            names = [*survey.aside, *(f"{build}/" for build in survey.builds)]
            aside = ev.WorkSetAside(owner=owner, folder=str(folder), files=tuple(map(shown, names)))
            events += [aside, Noticed(text=set_aside_note(aside))]
        folders, install = [*worktree.start.dependencies, *survey.dependencies], installs_of(self._context, self._state)
        with explained(f"keep what {owner} installed"):
            packages = worktree.dependencies.keep_install(folders, install / slug(owner))
        added = {shown(folder): tuple(map(shown, names)) for folder, names in packages.items()}
        return events + ([ev.DependenciesChanged(owner=owner, packages=added)] if added else [])

    def tidy(self) -> None:
        with suppress(OSError):  # It was never made, or it still holds a worktree.
            worktrees_of(self._context, self._state).rmdir()

    async def unresolved(self, task: Task) -> str | None:
        work = self._state.work.get(task.address)
        if not work or not work.conflicts or not work.commit:
            return None
        left = await run_sync((await self._repo(task.group)).unresolved, work.commit, work.conflicts)
        return f"it left the conflicts in {listed(left)} unresolved" if left else None
