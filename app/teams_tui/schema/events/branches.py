"""What happens to a run's or team's work on its way to a pull request."""

from teams_tui.schema.events.base import Event


class BranchEvent(Event):
    job: str


class Committed(BranchEvent):
    """All of the job's work so far is in the user's commit `tip`."""

    branch: str
    tip: str
    subjects: tuple[str, ...]
    """Of the new commits."""
    source: str
    """The same work in the private repository, which later commits go on from."""
    is_new: bool
    """Whether the branch begins with these."""
    base_branch: str | None = None
    """The one that the user had checked out."""
    left_at: str | None = None
    """Where the branch stayed, because the user had it checked out."""


class BranchChecked(BranchEvent):
    tip: str
    passed: tuple[str, ...]
    failure: str | None = None


class Pushed(BranchEvent):
    tip: str
    url: str
    """Of its pull request."""


class FixRequested(BranchEvent):
    """Checks failed on the pull request, and their logs went back to the job."""

    tip: str
    checks: tuple[str, ...]


class FixHeld(BranchEvent):
    """The user has been told that the fix in `tip` changes CI's own files."""

    tip: str


class BranchProgressed(BranchEvent):
    """Where a long wait stands, or with `passed` how the watch on its pull request ended."""

    text: str
    passed: bool | None = None
