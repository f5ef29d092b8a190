"""Work in worktrees: made from the user's files and what came before, and never removed unsaved."""

import os
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.machines.base import Recorder, Spawn
from teams_tui.machines.local.sandbox_specs import slug
from teams_tui.rules.changes import changes_of, owner_of, set_aside_note
from teams_tui.rules.graph.state import Task, built_on
from teams_tui.rules.state import Agent, Job, State
from teams_tui.schema.errors import Conflicting, UserError
from teams_tui.schema.events import changes as ev
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.truncation import listed
from teams_tui.workspace.concurrency import in_thread
from teams_tui.workspace.disk import explained
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.git.refs import ref_name
from teams_tui.workspace.project import format_1
from teams_tui.workspace.project.commit_ranges import starting_commits
from teams_tui.workspace.project.stores import as_changes, project_of, repository_of
from teams_tui.workspace.sandbox import overlays
from teams_tui.workspace.secrets import is_secret_file
from teams_tui.workspace.worktrees.publishing import publish
from teams_tui.workspace.worktrees.repository import Repository, UserFiles
from teams_tui.workspace.worktrees.supplies import Supplies, find_supplies
from teams_tui.workspace.worktrees.worktree import Differences, Worktree

# A worktree is saved this long after a write, so that the console shows its changes and a crash finds them on a ref.
_SAVE_AFTER_SECONDS = 1
TRIAL = "trial."
"""How the name of a trial's worktree starts, and no slug does."""


def worktrees_of(context: Context, state: State) -> Path:
    return context.home.worktrees(context.project) / state.id


def installs_of(context: Context, state: State) -> Path:
    """What the session's tasks have installed, for those that build on them."""
    return context.home.store(context.project) / "installs" / state.id


def _can_resolve(task: Task) -> bool:
    return task.attempts[-1].mode == "by_hand" or (task.listens and task.plan.access == "write")


def _check_out(
    worktree: Worktree,
    job: Job,
    commit: str,
    head: str | None,
    supplies: Supplies,
    installs: Sequence[Path],
    may_mount: bool,
) -> None:
    mounts = may_mount and bool(supplies.dependencies) and overlays.work_in(worktree.path.parents[1])
    worktree.add(commit, head, supplies, installs, may_mount=mounts)
    worktree.twin_of(Path(job.cwd)).mkdir(parents=True, exist_ok=True)


