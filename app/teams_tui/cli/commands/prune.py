"""`prune`: frees the disk of what can be made again."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from teams_tui.cli.commands.sessions import session_store
from teams_tui.cli.commands.show import stored
from teams_tui.cli.exit_status import OK
from teams_tui.cli.output import say, say_table
from teams_tui.config.context import Context
from teams_tui.journal.session_store import is_live
from teams_tui.rules.session_result import is_busy
from teams_tui.rules.state import Job, State
from teams_tui.schema.errors import UserError
from teams_tui.session.changes.review import Review
from teams_tui.session.site import remove_temp, slug
from teams_tui.session.worktrees import installs_of, worktrees_of
from teams_tui.workspace.disk import delete
from teams_tui.workspace.folder_kinds import size_of
from teams_tui.workspace.git.refs import Refs, ref_name
from teams_tui.workspace.project import format_1
from teams_tui.workspace.project.stores import checkout_of, project_of, repository_of, store_of
from teams_tui.workspace.worktrees.worktree import Worktree, record_of


class Item(NamedTuple):
    what: str
    bytes: int
    kept_because: str | None
    remove: Callable[[], None]


def prune(arguments: Namespace) -> int:
    context, sessions = Context.load(Path.cwd(), os.environ), session_store()
    listings = [listing for listing in sessions.listings() if listing.status != "unreadable"]
    items: list[Item] = []
    for id in [arguments.session] if arguments.session else [listing.id for listing in listings]:
        with stored(id) as (state, journal):
            if not state.live and not arguments.dry_run:
                remove_temp(journal.folder)
            items += [*_worktrees(context, state), *_installs(context, state)]
            if arguments.refs:
                items += _refs(context, state)
    in_use = any(map(is_live, sessions.folder.glob("*/")))
    if not arguments.session:
        items += _caches(context, in_use=in_use)
    if not arguments.dry_run:
        for item in (item for item in items if not item.kept_because):
            item.remove()
        if not arguments.session and not in_use:
            items += _compact_stores(context)
    rows = []
    for item in items:
        verdict = f"kept: {item.kept_because}" if item.kept_because else "can go" if arguments.dry_run else "removed"
        rows.append((_megabytes(item.bytes) if item.bytes else "", verdict, item.what))
    if rows:
        say_table(("SIZE", "", "WHAT"), rows, most=400)
    freed = _megabytes(sum(item.bytes for item in items if not item.kept_because))
    say(f"{'Would free' if arguments.dry_run else 'Freed'} {freed}." if rows else "Nothing to prune.")
    return OK


def _megabytes(count: int) -> str:
    return f"{count / 1e6:,.1f} MB"


def _owners(job: Job, state: State) -> list[str]:
    """Not only those with recorded work: a kill may have come while a worktree was being made."""
    return [job.id, *(a.address for a in state.agents.values() if a.job is job)] if job.worktree else []


def _worktrees(context: Context, state: State) -> Iterator[Item]:
    folder = worktrees_of(context, state)
    for job in state.jobs.values():
        root = project_of(job, context.project)
        for owner in _owners(job, state):
            changes = state.changes.get(owner)
            path = Path(changes.path) if changes and changes.path else folder / slug(owner)
            if not (path.exists() or record_of(path).exists()):
                continue
            if not state.live:
                format_1.migrate(context, state, root)
            worktree = Worktree(repository_of(context, root), path)
            try:
                is_unsaved = not state.live and (worktree.has_unsaved() or worktree.holds_more())
                kept = "in use" if state.live else "it holds unsaved work" if is_unsaved else None
            except UserError as error:
                kept = str(error)
            yield Item(str(path), size_of(path) + size_of(worktree.record), kept, worktree.remove)


def _installs(context: Context, state: State) -> Iterator[Item]:
    if (folder := installs_of(context, state)).exists():
        kept = "it is unfinished" if state.live or is_busy(state) else None
        yield Item(str(folder), size_of(folder), kept, partial(delete, folder))


def _refs(context: Context, state: State) -> Iterator[Item]:
    """A session's refs are the only copy of work that was not applied."""
    review, prefix = Review(context, state), ref_name(state.id)
    for root in {project_of(job, context.project) for job in state.jobs.values()}:
        if not (root / ".git").exists():
            continue
        if not state.live:
            format_1.migrate(context, state, root)
        places = [checkout_of(root).refs, repository_of(context, root).refs]
        if any(refs.under(prefix) for refs in places):
            is_unfinished = state.live or is_busy(state)
            unapplied = not is_unfinished and not all(review.is_applied(g) for g in state.jobs.values() if g.worktree)
            kept = "it is unfinished" if is_unfinished else "not all is applied" if unapplied else None
            yield Item(prefix, 0, kept, partial(_delete_refs, places, prefix))


def _delete_refs(places: list[Refs], prefix: str) -> None:
    for refs in places:
        refs.delete(prefix)


def _caches(context: Context, *, in_use: bool) -> Iterator[Item]:
    for path in sorted([*context.home.cache(context.project).iterdir(), *context.home.guards.glob("undone-*")]):
        # What the sandbox moved out of the project may have been the user's own.
        kept = "in use" if in_use else "the sandbox moved it here" if path.name.startswith("undone-") else None
        if path.is_dir() and not path.is_symlink():
            yield Item(str(path), size_of(path), kept, partial(delete, path))


def _compact_stores(context: Context) -> list[Item]:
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
        return [Item(what, 0, str(error), lambda: None)]
    return [Item(what, freed, None, lambda: None)] if (freed := before - size_of(folder)) >= 100_000 else []
