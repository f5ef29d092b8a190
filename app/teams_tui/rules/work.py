"""Keeps track of what the core did with git."""

from teams_tui.schema.events import work as ev

from .graph.state import Run, Task
from .state import Agent, Group, State, Work
from .tx import fold

Target = Agent | Group


def group_of(target: Target) -> Group | None:
    return target if isinstance(target, Group) else target.group


def owner_of(target: Target) -> str:
    """A task's files are its own; a team's are shared."""
    if isinstance(target, Group):
        return target.id
    return target.group.id if target.group and not isinstance(target, Task) else target.address


def works_of(target: Target, state: State) -> dict[str, Work]:
    """By owner: the target's own work and, for a run, its tasks'."""
    tasks = target.tasks.values() if isinstance(target, Run) else ()
    owners = [owner_of(target), *(task.address for task in tasks)]
    return {owner: state.work[owner] for owner in owners if owner in state.work}


def is_applied(target: Target, state: State) -> bool:
    """Whether it was applied, by itself or with its run, since its work last changed, and not undone."""
    saved = max((work.saved_seq for work in works_of(target, state).values()), default=0)
    owners = [owner_of(target)]
    if isinstance(target, Task) and target.outcome == "completed":
        owners.append(target.group.id)
    return any(seq > saved for owner in owners if owner in state.work for seq, _ in state.work[owner].applied)


def awaits_review(group: Group, state: State) -> bool:
    """Whether it has changes in worktrees that were never brought into the user's files."""
    changed = group.worktree and any(work.changes for work in works_of(group, state).values())
    return changed and not is_applied(group, state)


@fold.register
def _(event: ev.WorkBased, state: State) -> None:
    work = state.work.setdefault(event.owner, Work(event.commit))
    work.base, work.conflicts, work.details = event.commit, event.conflicts, event.details


@fold.register
def _(event: ev.WorktreeReady, state: State) -> None:
    work = state.work[event.owner]
    work.path, work.set_up = event.path, False


@fold.register
def _(event: ev.WorktreeSetUp, state: State) -> None:
    state.work[event.owner].set_up = True


@fold.register
def _(event: ev.WriteBegan, state: State) -> None:
    state.work.setdefault(event.owner, Work(event.commit)).writing[event.agent] = event


@fold.register
def _(event: ev.WriteEnded, state: State) -> None:
    work = state.work[event.owner]
    del work.writing[event.agent]
    work.cut_short.discard(event.agent)
    if event.changes:
        work.writes.append((state.seq, event))
        changes = {change.path: change for change in work.changes}
        for change in event.changes:
            earlier = changes.get(change.path) or ev.Change(path=change.path)
            lines = {"added": earlier.added + change.added, "removed": earlier.removed + change.removed}
            changes[change.path] = change.model_copy(update=lines)
        work.changes = tuple(changes.values())


@fold.register
def _(event: ev.WorkSaved, state: State) -> None:
    work = state.work[event.owner]
    if event.commit != work.commit:
        work.saved_seq = state.seq
    work.ref, work.commit, work.changes = event.ref, event.commit, event.changes


@fold.register
def _(event: ev.WorktreeLeft, state: State) -> None:
    work = state.work[event.owner]
    work.error = event.error
    if not event.error:
        work.path = None


@fold.register
def _(event: ev.WorkApplied, state: State) -> None:
    state.work.setdefault(event.owner, Work(event.before)).applied.append((state.seq, event))


@fold.register
def _(event: ev.WorkUndone, state: State) -> None:
    if work := state.work.get(event.owner):
        work.applied.clear()
