"""A task's, run's or team's changes in worktrees, as two commits whose difference they are."""

from typing import NamedTuple

from teams_tui.rules.graph.state import Run
from teams_tui.rules.state import Group, State, Target, group_of
from teams_tui.rules.work import owner_of
from teams_tui.schema.base import UserError
from teams_tui.schema.errors import Conflicting
from teams_tui.schema.limits import listed
from teams_tui.workspace.worktrees.repository import Repository


class Span(NamedTuple):
    before: str
    after: str


def heads(group: Group, state: State) -> list[str]:
    """The commits that together hold a worktree group's finished work."""
    owners = [group.id]
    if isinstance(group, Run):
        done = [task for task in group.tasks.values() if task.outcome == "completed"]
        owners = [task.address for task in done if all(fed.outcome != "completed" for fed in task.feeds)]
    return list(dict.fromkeys(commit for id in owners if (work := state.work.get(id)) and (commit := work.commit)))


def span_of(target: Target, state: State, repo: Repository, *, alone: bool = False) -> Span | None:
    """From the user's files to the target's. For a task that includes what it built on, unless `alone`. Blocks."""
    group = group_of(target)
    if not group or not (work := state.work.get(owner_of(target))):
        return None
    # Beside conflict markers, a resolution says little.
    before = work.base if alone and not work.conflicts else state.work[group.id].base
    if not (commits := heads(target, state) if isinstance(target, Group) else list(filter(None, [work.commit]))):
        return None
    if not repo.refs.get(commits[0]):
        raise UserError(f"The work of {owner_of(target)} is no longer kept: `prune --refs` has dropped it.")
    # The user's files may have been taken again since this work began, and their newer edits must not count as undone.
    merged = repo.merge([before, *commits])
    if merged.conflicts:
        raise Conflicting(f"The changes of {owner_of(target)} conflict in {listed(list(merged.conflicts))}.")
    return Span(before, merged.commit)
