"""What a session's agents changed: as a patch, into the user's files, and back out. Everything here blocks."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from teams_tui.api.location import Location
from teams_tui.api.sessions import state_of, stored
from teams_tui.journal.journal import Journal
from teams_tui.journal.session_store import held, is_live
from teams_tui.rules.changes import changes_of, is_discarded
from teams_tui.rules.graph.state import Run
from teams_tui.rules.state import LEADER, Job, State, Target
from teams_tui.schema.commands.user import Apply, Discard, Redo, Undo
from teams_tui.schema.errors import UserError
from teams_tui.schema.truncation import listed
from teams_tui.session import replay
from teams_tui.session.changes.review import Review
from teams_tui.session.core import Core
from teams_tui.workspace.concurrency import block_on

_SESSIONS_SEARCHED = 20
Action = Literal["diff", "apply", "undo", "discard", "commit", "pr"]


@dataclass(frozen=True)
class Selection:
    """The work that a command is about."""

    state: State
    folder: Path
    target: str
    notes: list[str]
    """About work that it does not cover, and that the user may have meant."""


@dataclass(frozen=True)
class Diff:
    patch: bytes
    """As `git apply` accepts it."""
    notes: list[str]
    """About what it leaves out."""


def choose_target(
    state: State, task: str | None = None, run: str | None = None, *, applied_only: bool = False
) -> tuple[str, list[str]]:
    """What is named, or else the newest run or team that changed files. With it, what the user should be told."""
    if task:
        found = state.find(f"{run}/{task}" if run else task)
        return found.id if isinstance(found, Job) else found.address, []
    if run:
        return state.find_job(run).id, []

    def counts(job: Job) -> bool:
        parts = changes_of(job, state).values()
        if applied_only and job.worktree:
            return any(changes.applied for changes in parts)
        if is_discarded(job, state):
            return False
        return any(changes.files or changes.writes or changes.writing or changes.lost_refs for changes in parts)

    changed = [job.id for job in state.own_jobs if counts(job)]
    if len(changed) > 1:
        others = listed(changed[:-1])
        return changed[-1], [f"Taking {changed[-1]}. Also changed files, and can be named with --run: {others}."]
    if not changed and (LEADER in state.changes or not state.jobs):
        return LEADER, []
    if not changed and not applied_only and is_discarded(newest := state.own_jobs[-1], state):
        raise UserError(f"You have discarded the changes of {newest.id}. To take them after all, name it with --run.")
    return changed[-1] if changed else state.own_jobs[-1].id, []


def select(location: Location, action: Action, session: str | None, task: str | None, run: str | None) -> Selection:
    with stored(location, session) as (state, journal):
        folder = journal.folder
    target, notes = choose_target(state, task, run, applied_only=action == "undo")
    if left := _left_out(state.find(target), state, action):
        remedy = " Name one with --task." if action in ("diff", "apply") else ""
        notes.append(f"Left out, since they did not complete: {listed(left)}.{remedy}")
    if not state.changes and not session:
        changed = (each for each in _recent(location) if any(changes.files for changes in each.changes.values()))
        if earlier := next(changed, None):
            notes.append(f"The newest session changed no files. An earlier one did: `teams-tui {action} {earlier.id}`.")
    return Selection(state, folder, target, notes)


def select_undone(location: Location, session: str | None) -> Selection:
    """By default the session that has the project's newest undo."""
    if not session:
        times = {state.id: state.undos[-1].at for state in _recent(location) if state.undos}
        session = max(times, key=times.__getitem__, default=None)
    with stored(location, session) as (state, journal):
        return Selection(state, journal.folder, "", [])


def _recent(location: Location) -> Iterator[State]:
    for listing in location.sessions.listings()[:_SESSIONS_SEARCHED]:
        if listing.status != "unreadable":
            yield state_of(location, listing.id)


def _left_out(target: Target, state: State, action: Action) -> list[str]:
    """A run's tasks that changed files and did not complete. In place, only a commit can do without them."""
    if not isinstance(target, Run) or action in ("undo", "discard"):
        return []
    if not target.worktree and action not in ("commit", "pr"):
        return []
    with_files = {owner for owner, changes in changes_of(target, state).items() if changes.files}
    return [task.id for task in target.workers if not (task.is_kept or task.has_lost) and task.address in with_files]


def diff(location: Location, selection: Selection) -> Diff:
    state, notes = selection.state, list(selection.notes)
    target = state.find(selection.target)
    patch = block_on(Review(location.context, state).patch, target)
    parts = changes_of(target, state).values()
    opaque = {file.path for each in parts for file in each.files if not (file.added or file.removed or each.commit)}
    if unshown := sorted(path for path in opaque if path.isascii() and f"/{path}".encode() not in patch):
        notes.append(f"Not in the patch, being too large or changed in mode alone: {listed(unshown, 10)}.")
    elif not patch:
        notes.append("No changes.")
    if not state.live and any(changes.path for changes in parts):
        notes.append(f"A worktree is still there, and may hold more: `teams-tui resume {state.id}` goes on with it.")
    return Diff(patch, notes)


def from_the_root(location: Location, paths: Iterable[str | os.PathLike[str]]) -> tuple[str, ...]:
    """For paths as they are typed."""
    context = location.context
    return tuple(os.path.relpath(context.cwd / path, context.project) for path in paths)


def change(location: Location, selection: Selection, command: Apply | Undo | Redo | Discard) -> str:
    """Through the session's own process, if it is live. Returns what was done."""
    context, folder = location.context, selection.folder

    async def change() -> str:
        if is_live(folder):
            from teams_tui.session.attach.client import send_to_live

            return await send_to_live(folder, command)
        with held(folder), closing(Journal(folder)) as journal:
            core = Core(journal, replay.take_up(journal, context.project), react=lambda _: None)
            if isinstance(command, Discard):
                return str(core.execute(command))
            return await Review(context, core.state).change(command, folder, core.record)

    return block_on(change)
