"""Keeps track of what happened to files."""

from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import Changes, Job, State, Target, UndoRecord, job_of
from teams_tui.schema.events import changes as ev
from teams_tui.schema.truncation import listed


def owner_of(target: Target) -> str:
    """A task's files are its own; a team's are shared."""
    if isinstance(target, Job):
        return target.id
    return target.job.id if target.job and not isinstance(target, Task) else target.address


def changes_of(target: Target, state: State) -> dict[str, Changes]:
    """By owner: the target's own work and, for a run, its tasks'."""
    tasks = target.tasks.values() if isinstance(target, Run) else ()
    owners = [owner_of(target), *(task.address for task in tasks)]
    return {owner: state.changes[owner] for owner in owners if owner in state.changes}


def is_applied(target: Target, state: State) -> bool:
    """Whether all of its finished work was applied since it last changed, and not undone."""
    job = job_of(target)
    if not isinstance(job, Run):
        changes = state.changes.get(owner_of(target))
        return changes is not None and _last_apply(changes) > changes.saved_seq
    waiting = _unapplied(job, state)
    if isinstance(target, Task):
        return target not in waiting and bool((changes := state.changes.get(target.address)) and changes.files)
    return any(changes.applied for changes in changes_of(job, state).values()) and not any(
        t.outcome == "completed" for t in waiting
    )


def awaits_review(job: Job, state: State) -> bool:
    """Whether it has changes in worktrees that are not in the user's files."""
    if not job.worktree:
        return False
    if isinstance(job, Run):
        return bool(_unapplied(job, state))
    return job.id in state.changes and bool(state.changes[job.id].files) and not is_applied(job, state)


def set_aside_note(event: ev.ChangesSetAside) -> str:
    files = listed(event.files, 10)
    return f"{event.owner} also wrote {files}, ignored or large. That is not applied, and is kept in {event.folder}."


def _last_apply(changes: Changes | None) -> int:
    return changes.applied[-1][0] if changes and changes.applied else 0


def _unapplied(run: Run, state: State) -> set[Task]:
    """The tasks with changes that came in neither by themselves, nor with the run, nor with a task built on them."""
    whole, came_in, waiting = _last_apply(state.changes.get(run.id)), dict[Task, int](), set()
    for task in sorted(run.tasks.values(), key=lambda task: task.rank, reverse=True):
        changes = state.changes.get(task.address)
        with_others = [whole, *(came_in[fed] for fed in task.file_targets)] if task.outcome == "completed" else []
        came_in[task] = max([_last_apply(changes), *with_others])
        if changes and changes.files and came_in[task] < changes.saved_seq:
            waiting.add(task)
    return waiting


def on_changes_based(event: ev.ChangesBased, state: State) -> None:
    changes = state.changes.setdefault(event.owner, Changes())
    changes.base, changes.head, changes.conflicts, changes.details = (
        event.commit,
        event.head,
        event.conflicts,
        event.details,
    )


def on_worktree_ready(event: ev.WorktreeReady, state: State) -> None:
    changes = state.changes[event.owner]
    changes.path, changes.set_up = event.path, False


def on_worktree_set_up(event: ev.WorktreeSetUp, state: State) -> None:
    state.changes[event.owner].set_up = True


def on_write_began(event: ev.WriteBegan, state: State) -> None:
    state.changes.setdefault(event.owner, Changes()).writing[event.write] = event


def on_write_ended(event: ev.WriteEnded, state: State) -> None:
    changes = state.changes[event.owner]
    del changes.writing[event.write]
    if not event.is_empty:
        changes.writes.append((state.seq, event))
        files = {change.path: change for change in changes.files}
        for change in event.changes:
            earlier = files.get(change.path) or ev.Change(path=change.path)
            lines = {"added": earlier.added + change.added, "removed": earlier.removed + change.removed}
            files[change.path] = change.model_copy(update=lines)
        changes.files = tuple(files.values())


def on_changes_saved(event: ev.ChangesSaved, state: State) -> None:
    changes = state.changes[event.owner]
    if event.commit != changes.commit:
        changes.saved_seq = state.seq
    changes.ref, changes.commit, changes.files = event.ref, event.commit, event.changes


def on_worktree_left(event: ev.WorktreeLeft, state: State) -> None:
    changes = state.changes[event.owner]
    changes.error = event.error
    if not event.error:
        changes.path = None


def on_changes_applied(event: ev.ChangesApplied, state: State) -> None:
    state.changes.setdefault(event.owner, Changes()).applied.append((state.seq, event))


def on_changes_set_aside(event: ev.ChangesSetAside, state: State) -> None:
    state.changes[event.owner].set_aside = event


def on_dependencies_changed(event: ev.DependenciesChanged, state: State) -> None:
    packages = state.changes[event.owner].packages
    for folder, added in event.packages.items():
        packages[folder] = tuple(dict.fromkeys([*packages.get(folder, ()), *added]))


def on_refs_lost(event: ev.RefsLost, state: State) -> None:
    state.changes.setdefault(event.owner, Changes()).lost_refs += event.refs


def on_changes_undone(event: ev.ChangesUndone, state: State) -> None:
    """What was skipped is still applied, and may be undone later."""
    taken_out = []
    for changes in state.changes.values():
        taken_out += [each for each in changes.applied if each[1].write in event.applies]
        changes.applied = [each for each in changes.applied if each[1].write not in event.applies]
    state.undos.append(UndoRecord(state.seq, state.at, event, taken_out))


def on_changes_redone(event: ev.ChangesRedone, state: State) -> None:
    """What was skipped may be redone later."""
    undo = next(each for each in state.undos if each.event.write == event.undo)
    for seq, applied in undo.applies:
        changes = state.changes[applied.owner]
        changes.applied = sorted([*changes.applied, (seq, applied)], key=lambda each: each[0])
    at = state.undos.index(undo)
    rest = undo.event.model_copy(update={"restored": event.skipped, "refs": ()})
    state.undos[at : at + 1] = [undo._replace(event=rest, applies=[], left=event.skipped)] if event.skipped else []
