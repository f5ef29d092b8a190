"""What happens to files. An owner is a task's address, or a run's or team's id."""

from teams_tui.schema.base import Model
from teams_tui.schema.events.base import Event


class Change(Model):
    path: str
    added: int = 0
    removed: int = 0
    outside: bool = False
    """It lies outside the paths that the agent was given."""


class WorkBased(Event):
    """`commit` holds the files as they were before the owner's agents began."""

    owner: str
    commit: str
    conflicts: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    """Git's account of the conflicts, which is the only sign of those in binary or deleted files."""


class WorktreeReady(Event):
    owner: str
    path: str


class WorktreeSetUp(Event):
    owner: str


class WorkSaved(Event):
    owner: str
    ref: str
    commit: str
    changes: tuple[Change, ...]


class WorktreeLeft(Event):
    """Nobody works in the worktree any more. With an `error`, saving failed and it is still on disk."""

    owner: str
    error: str | None = None


class WriteBegan(Event):
    """An agent is about to change the user's own files, which `commit` holds. `only` names the file, if known."""

    owner: str
    agent: str
    commit: str
    only: str | None = None


class WriteEnded(Event):
    """Of all that differs between the two commits, `changes` are the agent's."""

    owner: str
    agent: str
    before: str
    after: str
    changes: tuple[Change, ...]
    uncertain: bool = False
    """The session was killed in between, so any of them may be the user's own since."""


class WorkApplied(Event):
    """The user's files went from commit `before` to commit `after`, by taking in the work in `source`."""

    owner: str
    source: str
    before: str
    after: str
    files: tuple[str, ...]


class WorkUndone(Event):
    owner: str
    ref: str
    restored: tuple[str, ...]
    skipped: tuple[str, ...]
    after: str = ""
    """The commit whose changes were taken out."""
