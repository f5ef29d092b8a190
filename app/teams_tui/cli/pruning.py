"""`prune`: frees the disk of what can be made again."""

import os
import shutil
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import anyio

from teams_tui.config.context import Context
from teams_tui.journal.shelf import is_live
from teams_tui.rules.outcome import is_busy
from teams_tui.rules.state import Group, State
from teams_tui.schema.base import UserError
from teams_tui.session.repos import project_of, ref_of, repository
from teams_tui.session.review import Review
from teams_tui.session.site import remove_temp, slug
from teams_tui.session.worktrees import worktrees_of
from teams_tui.workspace.git.worktree import size

from .listing import shelf
from .output import say, say_table
from .showing import stored
from .status import OK


class Item(NamedTuple):
    what: str
    bytes: int
    kept_because: str | None
    remove: Callable[[], None]


def prune(arguments: Namespace) -> int:
    context, sessions = Context.load(Path.cwd(), os.environ), shelf()
    listings = [listing for listing in sessions.listings() if listing.status != "unreadable"]
    items: list[Item] = []
    for id in [arguments.session] if arguments.session else [listing.id for listing in listings]:
        with stored(id) as (state, journal):
            if not state.live and not arguments.dry_run:
                remove_temp(journal.folder)
            items += _worktrees(context, state)
            if arguments.refs:
                items += _refs(context, state)
    if not arguments.session:
        items += _caches(context, in_use=any(is_live(sessions.folder / listing.id) for listing in listings))
    rows = []
    for item in items:
        if not item.kept_because and not arguments.dry_run:
            item.remove()
        verdict = f"kept: {item.kept_because}" if item.kept_because else "can go" if arguments.dry_run else "removed"
        rows.append((_megabytes(item.bytes) if item.bytes else "", verdict, item.what))
    if rows:
        say_table(("SIZE", "", "WHAT"), rows, most=400)
    freed = _megabytes(sum(item.bytes for item in items if not item.kept_because))
    say(f"{'Would free' if arguments.dry_run else 'Freed'} {freed}." if rows else "Nothing to prune.")
    return OK


def _megabytes(count: int) -> str:
    return f"{count / 1e6:,.1f} MB"


def _owners(group: Group, state: State) -> list[str]:
    """Not only those with recorded work: a kill may have come while a worktree was being made."""
    return [group.id, *(a.address for a in state.agents.values() if a.group is group)] if group.worktree else []


def _worktrees(context: Context, state: State) -> Iterator[Item]:
    folder = worktrees_of(context, state)
    for group in state.groups.values():
        for path in (folder / slug(owner) for owner in _owners(group, state)):
            if path.exists():
                repo = repository(project_of(group, context.project))
                try:
                    kept = "in use" if state.live else "it holds unsaved work" if repo.has_unsaved(path) else None
                except UserError as error:
                    kept = str(error)
                yield Item(str(path), size(path), kept, partial(repo.remove_worktree, path))


def _refs(context: Context, state: State) -> Iterator[Item]:
    """A session's refs are the only copy of work that was not applied."""
    review, prefix = Review(context, state), ref_of(state.id)

    def is_unapplied(group: Group) -> bool:
        return group.worktree and not anyio.run(review.is_applied, group)

    for root in {project_of(group, context.project) for group in state.groups.values()}:
        if (root / ".git").exists() and repository(root).refs(prefix):
            unapplied = any(map(is_unapplied, state.groups.values()))
            kept = "it is unfinished" if state.live or is_busy(state) else "not all is applied" if unapplied else None
            yield Item(prefix, 0, kept, partial(repository(root).delete_refs, prefix))


def _caches(context: Context, *, in_use: bool) -> Iterator[Item]:
    for path in sorted(context.home.cache(context.project).iterdir()):
        # What the sandbox moved out of the project may have been the user's own.
        kept = "in use" if in_use else "the sandbox moved it here" if path.name.startswith("undone-") else None
        if path.is_dir() and not path.is_symlink():
            yield Item(str(path), size(path), kept, partial(shutil.rmtree, path, ignore_errors=True))
