"""Keeps track of what happened to files."""

from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import Changes, Job, State, Target, UndoRecord, job_of
from teams_tui.schema.events import changes as ev
from teams_tui.schema.truncation import listed


def owner_of(target: Target) -> str:
    """A task's files are its own; a team's are shared, and are those of the task that it does, if any."""
    job = job_of(target)
    if isinstance(target, Task) or not job:
        return target.id if isinstance(target, Job) else target.address
    return job.host.address if job.host else job.id


def work_of(target: Target) -> Target:
    """Whose changes are meant: a race's are its winner's, and a team's may be a task's."""
    if (job := job_of(target)) and job.host:
        return job.host
    return target.winner or target if isinstance(target, Task) else target


def changes_of(target: Target, state: State) -> dict[str, Changes]:
    """By owner: the target's own work and that of its tasks or items."""
    tasks = target.all_tasks if isinstance(target, Run) else []
    if isinstance(target, Task):
        tasks = [part for part in target.family if part.is_chosen]
    owners = [owner_of(target), *(task.address for task in tasks)]
    return {owner: state.changes[owner] for owner in owners if owner in state.changes}


def is_applied(target: Target, state: State) -> bool:
    """Whether all of its finished work was applied since it last changed, and not undone."""
    job = job_of(target)
    if not isinstance(job, Run):
        changes = state.changes.get(owner_of(target))
        return changes is not None and job is not None and _last_whole_apply(job, state) > changes.saved_seq
    waiting = unapplied(job, state)
    if isinstance(target, Task):
        return target not in waiting and bool((changes := state.changes.get(target.address)) and changes.files)
    came_in = _last_whole_apply(job, state) or any(_last_apply(task.changes) for task in job.all_tasks)
    return bool(came_in) and not any(task.is_kept for task in waiting)


def last_changed(job: Job, state: State) -> int:
    """The sequence number of its newest change to a file."""
    return max((changes.changed_seq for changes in changes_of(job, state).values() if changes.files), default=0)


def is_discarded(job: Job, state: State) -> bool:
    return job.discarded_seq > last_changed(job, state)


def is_committed(job: Job, state: State) -> bool:
    seqs = (changes.changed_seq for changes in changes_of(job, state).values() if changes.had_files)
    return job.branch is not None and job.branch.seq > max(seqs, default=0)


def finished_owners(job: Job, state: State) -> list[str]:
    """Those whose changes count as the job's work."""

    def is_finished(owner: str) -> bool:
        if not isinstance(task := state.agents.get(owner), Task):
            return True
        if task is task.job.integration:
            return holds_final_files(task) or not job.worktree
        return task.is_kept

    return [owner for owner, changes in changes_of(job, state).items() if changes.had_files and is_finished(owner)]


def holds_final_files(integration: Task) -> bool:
    """Whether its commit stands for the whole run. One that failed does, unless that was over a conflict."""
    changes = integration.changes
    if integration.outcome in (None, "skipped") or not changes or not changes.commit or not integration.attempts:
        return False
    attempt = integration.attempts[-1]
    is_current = all(source.changes.saved_seq < attempt.seq for source in integration.file_sources if source.changes)
    got_past_conflicts = integration.outcome == "completed" or bool(attempt.commands)
    return is_current and got_past_conflicts and not changes.unresolved and not changes.error


def awaits_review(job: Job, state: State) -> bool:
    """Whether it has changes in worktrees that are not in the user's files, on a branch, or discarded."""
    if not job.worktree or job.host or is_discarded(job, state) or is_committed(job, state):
        return False
    if isinstance(job, Run):
        return bool(unapplied(job, state))
    return job.id in state.changes and bool(state.changes[job.id].files) and not is_applied(job, state)


def to_review(state: State) -> list[Job]:
    """The jobs that have ended and await it, newest first."""
    return [job for job in reversed(state.jobs.values()) if job.id not in state.active and awaits_review(job, state)]


def set_aside_note(event: ev.ChangesSetAside) -> str:
    files = listed(event.files, 10)
    return f"{event.owner} also wrote {files}, ignored or large. That is not applied, and is kept in {event.folder}."


