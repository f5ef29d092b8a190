"""Keeps track of what the core did with git."""

from teams_tui.schema.events import work as ev

from .state import State, Work
from .tx import fold


@fold.register
def _(event: ev.WorkBased, state: State) -> None:
    work = state.work.setdefault(event.owner, Work(event.commit))
    work.base, work.conflicts = event.commit, event.conflicts


@fold.register
def _(event: ev.WorktreeReady, state: State) -> None:
    state.work[event.owner].path = event.path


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
    state.work[event.owner].applied.append(event)


@fold.register
def _(event: ev.WorkUndone, state: State) -> None:
    state.work[event.owner].applied.clear()
