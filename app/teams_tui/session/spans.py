"""A task's, run's or team's changes, as two commits whose difference they are."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from anyio.to_thread import run_sync

from teams_tui.rules.graph.state import Run
from teams_tui.rules.state import Group, State, Target, group_of
from teams_tui.rules.work import owner_of, works_of
from teams_tui.schema.base import UserError
from teams_tui.schema.events.work import WriteEnded
from teams_tui.schema.limits import listed

from .in_place import ended
from .repos import project_of, repository

if TYPE_CHECKING:
    from teams_tui.workspace.git import Repository


class Span(NamedTuple):
    before: str
    after: str


class Conflicting(UserError):
    def __init__(self, words: str) -> None:
        super().__init__(f"Conflict. {words}")


def heads(group: Group, state: State) -> list[str]:
    """The commits that together hold a worktree group's finished work."""
    owners = [group.id]
    if isinstance(group, Run):
        done = [task for task in group.tasks.values() if task.outcome == "completed"]
        owners = [task.address for task in done if all(fed.outcome != "completed" for fed in task.feeds)]
    return list(dict.fromkeys(commit for id in owners if (work := state.work.get(id)) and (commit := work.commit)))


async def repository_of(target: Target, project: Path) -> "Repository":
    return await run_sync(repository, project_of(group_of(target), project))


async def in_worktrees(target: Target, state: State, project: Path, *, alone: bool = False) -> Span | None:
    """From the user's files to the target's. For a task that includes what it built on, unless `alone`."""
    group = group_of(target)
    if not group or not (work := state.work.get(owner_of(target))):
        return None
    # Beside conflict markers, a resolution says little.
    before = work.base if alone and not work.conflicts else state.work[group.id].base
    if not (commits := heads(target, state) if isinstance(target, Group) else list(filter(None, [work.commit]))):
        return None
    # The user's files may have been taken again since this work began, and their newer edits must not count as undone.
    merged = await run_sync((await repository_of(target, project)).merge, [before, *commits])
    if merged.conflicts:
        raise Conflicting(f"The changes of {owner_of(target)} conflict in {listed(list(merged.conflicts))}.")
    return Span(before, merged.commit)


async def writes_in_place(target: Target, state: State, project: Path) -> list[WriteEnded]:
    """Oldest first."""
    works = works_of(target, state).values()
    done = sorted((each for work in works for each in work.writes), key=lambda each: each[0])
    open_ones = [await ended(began, state, project) for work in works for began in list(work.writing.values())]
    return [write for _, write in done] + open_ones


def in_place(repo: "Repository", writes: list[WriteEnded], without: frozenset[str] = frozenset()) -> Span | None:
    """Each written file, from before its first write to after its last. Blocks."""
    touches = [(change.path, write) for write in writes for change in write.changes if change.path not in without]
    if not touches:
        return None
    before = repo.overlay(writes[0].before, {path: write.before for path, write in reversed(touches)})
    return Span(before, repo.overlay(before, {path: write.after for path, write in touches}))


def shared_files(repo: "Repository", writes: list[WriteEnded]) -> frozenset[str]:
    """The written files that someone else changed too, between two of the writes, or may have. Blocks."""
    shared: set[str] = set()
    last: dict[str, str] = {}
    for write in writes:
        paths = {change.path for change in write.changes}
        for earlier in {last[path] for path in paths if path in last} - {write.before}:
            # Snapshots descend from one another. Writes that overlapped left no time between them.
            between = repo.changed_paths(earlier, write.before) if repo.descends(write.before, earlier) else set()
            shared |= {path for path in paths & between if last.get(path) == earlier}
        last |= dict.fromkeys(paths, write.after)
        if write.uncertain:
            shared |= paths
    return frozenset(shared)
