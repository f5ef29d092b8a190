"""Freeing the disk of what can be made again. Everything here blocks."""

from collections.abc import Iterator
from functools import partial

from teams_tui.api.location import Location
from teams_tui.api.sessions import stored
from teams_tui.config.context import Context
from teams_tui.journal.session_store import is_live
from teams_tui.machines.local.leftovers import (
    Leftover,
    leftover_caches,
    leftover_installs,
    leftover_trials,
    leftover_worktrees,
)
from teams_tui.machines.local.sandbox_specs import remove_temp
from teams_tui.rules.changes import is_discarded
from teams_tui.rules.session_result import is_busy
from teams_tui.rules.state import State
from teams_tui.schema.errors import UserError
from teams_tui.session.changes.review import Review
from teams_tui.workspace.folder_kinds import size_of
from teams_tui.workspace.git.refs import Refs, ref_name
from teams_tui.workspace.project import format_1
from teams_tui.workspace.project.stores import checkout_of, project_of, repository_of, store_of


def prune(location: Location, session: str | None, *, dry_run: bool, refs: bool) -> list[Leftover]:
    """By default of all the project's sessions. Those that have no reason to be kept are gone, unless `dry_run`."""
    context, found = location.context, list[Leftover]()
    readable = [listing.id for listing in location.sessions.listings() if listing.status != "unreadable"]
    for id in [session] if session else readable:
        with stored(location, id) as (state, journal):
            if not state.live and not dry_run:
                remove_temp(journal.folder)
            found += [*leftover_worktrees(context, state), *leftover_trials(context, state)]
            found += leftover_installs(context, state)
            if refs:
                found += _refs(context, state)
    in_use = any(map(is_live, location.sessions.folder.glob("*/")))
    if not session:
        found += leftover_caches(context, in_use=in_use)
    if not dry_run:
        for leftover in found:
            if not leftover.kept_because:
                leftover.remove()
        if not session and not in_use:
            found += _compact_stores(context)
    return found


def _refs(context: Context, state: State) -> Iterator[Leftover]:
    """A session's refs are the only copy of work that was not applied."""
    review, prefix = Review(context, state), ref_name(state.id)
    isolated = [job for job in state.own_jobs if job.worktree]
    for root in {project_of(job, context.project) for job in state.jobs.values()}:
        if not (root / ".git").exists():
            continue
        if not state.live:
            format_1.migrate(context, state, root)
        places = [checkout_of(root).refs, repository_of(context, root).refs]
        if any(refs.under(prefix) for refs in places):
            kept = None
            if state.live or is_busy(state):
                kept = "it is unfinished"
            elif not all(is_discarded(job, state) or review.is_applied(job) for job in isolated):
                kept = "not all is applied"
            yield Leftover(prefix, 0, kept, partial(_delete_refs, places, prefix))


def _delete_refs(places: list[Refs], prefix: str) -> None:
    for refs in places:
        refs.delete(prefix)


def _compact_stores(context: Context) -> list[Leftover]:
    """Drop the copies that no diff, undo or redo needs."""
    folder, what = context.home.store(context.project), "copies of files that nothing needs"
    before = size_of(folder)
    try:
        if (folder / "undo").exists():
            with store_of(context, context.project).transaction("compact the store") as transaction:
                transaction.drop_unused()
        if any(folder.glob("work-*")) and (context.project / ".git").exists():
            repository_of(context, context.project).drop_unused()
    except UserError as error:
        return [Leftover(what, 0, str(error), lambda: None)]
    return [Leftover(what, freed, None, lambda: None)] if (freed := before - size_of(folder)) >= 100_000 else []