class Worktrees:
    def __init__(self, context: Context, recorder: Recorder, spawn: Spawn) -> None:
        self._context = context
        self._recorder = recorder
        self._spawn = spawn
        self._state = recorder.state
        self._locks: defaultdict[str, anyio.Lock] = defaultdict(lambda: anyio.Lock(fast_acquire=True))
        self._based = {id for id in recorder.state.active if id in recorder.state.changes}
        """The jobs that have taken the user's files since they last started. A retried run takes them again."""
        self._supplies: dict[str, Supplies] = {}
        self._saving_soon: set[str] = set()
        self._told: defaultdict[str, set[str]] = defaultdict(set)
        # Every item of a task starts from the same commits, of which there may be one for each item of another.
        self._merged = lru_cache(8)(lambda root, commits: repository_of(context, root).merge(commits))

    def forget_base(self, job: Job) -> None:
        self._based.discard(job.id)
        self._supplies.pop(job.id, None)

    async def enter(self, agent: Agent, job: Job, *, may_mount: bool) -> Worktree:
        owner = owner_of(agent)
        async with self._locks[owner]:
            if (worktree := await self._existing(agent)) and worktree.is_whole:
                await run_sync(worktree.reopen)
                return worktree
            if job.host:
                raise UserError(f"The worktree of {owner} has gone.")
            return await self._make(agent, job, may_mount)

    async def _repo(self, job: Job | None) -> Repository:
        root = project_of(job, self._context.project)
        await run_sync(format_1.migrate, self._context, self._state, root)
        return await run_sync(repository_of, self._context, root)

    async def _existing(self, agent: Agent) -> Worktree | None:
        changes = self._state.changes.get(owner_of(agent))
        return Worktree(await self._repo(agent.job), Path(changes.path)) if changes and changes.path else None

    async def _make(self, agent: Agent, job: Job, may_mount: bool) -> Worktree:
        state, owner, repo = self._state, owner_of(agent), await self._repo(job)
        # Work that goes on from where it was stays on the files that it began with.
        is_fresh = not isinstance(agent, Task) or agent.attempts[-1].mode == "fresh"
        await self._take_base(job, repo, again=is_fresh)
        supplies, head = await self._supplies_of(job, repo), state.changes[job.id].head
        inputs = starting_commits(job, agent.file_sources if isinstance(agent, Task) else (), state)
        saved = state.changes[owner].commit if owner in state.changes else None
        base = await run_sync(self._merged, project_of(job, self._context.project), tuple(inputs))
        is_moved = bool(saved and state.changes[owner].is_displaced)
        if saved and is_moved:
            start = await run_sync(repo.moved, state.changes[owner].base, saved, base.commit)
        else:
            start = await run_sync(repo.merge, [saved, *inputs]) if saved else base
        # An earlier attempt may have resolved what the dependencies alone still disagree on.
        left = await run_sync(repo.unresolved, start.commit, base.conflicts) if saved and base.conflicts else []
        conflicts = tuple(sorted({*start.conflicts, *left}))
        if conflicts and isinstance(agent, Task) and not _can_resolve(agent):
            raise UserError(f"the changes it builds on conflict in {listed(list(conflicts))}, and it may not write")
        worktree = Worktree(repo, worktrees_of(self._context, state) / slug(owner))
        installs = self._installs(agent)

        def check_out() -> str:
            for name, commit in {"bases": base.commit, "starts": start.commit}.items():
                if commit not in inputs and (name == "bases" or commit != base.commit):
                    repo.hold(ref_name(state.id, name, owner), commit)
            # What lies there is half made or half removed: no agent has worked in it since it was saved.
            worktree.remove()
            _check_out(worktree, job, start.commit, head, supplies, installs, may_mount)
            return repo.tree_of(start.commit)

        tree = await run_sync(check_out)
        moved = start.commit if is_moved else None
        self._recorder.record(
            ev.ChangesBased(
                owner=owner,
                commit=base.commit,
                conflicts=conflicts,
                details=start.details,
                head=head,
                tree=tree,
                start=moved,
            ),
            ev.WorktreeReady(owner=owner, path=str(worktree.path)),
        )
        if conflicts and not isinstance(agent, Task):
            self._recorder.record(Noticed(text=f"Your edits conflict with {owner}'s in {listed(list(conflicts))}."))
        return worktree

    def _installs(self, agent: Agent) -> list[Path]:
        """Of the work that the agent builds on, and of its own earlier attempts, oldest first."""
        owners, state = [owner_of(agent)], self._state
        if isinstance(agent, Task):
            owners[:0] = (task.address for task in sorted(built_on(agent), key=lambda task: task.rank))
            if earlier := agent.job.resolved.plan.base:
                owners[:0] = changes_of(state.jobs[earlier], state)
        folders = (installs_of(self._context, state) / slug(owner) for owner in owners if owner in state.changes)
        return [folder for folder in folders if (folder / "about.json").exists()]

    async def _take_base(self, job: Job, repo: Repository, *, again: bool) -> None:
        state = self._state
        async with self._locks[f"base of {job.id}"]:
            # Work that has been applied would pass for the user's own, and be missing once it was undone.
            is_fixed = job.branch or any(changes.applied for changes in state.changes.values())
            if job.id not in self._based and (job.id not in state.changes or (again and not is_fixed)):
                present = await run_sync(repo.present)
                commit = await run_sync(repo.snapshot, ref_name(state.id, "files"), present.files)
                head = await run_sync(repo.checkout.commit_of, "HEAD")
                self._recorder.record(ev.ChangesBased(owner=job.id, commit=commit, head=head))
                self._supplies[job.id] = await run_sync(self._find_supplies, job, repo, present)
            self._based.add(job.id)

    async def _supplies_of(self, job: Job, repo: Repository) -> Supplies:
        async with self._locks[f"base of {job.id}"]:
            if job.id not in self._supplies:
                self._supplies[job.id] = await run_sync(lambda: self._find_supplies(job, repo, repo.present()))
            return self._supplies[job.id]

    def _find_supplies(self, job: Job, repo: Repository, present: UserFiles) -> Supplies:
        globs = (*self._context.settings.copy_ignored, *job.copy_ignored)
        return find_supplies(repo.checkout, present.left_out, globs, self._context.home.folders)

    @asynccontextmanager
    async def for_trial(self, agent: Agent, commits: Sequence[str], *, may_mount: bool) -> AsyncIterator[Worktree]:
        """One of the merged `commits`, with what the agent's would have installed. Nothing in it is saved."""
        job = agent.job
        assert job
        repo = await self._repo(job)
        merged = await run_sync(repo.merge, commits)
        if merged.conflicts:
            raise Conflicting(f"The changes conflict in {listed(list(merged.conflicts))}.")
        supplies, installs = await self._supplies_of(job, repo), self._installs(agent)
        worktree = Worktree(repo, worktrees_of(self._context, self._state) / f"{TRIAL}{uuid.uuid4().hex[:8]}")
        head = await run_sync(repo.checkout.commit_of, "HEAD")
        try:
            await in_thread(_check_out, worktree, job, merged.commit, head, supplies, installs, may_mount)
            yield worktree
        finally:
            await in_thread(worktree.remove)

    async def set_up(self, agent: Agent, run: Callable[[], Awaitable[None]]) -> None:
        """What the command makes is nobody's work."""
        owner = owner_of(agent)
        async with self._locks[owner]:
            if not self._state.changes[owner].set_up and (worktree := await self._existing(agent)):
                try:
                    await run()
                finally:
                    await in_thread(worktree.disown_changes)
                self._recorder.record(ev.WorktreeSetUp(owner=owner))

    @asynccontextmanager
    async def checking(self, agent: Agent) -> AsyncIterator[None]:
        """The new files that a check leaves, such as its reports, are nobody's work."""
        owner, worktree = owner_of(agent), await self._existing(agent)
        assert worktree
        async with self._locks[owner]:
            before = await run_sync(worktree.new_files)
        try:
            yield
        finally:
            with anyio.CancelScope(shield=True):
                async with self._locks[owner]:
                    await run_sync(lambda: worktree.disown(worktree.new_files() - before))

    async def tree(self, agent: Agent) -> str:
        await self.save(agent, remove=False)
        return self._state.changes[owner_of(agent)].tree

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
        if not (worktree := await self._existing(agent)):
            return []
        with suppress(UserError):  # Saving says what is wrong.
            if await run_sync(worktree.unstage_repositories):
                return ["A repository inside this one cannot be staged, so the index is back as it began."]
            if agent.job and agent.job.setup and not self._state.changes[owner].set_up:
                return []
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
            if not (changes := self._state.changes.get(owner)) or not changes.path:
                return None
            try:
                repo = await self._repo(agent.job)
                worktree = Worktree(repo, Path(changes.path))
                if not worktree.is_whole and changes.commit:  # It was pruned.
                    self._recorder.record(*[ev.WorktreeLeft(owner=owner)] if remove else [])
                    return None
                self._recorder.record(*await run_sync(self._save, agent, repo, worktree, remove))
            except UserError as error:
                problem = f"The work of {owner} could not be saved, so it stays in {changes.path}. {error}"
                if remove:
                    self._recorder.record(ev.WorktreeLeft(owner=owner, error=problem), Noticed(text=problem))
                return problem
            if remove:
                self._recorder.record(ev.WorktreeLeft(owner=owner))
                try:
                    await run_sync(worktree.remove)
                except UserError as error:
                    self._recorder.record(Noticed(text=f"{error} Its work is saved; `teams-tui prune` tries again."))
        return None

    def _save(self, agent: Agent, repo: Repository, worktree: Worktree, is_last: bool) -> list[Event]:
        """Blocks. Returns what to record."""
        agent = agent.works_for
        owner, state = owner_of(agent), self._state
        assert agent.job
        changes, first = state.changes[owner], state.changes[agent.job.id]
        ref, message, survey = (
            ref_name(state.id, "work", *owner.split("/", 1)),
            f"The work of {owner}",
            worktree.survey(),
        )
        commit, own = worktree.save(ref, message, survey), list[ev.OwnCommit]()
        if is_last:
            commit, own = worktree.keep_own_commits(ref, commit)
        events: list[Event] = []
        if commit != changes.commit or is_last:
            found = repo.changes(changes.base, commit) if commit != changes.base else []
            saved = ev.ChangesSaved(
                owner=owner,
                ref=ref,
                commit=commit,
                changes=as_changes(found, agent, repo.root),
                tree=repo.tree_of(commit),
                unresolved=tuple(repo.unresolved(commit, changes.conflicts) if changes.conflicts else ()),
                own_commits=tuple(own),
            )
            events.append(saved)
            try:
                left = publish(repo, ref, message, head=first.head, first=first.base, base=changes.base, commit=commit)
                if left and is_last:
                    events.append(Noticed(text=f"{ref} lacks the changes to {listed(left, 10)}; `apply` has them."))
            except (UserError, OSError) as error:
                events += (
                    [Noticed(text=f"The work of {owner} is saved, but is not on {ref}. {error}")] if is_last else []
                )
        return events + (self._keep_the_rest(agent, worktree, survey) if is_last else [])

    def _keep_the_rest(self, agent: Agent, worktree: Worktree, survey: Differences) -> list[Event]:
        """What is in no commit, and would go with the worktree."""
        owner, events = owner_of(agent), list[Event]()
        if isinstance(agent, Task) and agent.profile.access == "read":
            return []
        if survey.aside or survey.builds:
            folder = self._context.home.sessions(self._context.project) / self._state.id / "ignored" / slug(owner)
            worktree.keep_aside(survey, folder)
            names = [*survey.aside, *(f"{build}/" for build in survey.builds)]
            aside = ev.ChangesSetAside(owner=owner, folder=str(folder), files=tuple(map(shown, names)))
            events += [aside, Noticed(text=set_aside_note(aside))]
        folders, install = [*worktree.start.dependencies, *survey.dependencies], installs_of(self._context, self._state)
        with explained(f"keep what {owner} installed"):
            packages = worktree.dependencies.keep_install(folders, install / slug(owner))
        added = {shown(folder): tuple(map(shown, names)) for folder, names in packages.items()}
        return events + ([ev.DependenciesChanged(owner=owner, packages=added)] if added else [])

    def tidy(self) -> None:
        with suppress(OSError):  # It was never made, or it still holds a worktree.
            worktrees_of(self._context, self._state).rmdir()