def _last_apply(changes: Changes | None) -> int:
    return max((seq for seq, done in changes.applied if not done.is_partial), default=0) if changes else 0


def _last_whole_apply(job: Job, state: State) -> int:
    """Its own, or that of a run which began from all of its present work, as one that merges it does."""
    later = (run for run in state.jobs.values() if isinstance(run, Run) and run.resolved.plan.base == job.id)
    carriers = (run for run in later if _began(run) > last_changed(job, state))
    return max([_last_apply(state.changes.get(job.id)), *(_last_whole_apply(run, state) for run in carriers)])


def _began(run: Run) -> int:
    return min((task.attempts[0].seq for task in run.tasks.values() if task.attempts), default=0)


def unapplied(run: Run, state: State) -> set[Task]:
    """The tasks with changes that came in neither by themselves, nor with the run, nor with a task built on them."""
    whole, with_later, waiting = _last_whole_apply(run, state), dict[Task, int](), set()
    for task in sorted(run.all_tasks, key=lambda task: task.rank, reverse=True):
        is_finished = task.is_kept or (task is run.integration and holds_final_files(task))
        came_in = max(_last_apply(task.changes), *((whole, with_later.get(task, 0)) if is_finished else (0,)))
        for source in task.file_sources if came_in else ():
            with_later[source] = max(with_later.get(source, 0), came_in)
        if task.has_changes and task.changes and came_in < task.changes.saved_seq and not task.has_lost:
            waiting.add(task)
    return waiting


def _of(owner: str, state: State) -> Changes:
    changes = state.changes.setdefault(owner, Changes())
    if isinstance(task := state.agents.get(owner), Task):
        task.changes = changes
    return changes


def on_changes_based(event: ev.ChangesBased, state: State) -> None:
    changes = _of(event.owner, state)
    changes.base, changes.head, changes.start_tree = event.commit, event.head, event.tree
    changes.conflicts, changes.details = event.conflicts, event.details
    changes.ever_conflicted.update(event.conflicts)
    if event.start:
        changes.commit, changes.own_commits = event.start, []
    changes.is_displaced = False


def on_worktree_ready(event: ev.WorktreeReady, state: State) -> None:
    changes = state.changes[event.owner]
    changes.path, changes.set_up = event.path, False


def on_worktree_set_up(event: ev.WorktreeSetUp, state: State) -> None:
    state.changes[event.owner].set_up = True


def on_write_began(event: ev.WriteBegan, state: State) -> None:
    _of(event.owner, state).writing[event.write] = event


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
        changes.had_files |= bool(files)


def on_changes_saved(event: ev.ChangesSaved, state: State) -> None:
    changes = state.changes[event.owner]
    if event.commit != changes.commit and not (event.tree and event.tree == changes.tree):
        changes.saved_seq = state.seq
    changes.ref, changes.commit, changes.files = event.ref, event.commit, event.changes
    changes.tree, changes.unresolved = event.tree, event.unresolved
    changes.had_files |= bool(event.changes)
    if event.own_commits:
        changes.own_commits.append((state.seq, event.own_commits))


def on_changes_discarded(event: ev.ChangesDiscarded, state: State) -> None:
    state.jobs[event.owner].discarded_seq = state.seq


def on_worktree_left(event: ev.WorktreeLeft, state: State) -> None:
    changes = state.changes[event.owner]
    changes.error = event.error
    if not event.error:
        changes.path = None


def on_changes_applied(event: ev.ChangesApplied, state: State) -> None:
    _of(event.owner, state).applied.append((state.seq, event))


def on_changes_set_aside(event: ev.ChangesSetAside, state: State) -> None:
    changes = state.changes[event.owner]
    changes.set_aside, changes.set_aside_seq = event, state.seq


def on_dependencies_changed(event: ev.DependenciesChanged, state: State) -> None:
    packages = state.changes[event.owner].packages
    for folder, added in event.packages.items():
        packages[folder] = tuple(dict.fromkeys([*packages.get(folder, ()), *added]))


def on_refs_lost(event: ev.RefsLost, state: State) -> None:
    _of(event.owner, state).lost_refs += event.refs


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
