"""Keeps track of what happened to files."""

from teams_tui.schema.events import work as ev

from .graph.state import Run, Task
from .state import Group, State, Target, Undo, Work, group_of
from .tx import fold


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
    """Whether all of its finished work was applied since it last changed, and not undone."""
    group = group_of(target)
    if not isinstance(group, Run):
        work = state.work.get(owner_of(target))
        return work is not None and _last_apply(work) > work.saved_seq
    waiting = _unapplied(group, state)
    if isinstance(target, Task):
        return target not in waiting and bool((work := state.work.get(target.address)) and work.changes)
    return any(work.applied for work in works_of(group, state).values()) and not any(
        t.outcome == "completed" for t in waiting
    )


def awaits_review(group: Group, state: State) -> bool:
    """Whether it has changes in worktrees that are not in the user's files."""
    if not group.worktree:
        return False
    if isinstance(group, Run):
        return bool(_unapplied(group, state))
    return group.id in state.work and bool(state.work[group.id].changes) and not is_applied(group, state)


def _last_apply(work: Work | None) -> int:
    return work.applied[-1][0] if work and work.applied else 0


def _unapplied(run: Run, state: State) -> set[Task]:
    """The tasks with changes that came in neither by themselves, nor with the run, nor with a task built on them."""
    whole, came_in, waiting = _last_apply(state.work.get(run.id)), dict[Task, int](), set()
    for task in sorted(run.tasks.values(), key=lambda task: task.rank, reverse=True):
        work = state.work.get(task.address)
        with_others = [whole, *(came_in[fed] for fed in task.feeds)] if task.outcome == "completed" else []
        came_in[task] = max([_last_apply(work), *with_others])
        if work and work.changes and came_in[task] < work.saved_seq:
            waiting.add(task)
    return waiting


@fold.register
def _(event: ev.WorkBased, state: State) -> None:
    work = state.work.setdefault(event.owner, Work())
    work.base, work.head, work.conflicts, work.details = event.commit, event.head, event.conflicts, event.details


@fold.register
def _(event: ev.WorktreeReady, state: State) -> None:
    work = state.work[event.owner]
    work.path, work.set_up = event.path, False


@fold.register
def _(event: ev.WorktreeSetUp, state: State) -> None:
    state.work[event.owner].set_up = True


@fold.register
def _(event: ev.WriteBegan, state: State) -> None:
    state.work.setdefault(event.owner, Work()).writing[event.write] = event


@fold.register
def _(event: ev.WriteEnded, state: State) -> None:
    work = state.work[event.owner]
    del work.writing[event.write]
    if not event.is_empty:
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
    state.work.setdefault(event.owner, Work()).applied.append((state.seq, event))


@fold.register
def _(event: ev.WorkSetAside, state: State) -> None:
    state.work[event.owner].set_aside = event


@fold.register
def _(event: ev.DependenciesChanged, state: State) -> None:
    packages = state.work[event.owner].packages
    for folder, added in event.packages.items():
        packages[folder] = tuple(dict.fromkeys([*packages.get(folder, ()), *added]))


@fold.register
def _(event: ev.RefsLost, state: State) -> None:
    state.work.setdefault(event.owner, Work()).lost_refs += event.refs


@fold.register
def _(event: ev.WorkUndone, state: State) -> None:
    """What was skipped is still applied, and may be undone later."""
    taken_out = []
    for work in state.work.values():
        taken_out += [each for each in work.applied if each[1].write in event.applies]
        work.applied = [each for each in work.applied if each[1].write not in event.applies]
    state.undos.append(Undo(state.seq, state.at, event, taken_out))


@fold.register
def _(event: ev.WorkRedone, state: State) -> None:
    """What was skipped may be redone later."""
    undo = next(each for each in state.undos if each.event.write == event.undo)
    for seq, applied in undo.applies:
        work = state.work[applied.owner]
        work.applied = sorted([*work.applied, (seq, applied)], key=lambda each: each[0])
    at = state.undos.index(undo)
    rest = undo.event.model_copy(update={"restored": event.skipped, "refs": ()})
    state.undos[at : at + 1] = [undo._replace(event=rest, applies=[], left=event.skipped)] if event.skipped else []
