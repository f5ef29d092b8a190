"""What sessions leave on this machine: worktrees, installs and caches. Everything here blocks."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from teams_tui.config.context import Context
from teams_tui.machines.local.sandbox_specs import slug
from teams_tui.machines.local.worktrees import TRIAL, installs_of, worktrees_of
from teams_tui.rules.session_result import is_busy
from teams_tui.rules.state import Job, State
from teams_tui.schema.errors import UserError
from teams_tui.workspace.disk import delete
from teams_tui.workspace.folder_kinds import size_of
from teams_tui.workspace.project import format_1
from teams_tui.workspace.project.stores import project_of, repository_of
from teams_tui.workspace.worktrees.worktree import Worktree, record_of


class Leftover(NamedTuple):
    what: str
    bytes: int
    kept_because: str | None
    remove: Callable[[], None]


def _owners(job: Job, state: State) -> list[str]:
    """Not only those with recorded work: a kill may have come while a worktree was being made."""
    return [job.id, *(a.address for a in state.agents.values() if a.job is job)] if job.worktree else []


def leftover_worktrees(context: Context, state: State) -> Iterator[Leftover]:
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
            kept = "in use" if state.live else _why_keep(worktree)
            yield Leftover(str(path), size_of(path) + size_of(worktree.record), kept, worktree.remove)


def leftover_trials(context: Context, state: State) -> Iterator[Leftover]:
    """Only a kill leaves one."""
    for path in worktrees_of(context, state).glob(f"{TRIAL}*"):
        yield Leftover(str(path), size_of(path), "in use" if state.live else None, partial(delete, path))


def _why_keep(worktree: Worktree) -> str | None:
    try:
        return "it holds unsaved work" if worktree.has_unsaved() or worktree.holds_more() else None
    except UserError as error:
        return str(error)


def leftover_installs(context: Context, state: State) -> Iterator[Leftover]:
    if (folder := installs_of(context, state)).exists():
        kept = "it is unfinished" if state.live or is_busy(state) else None
        yield Leftover(str(folder), size_of(folder), kept, partial(delete, folder))


def leftover_caches(context: Context, *, in_use: bool) -> Iterator[Leftover]:
    for path in sorted([*context.home.cache(context.project).iterdir(), *context.home.guards.glob("undone-*")]):
        # What the sandbox moved out of the project may have been the user's own.
        kept = "the sandbox moved it here" if path.name.startswith("undone-") else None
        if path.is_dir() and not path.is_symlink():
            yield Leftover(str(path), size_of(path), "in use" if in_use else kept, partial(delete, path))
