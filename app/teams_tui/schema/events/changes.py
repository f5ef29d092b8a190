"""What happens to files. An owner is a task's address, or a run's or team's id."""

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.events.base import Event


class Change(FrozenModel):
    path: str
    added: int = 0
    removed: int = 0
    outside: bool = False
    """It lies outside the paths that the agent was given."""


class MovedRef(FrozenModel):
    """One of the user's branches, tags or stashes. None says that there was, or is, no such ref."""

    name: str
    before: str | None
    after: str | None


class Snapshots(FrozenModel):
    """Format 1 had no store. It kept the user's files as commits in their own repository."""

    before: str
    after: str | None = None
    only: str | None = None
    uncertain: bool = False


class ChangesBased(Event):
    """`commit` holds the files as they were before the owner's agents began."""

    owner: str
    commit: str
    conflicts: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    """Git's account of the conflicts, which is the only sign of those in binary or deleted files."""
    head: str | None = None
    """For a run or team, the commit that the user had checked out."""
    tree: str = ""
    """Of the files that its worktree begins with."""
    start: str | None = None
    """Its earlier work, if that had to be moved onto another winner's."""


class WorktreeReady(Event):
    owner: str
    path: str


class WorktreeSetUp(Event):
    owner: str


class OwnCommit(FrozenModel):
    """One that was made in a worktree. `commit` holds the same files in the private repository."""

    commit: str
    message: str


class ChangesSaved(Event):
    owner: str
    ref: str
    commit: str
    changes: tuple[Change, ...]
    tree: str = ""
    unresolved: tuple[str, ...] = ()
    """The conflicts that it began with and still holds."""
    own_commits: tuple[OwnCommit, ...] = ()
    """Those of this worktree. They come with its last save."""


class ChangesSetAside(Event):
    """Files that git ignores, and that would have gone with a worktree, are in `folder`."""

    owner: str
    folder: str
    files: tuple[str, ...]


class DependenciesChanged(Event):
    """The owner has changed these dependency folders of its worktree, and added these packages to each."""

    owner: str
    packages: dict[str, tuple[str, ...]]


class WorktreeLeft(Event):
    """Nobody works in the worktree any more. With an `error`, saving failed and it is still on disk."""

    owner: str
    error: str | None = None


class WriteBegan(Event):
    """An agent may change the user's own files from now on. The store keeps what it does under the id `write`."""

    owner: str
    agent: str
    write: str
    snapshots: Snapshots | None = None


class WriteEnded(Event):
    owner: str
    agent: str
    write: str
    changes: tuple[Change, ...]
    is_empty: bool = False
    """Not even a folder or a mode changed."""
    snapshots: Snapshots | None = None


class RefsLost(Event):
    """While an agent's command ran, refs were deleted or moved away from commits that they held."""

    owner: str
    refs: tuple[MovedRef, ...]


class Replacement(Event):
    """We have changed the user's files. The store keeps how under the id `write`."""

    owner: str
    write: str


class ChangesApplied(Replacement):
    source: str
    """The commit whose work was taken in."""
    files: tuple[str, ...]
    snapshots: Snapshots | None = None
    is_partial: bool = False
    """The user chose some files, and others are left."""


class ChangesDiscarded(Event):
    owner: str


class ChangesUndone(Replacement):
    restored: tuple[str, ...]
    skipped: tuple[str, ...]
    applies: tuple[str, ...] = ()
    """The writes of the applies that are now wholly taken out."""
    refs: tuple[MovedRef, ...] = ()


class ChangesRedone(Replacement):
    undo: str
    """The write of the undo that it takes back."""
    restored: tuple[str, ...]
    skipped: tuple[str, ...]
