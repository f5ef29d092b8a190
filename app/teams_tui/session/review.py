"""What a task, run or team changed: as a patch, into the user's files, and back out."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.rules.graph.state import Run
from teams_tui.rules.state import Agent, Group, State, listed
from teams_tui.schema.base import UserError
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.work import WorkApplied, WorkUndone

from .in_place import ended
from .repos import owner_of, project_of, ref_of, repository

if TYPE_CHECKING:
    from teams_tui.workspace.git import Repository

Target = Agent | Group


class Conflicting(UserError):
    def __init__(self, words: str) -> None:
        super().__init__(f"Conflict: {words} Nothing was changed.")


def heads(group: Group, state: State) -> list[str]:
    """The commits that together hold a worktree group's finished work."""
    owners = [group.id]
    if isinstance(group, Run):
        done = [task for task in group.tasks.values() if task.outcome == "completed"]
        owners = [task.address for task in done if all(fed.outcome != "completed" for fed in task.feeds)]
    return list(dict.fromkeys(commit for id in owners if (work := state.work.get(id)) and (commit := work.commit)))


class Review:
    def __init__(self, context: Context, state: State) -> None:
        self._project = context.project
        self._state = state

    async def patch(self, target: Target) -> bytes:
        if not (span := await self._span(target)):
            return b""
        return await run_sync((await self._repo(target)).diff, *span)

    async def apply(self, target: Target, record: Callable[[Event], None]) -> str:
        from teams_tui.workspace.git import Conflict

        owner, group = _owner(target), _group(target)
        if not (span := await self._span(target)):
            return f"Nothing to apply: {owner} has no finished changes."
        repo = await self._repo(target)
        try:
            applied = await run_sync(repo.apply, *span, ref_of(self._state.id, "applied"))
        except Conflict as error:
            raise Conflicting(str(error)) from None
        if not applied.files:
            where = "already applied" if group and group.worktree else "already in your files"
            return f"Nothing to apply: the changes of {owner} are {where}."
        record(WorkApplied(owner=owner, before=applied.before, after=applied.after, files=applied.files))
        return f"Applied {_files(applied.files)}, uncommitted."

    async def undo(self, target: Target, record: Callable[[Event], None]) -> str:
        group, state = _group(target), self._state
        if group and group.worktree:
            works = [(owner, state.work[owner]) for owner in owners(target) if owner in state.work]
            applies = sorted((seq, owner, done) for owner, work in works for seq, done in work.applied)
            spans = [(owner, done.before, done.after) for _, owner, done in reversed(applies)]
        elif state.live and any(target in (agent, agent.group) for agent in state.working.values()):
            raise UserError(f"{_owner(target)} is still working in your files. Cancel it first.")
        else:
            spans = [(_owner(target), *span)] if (span := await self._span(target)) else []
        restored: list[str] = []
        skipped: list[str] = []
        for owner, before, after in spans:
            ref = ref_of(state.id, "before-undo")
            undone = await run_sync((await self._repo(target)).undo, before, after, ref)
            record(WorkUndone(owner=owner, ref=ref, restored=undone.restored, skipped=undone.skipped))
            restored += undone.restored
            skipped += undone.skipped
        words = [
            restored and f"Restored {_files(restored)}. Your files from just before are saved at {ref}.",
            skipped and f"Skipped {_files(skipped)}, changed since.",
        ]
        return (
            " ".join(each for each in words if each)
            or f"Nothing to undo: no change of {_owner(target)} is in your files."
        )

    async def is_applied(self, group: Group) -> bool:
        """Whether the user's files hold all that a worktree group changed, unfinished tasks included."""
        unfinished = (
            [task for task in group.tasks.values() if task.outcome != "completed"] if isinstance(group, Run) else []
        )
        repo = await self._repo(group)
        try:
            spans = [await self._span(group), *[await self._span(task) for task in unfinished]]
        except Conflicting:
            return False
        return all([await run_sync(repo.is_applied, *span) for span in spans if span])

    def merge_plan(self, target: Target) -> dict[str, Any]:
        """A run that starts from the user's files with the group's changes merged in, conflicts and all."""
        if not (group := _group(target)) or not group.worktree:
            raise UserError("Only work done in worktrees can be merged.")
        prompt = (
            "Resolve the merge conflicts so that what each side meant to do is kept. "
            "Change nothing else, and say how you resolved each."
        )
        task = {"id": "merge", "prompt": prompt, "access": "write"}
        cwd = str(project_of(group, self._project))
        return {"name": f"merge {group.id}", "worktree": True, "base": group.id, "cwd": cwd, "tasks": [task]}

    async def _repo(self, target: Target) -> "Repository":
        return await run_sync(repository, project_of(_group(target), self._project))

    async def _span(self, target: Target) -> tuple[str, str] | None:
        """Two commits whose difference is the target's changes."""
        group = _group(target)
        if not (group and group.worktree):
            return await self._span_in_place(target)
        if not (work := self._state.work.get(_owner(target))):
            return None
        if not isinstance(target, Run):
            return (work.base, work.commit) if work.commit else None
        if not (commits := heads(target, self._state)):
            return None
        merged = await run_sync((await self._repo(target)).merge, [work.base, *commits])
        if merged.conflicts:
            raise Conflicting(f"The tasks of {target.id} changed the same lines of {listed(list(merged.conflicts))}.")
        return work.base, merged.commit

    async def _span_in_place(self, target: Target) -> tuple[str, str] | None:
        state = self._state
        works = [state.work[owner] for owner in owners(target) if owner in state.work]
        writes = [write for _, write in sorted((each for work in works for each in work.writes), key=lambda e: e[0])]
        writes += [await ended(began, state, self._project) for work in works for began in list(work.writing.values())]
        first = {change.path: write.before for write in reversed(writes) for change in write.changes}
        last = {change.path: write.after for write in writes for change in write.changes}
        if not last:
            return None
        repo = await self._repo(target)
        before = await run_sync(repo.overlay, writes[0].before, first)
        return before, await run_sync(repo.overlay, before, last)


def owners(target: Target) -> list[str]:
    """All under whose names the target's work is kept."""
    tasks = target.tasks.values() if isinstance(target, Run) else ()
    return [_owner(target), *(task.address for task in tasks)]


def _group(target: Target) -> Group | None:
    return target if isinstance(target, Group) else target.group


def _owner(target: Target) -> str:
    return target.id if isinstance(target, Group) else owner_of(target)


def _files(paths: Sequence[str]) -> str:
    names = list(dict.fromkeys(paths))
    return f"{len(names)} file{'s' * (len(names) != 1)} ({listed(names, most=10)})"
