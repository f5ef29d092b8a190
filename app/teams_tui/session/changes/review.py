"""What a task, run or team changed: as a patch, into the user's files, and back out."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import anyio.from_thread
from anyio.to_thread import run_sync
from wcmatch import glob

from teams_tui.config.context import Context
from teams_tui.rules.changes import changes_of, finished_owners, owner_of, work_of
from teams_tui.rules.graph.checks import checks_of
from teams_tui.rules.graph.prompts import intentions
from teams_tui.rules.graph.state import Attempt, Run, Task
from teams_tui.rules.state import Agent, Branch, Job, State, Target, job_of
from teams_tui.rules.team.state import Team
from teams_tui.schema.commands.user import Apply, ReadAuthors, Redo, Undo
from teams_tui.schema.errors import Conflicting, UserError
from teams_tui.schema.events.base import Event
from teams_tui.schema.review import Authors
from teams_tui.session.changes.apply import Applying
from teams_tui.session.changes.series import authors_in, series_in_place, series_in_worktrees
from teams_tui.session.changes.undo import ThreadRecorder, Undoing
from teams_tui.workspace.concurrency import in_thread
from teams_tui.workspace.git.history import Edit
from teams_tui.workspace.project import format_1
from teams_tui.workspace.project.commit_ranges import range_of
from teams_tui.workspace.project.stores import project_of, repository_of, store_of
from teams_tui.workspace.store.net import net_of
from teams_tui.workspace.store.patches import commits_of, patch
from teams_tui.workspace.worktrees.series import Series

_GLOB = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE


class Review:
    def __init__(self, context: Context, state: State) -> None:
        self._context = context
        self._state = state

    async def patch(self, target: Target, *, abridged: bool = False) -> bytes:
        target = work_of(target)

        def read() -> bytes:
            root = self._root(target)
            if _is_isolated(target):
                repo = repository_of(self._context, root)
                commits = range_of(target, self._state, repo, alone=True)
                return patch(repo.objects, *commits, abridged=abridged) if commits else b""
            objects = store_of(self._context, root).objects
            return patch(objects, *commits_of(objects, self._undoing(root).changes(target)), abridged=abridged)

        return await run_sync(read) if changes_of(target, self._state) else b""

    async def patch_since(self, task: Task, attempt: Attempt) -> bytes:
        """What has changed in its files since that attempt ended."""

        def read() -> bytes:
            root, commit = self._root(task), task.changes and task.changes.commit
            if attempt.commit and commit:
                return patch(repository_of(self._context, root).objects, attempt.commit, commit, abridged=True)
            later = self._undoing(root).standing_changes({task.address: attempt.ended_seq})
            objects, edits = store_of(self._context, root).objects, net_of([change for _, change in later])
            return patch(objects, *commits_of(objects, [net.edit for net in edits]), abridged=True)

        return await run_sync(read) if task.changes else b""

    def crossed(self, tests: Task, code: Task | None, globs: Sequence[str]) -> str | None:
        """A commit of one rival's code, or of none's, with another's tests. None if that wrote no tests. Blocks."""
        repo = repository_of(self._context, self._root(tests))
        folder = Path(tests.job.cwd).relative_to(repo.root)

        def edited_tests(rival: Task | None) -> list[Edit]:
            changes = rival and rival.changes
            edits = repo.edits(changes.base, changes.commit) if changes and changes.commit else []
            return [edit for edit in edits if glob.globmatch(os.path.relpath(edit.path, folder), globs, flags=_GLOB)]

        if not tests.changes or not any(edit.after for edit in edited_tests(tests)):
            return None
        files = {edit.path: edit.before for edit in edited_tests(code)}
        files |= {edit.path: edit.after for edit in edited_tests(tests)}
        under = code.changes.commit if code and code.changes else tests.changes.base
        return repo.objects.commit("One rival's tests on another's code", under, files)

    def series(self, job: Job, since: Branch | None = None) -> Series | None:
        """With `since`, only what that branch lacks. Blocks."""
        root = self._root(job)
        repo = repository_of(self._context, root)
        if job.worktree:
            return series_in_worktrees(job, self._state, repo, since)
        after = {owner: since.holds.get(owner, 0) if since else 0 for owner in finished_owners(job, self._state)}
        changes = self._undoing(root).standing_changes(after)
        return series_in_place(changes, store_of(self._context, root).objects, repo) if changes or since else None

    async def authors(self, command: ReadAuthors) -> Authors:
        def find() -> Authors:
            job = self._state.find_job(command.target)
            if not (series := self.series(job)):
                return Authors(added={}, removed={})
            return authors_in(series, repository_of(self._context, self._root(job)), command.old_path, command.path)

        return await run_sync(find)

    async def change(self, command: Apply | Undo | Redo, folder: Path, record: Callable[[Event], None]) -> str:
        """`record` writes to the journal in `folder`. Cancelling does not cut this short."""
        recorder = ThreadRecorder(folder, lambda event: anyio.from_thread.run_sync(record, event))
        if isinstance(command, Redo):
            return await in_thread(self._redo, recorder, command.force)
        target = work_of(self._state.find(command.target))
        if isinstance(command, Undo):
            self._require_rest(target)
            return await in_thread(
                lambda: self._undoing(self._root(target)).undo(target, recorder, force=command.force)
            )
        if _is_isolated(target):
            return await in_thread(lambda: self._applying(target).apply(target, recorder, command))
        if (undos := self._state.undos) and undos[-1].event.owner == owner_of(target) and undos[-1].event.write:
            return await in_thread(self._redo, recorder, False)
        return f"Nothing to apply: the changes of {owner_of(target)} are already in your files."

    def _redo(self, recorder: ThreadRecorder, force: bool) -> str:
        if not (undos := [undo for undo in self._state.undos if undo.event.write]):
            return "Nothing to redo: this session has no undo to take back."
        target = self._state.find(undos[-1].event.owner)
        said = self._undoing(self._root(target)).redo(undos[-1], recorder, force=force)
        return f"{said} Redo again to take back the undo before that one." if len(undos) > 1 else said

    def _require_rest(self, target: Target) -> None:
        is_working = self._state.live and bool(self._working_for(target))
        if is_working and not _is_isolated(target):
            raise UserError(f"{owner_of(target)} is still working in your files. Cancel it first.")

    def _working_for(self, target: Target) -> list[Agent]:
        family = target.family if isinstance(target, Task) else [target]
        return [agent for agent in self._state.working.values() if agent in family or agent.job is target]

    def is_applied(self, job: Job) -> bool:
        """Whether the user's files hold all that a worktree job changed, unfinished tasks included. Blocks."""
        tasks = [task for task in job.workers if not task.has_lost] if isinstance(job, Run) else []
        targets: list[Target] = [job, *(task for task in tasks if task.has_changes and not task.is_kept)]
        applying, repo = self._applying(job), repository_of(self._context, self._root(job))
        try:
            ranges = [range_of(target, self._state, repo) for target in targets]
        except Conflicting:
            return False
        return all(applying.is_applied(commits) for commits in ranges if commits)

    def merge_plan(self, target: Target) -> dict[str, Any]:
        """A run that starts from the user's files with the job's changes merged in, conflicts and all."""
        if not (job := job_of(target)) or not job.worktree:
            raise UserError("Only work done in worktrees can be merged.")
        if isinstance(target, Task) and target.outcome != "completed":
            raise UserError(f"Only completed work can be merged. Retry {target.id} first.")
        prompt = (
            "Find the merge conflicts, which lie between markers, and resolve them so that what each side meant "
            "to do is kept. Change nothing else, and say how you resolved each. One side may be the user's own edits."
        )
        task = {"id": "merge", "prompt": f"{prompt}\n\n{_intentions(job)}", "access": "write"}
        # Those that need a task's variables are left to the integration, which inherits them all.
        checks = [check.command for check in checks_of(job) if not check.of] if isinstance(job, Run) else []
        if checks:
            task["verify"] = checks[0] if len(checks) == 1 else " && ".join(f"({check}\n)" for check in checks)
        root = project_of(job, self._context.project)
        # Its checks and `setup` are written for the job's folder, but a conflict may lie anywhere.
        cwd = job.cwd if job.setup or (isinstance(job, Run) and checks_of(job)) else str(root)
        return {
            "name": f"merge {job.id}",
            "worktree": True,
            "base": job.id,
            "cwd": cwd,
            "setup": job.setup,
            "tasks": [task],
        }

    def _root(self, target: Target) -> Path:
        """Of its project, whose stores then hold all of the session's work."""
        root = project_of(job_of(target), self._context.project)
        format_1.migrate(self._context, self._state, root)
        return root

    def _undoing(self, root: Path) -> Undoing:
        return Undoing(self._state, store_of(self._context, root), self._context.home.folders)

    def _applying(self, target: Target) -> Applying:
        root = self._root(target)
        return Applying(self._state, repository_of(self._context, root), store_of(self._context, root))


def _is_isolated(target: Target) -> bool:
    job = job_of(target)
    return job is not None and job.worktree


def _intentions(job: Job) -> str:
    if isinstance(job, Run):
        return intentions([task for task in job.workers if task.has_changes and task.is_kept])
    assert isinstance(job, Team)
    return f"The team was asked: {job.round.objective}\nIt reported: {job.round.report or 'nothing'}"
