"""A task's, run's or team's changes in worktrees, as two commits whose difference they are."""

from collections.abc import Iterable
from typing import NamedTuple

from teams_tui.rules.changes import holds_final_files, owner_of
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import Job, State, Target, job_of
from teams_tui.schema.errors import Conflicting, UserError
from teams_tui.schema.truncation import listed
from teams_tui.workspace.worktrees.repository import Repository


class CommitRange(NamedTuple):
    before: str
    after: str


def heads(job: Job, state: State) -> list[str]:
    """The commits that together hold a worktree job's finished work."""
    owners = [job.id]
    if isinstance(job, Run):
        done = [task for task in job.workers if task.takes_turns and task.is_kept]
        built_upon = {source for task in done for source in task.file_sources}
        owners = [task.address for task in done if task not in built_upon]
        if job.integration and holds_final_files(job.integration):
            owners = [job.integration.address]
    return list(
        dict.fromkeys(commit for id in owners if (changes := state.changes.get(id)) and (commit := changes.commit))
    )


def starting_commits(job: Job, sources: Iterable[Task], state: State) -> list[str]:
    """What a worktree is merged from: the user's files, the work that its run is based on, and that of `sources`."""
    earlier = job.resolved.plan.base if isinstance(job, Run) else None
    commits = [state.changes[job.id].base, *(heads(state.jobs[earlier], state) if earlier else ())]
    return commits + _commits(sources)


def _commits(tasks: Iterable[Task]) -> list[str]:
    return [task.changes.commit for task in tasks if task.changes and task.changes.commit]


def range_of(target: Target, state: State, repo: Repository, *, alone: bool = False) -> CommitRange | None:
    """From the user's files to the target's. For a task that includes what it built on, unless `alone`. Blocks."""
    job = job_of(target)
    if not job or job.id not in state.changes:
        return None
    before, changes = state.changes[job.id].base, state.changes.get(owner_of(target))
    if isinstance(target, Job):
        commits = heads(target, state)
    elif isinstance(target, Task) and not target.takes_turns:
        commits = _commits(target.file_sources) if any(part.is_kept for part in target.parts) else []
    else:
        commits = [changes.commit] if changes and changes.commit else []
        # Beside conflict markers, a resolution says little.
        before = changes.base if changes and alone and not changes.ever_conflicted else before
    if not commits:
        return None
    if not repo.refs.get(commits[0]):
        raise UserError(f"The work of {owner_of(target)} is no longer kept: `prune --refs` has dropped it.")
    # The user's files may have been taken again since this work began, and their newer edits must not count as undone.
    merged = repo.merge([before, *commits])
    if merged.conflicts:
        raise Conflicting(f"The changes of {owner_of(target)} conflict in {listed(list(merged.conflicts))}.")
    return CommitRange(before, merged.commit)
