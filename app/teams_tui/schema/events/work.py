"""What happens to files. An owner is a task's address, or a run's or team's id."""

from teams_tui.schema.base import Model
from teams_tui.schema.events.base import Event


class Change(Model):
    path: str
    added: int = 0
    removed: int = 0


class WorkBased(Event):
    """`commit` holds the files as they were before the owner's agents began."""

    owner: str
    commit: str
    conflicts: tuple[str, ...] = ()


class WorktreeReady(Event):
    owner: str
    path: str


class WorkSaved(Event):
    owner: str
    ref: str
    commit: str
    changes: tuple[Change, ...]


class WorktreeLeft(Event):
    """Nobody works in the worktree any more. With an `error`, saving failed and it is still on disk."""

    owner: str
    error: str | None = None


class WorkApplied(Event):
    """The user's files went from commit `before` to commit `after`."""

    owner: str
    before: str
    after: str
    files: tuple[str, ...]


class WorkUndone(Event):
    owner: str
    ref: str
    restored: tuple[str, ...]
    skipped: tuple[str, ...]
