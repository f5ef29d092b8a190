"""What a task, run or team changed: as a patch, into the user's files, and back out."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import Group, State, Target, group_of
from teams_tui.rules.work import owner_of, works_of
from teams_tui.schema.base import UserError
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.work import WorkApplied, WorkUndone
from teams_tui.schema.limits import listed

from . import spans
from .repos import project_of, ref_of
from .spans import Conflicting, Span

if TYPE_CHECKING:
    from teams_tui.workspace.git import Repository


class Review:
    """Outside a repository nothing was recorded, which each of these says by raising."""

    def __init__(self, context: Context, state: State) -> None:
        self._project = context.project
        self._state = state

    async def patch(self, target: Target) -> bytes:
        repo = await self._repo(target)
        span = await self._span(target, alone=True)
        return await run_sync(repo.diff, *span) if span else b""

    async def apply(self, target: Target, record: Callable[[Event], None]) -> str:
        from teams_tui.workspace.git import Conflict

        owner, repo = owner_of(target), await self._repo(target)
        span = await self._span(target)
        if not span or span.before == span.after:
            return f"Nothing to apply: {owner} has no finished changes."
        conflicts = {
            path for work in works_of(group_of(target) or target, self._state).values() for path in work.conflicts
        }
        if conflicts and (marked := await run_sync(repo.unresolved, span.after, sorted(conflicts))):
            raise Conflicting(f"{owner} left conflict markers in {listed(marked)}. Nothing was changed.")
        rest = await self._rest_of(span, target) if _is_isolated(target) else span
        try:
            applied = await run_sync(repo.apply, *rest, ref_of(self._state.id, "applied"))
        except Conflict as error:
            raise Conflicting(str(error)) from None
        if not applied.files:
            where = "already applied" if _is_isolated(target) else "already in your files"
            return f"Nothing to apply: the changes of {owner} are {where}."
        record(
            WorkApplied(owner=owner, source=span.after, before=applied.before, after=applied.after, files=applied.files)
        )
        return f"Applied {_files(applied.files)}, uncommitted."

    async def _rest_of(self, span: Span, target: Target) -> Span:
        """What `span` adds to the earlier applies of its group. Work that was redone would conflict with those."""
        group, repo = group_of(target), await self._repo(target)
        assert group
        earlier = [done.source for work in works_of(group, self._state).values() for _, done in work.applied]
        if not earlier:
            return span
        had = await run_sync(repo.merge, earlier)
        wanted = await run_sync(repo.merge, [had.commit, span.after])
        if had.conflicts or wanted.conflicts or not await run_sync(repo.is_applied, span.before, had.commit):
            return span
        return Span(had.commit, wanted.commit)

    async def undo(self, target: Target, record: Callable[[Event], None]) -> str:
        state, repo, ref = self._state, await self._repo(target), ref_of(self._state.id, "before-undo")
        restored: set[str] = set()
        skipped: set[str] = set()
        if _is_isolated(target):
            applies = [each for work in works_of(target, state).values() for each in work.applied]
            steps = [(done.owner, Span(done.before, done.after)) for _, done in sorted(applies, key=lambda e: -e[0])]
        elif state.live and any(target in (agent, agent.group) for agent in state.working.values()):
            raise UserError(f"{owner_of(target)} is still working in your files. Cancel it first.")
        else:
            writes = await spans.writes_in_place(target, state, self._project)
            shared = await run_sync(spans.shared_files, repo, writes)
            span = await run_sync(spans.in_place, repo, writes, shared)
            steps, skipped = [(owner_of(target), span)] if span else [], set(shared)
        for owner, span in steps:
            undone = await run_sync(repo.undo, *span, ref)
            record(WorkUndone(owner=owner, ref=ref, restored=undone.restored, skipped=undone.skipped, after=span.after))
            restored.update(undone.restored)
            skipped.update(undone.skipped)
        words = [
            f"Restored {_files(restored)}. Your files from just before are saved at {ref}." * bool(restored),
            f"Skipped {_files(skipped)}, which may hold edits of yours." * bool(skipped),
        ]
        return " ".join(filter(None, words)) or self._nothing_to_undo(target)

    def _nothing_to_undo(self, target: Target) -> str:
        group, owner = group_of(target), owner_of(target)
        others = works_of(group, self._state).items() if group and group.worktree else ()
        if applied := [other for other, work in others if work.applied and other != owner]:
            return f"Nothing to undo: {owner} was not applied by itself, but {listed(applied)} was."
        return f"Nothing to undo: no change of {owner} is in your files."

    async def is_applied(self, group: Group) -> bool:
        """Whether the user's files hold all that a worktree group changed, unfinished tasks included."""
        tasks = group.tasks.values() if isinstance(group, Run) else ()
        targets: list[Target] = [group, *(task for task in tasks if task.outcome != "completed")]
        repo = await self._repo(group)
        try:
            found = [await self._span(target) for target in targets]
        except Conflicting:
            return False
        return all([await run_sync(repo.is_applied, *span) for span in found if span])

    def merge_plan(self, target: Target) -> dict[str, Any]:
        """A run that starts from the user's files with the group's changes merged in, conflicts and all."""
        if not (group := group_of(target)) or not group.worktree:
            raise UserError("Only work done in worktrees can be merged.")
        if isinstance(target, Task) and target.outcome != "completed":
            raise UserError(f"Only completed work can be merged. Retry {target.id} first.")
        prompt = (
            "Find the merge conflicts, which lie between markers, and resolve them so that what each side meant "
            "to do is kept. Change nothing else, and say how you resolved each."
        )
        task = {"id": "merge", "prompt": prompt, "access": "write"}
        cwd = str(project_of(group, self._project))
        return {"name": f"merge {group.id}", "worktree": True, "base": group.id, "cwd": cwd, "tasks": [task]}

    async def _repo(self, target: Target) -> "Repository":
        return await spans.repository_of(target, self._project)

    async def _span(self, target: Target, *, alone: bool = False) -> Span | None:
        if _is_isolated(target):
            return await spans.in_worktrees(target, self._state, self._project, alone=alone)
        writes = await spans.writes_in_place(target, self._state, self._project)
        return await run_sync(spans.in_place, await self._repo(target), writes)


def _is_isolated(target: Target) -> bool:
    group = group_of(target)
    return group is not None and group.worktree


def _files(paths: Iterable[str]) -> str:
    names = sorted(paths)
    return f"{len(names)} file{'s' * (len(names) != 1)} ({listed(names, most=10)})"
