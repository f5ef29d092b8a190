"""Keeps track of what the core did with git."""

from teams_tui.schema.events import work as ev

from .state import State, Work
from .tx import fold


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
