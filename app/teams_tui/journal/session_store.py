"""A project's sessions: one folder each, locked by the process that runs it."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from teams_tui.journal.database import FILE, connect, explained
from teams_tui.schema.errors import JournalError, UserError
from teams_tui.schema.listing import Listing


class SessionStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def create(self) -> Path:
        folder = self.folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        with explained(folder):
            folder.mkdir(mode=0o700, parents=True)
        return folder

    def listings(self) -> list[Listing]:
        """Newest first. A session in which nothing was started is left out."""
        listings = [listing for path in self.folder.glob(f"*/{FILE}") if (listing := _listing(path.parent))]
        return sorted(listings, key=lambda listing: listing.started, reverse=True)

    def find(self, id: str | None) -> Path:
        """The session whose id is, or alone starts or ends with, `id`; by default the newest."""
        if id is None:
            if not (listings := self.listings()):
                raise UserError("This project has no sessions yet. Start one with `teams-tui run FILE`.")
            return self.folder / listings[0].id
        folders = [path.parent for path in self.folder.glob(f"*/{FILE}")]
        matches = [folder for folder in folders if folder.name.startswith(id) or folder.name.endswith(id)]
        if len(matches) != 1:
            problem = "more than one session like" if matches else "no session"
            raise UserError(f"This project has {problem} {id!r}. `teams-tui sessions` lists them.")
        return matches[0]


def _listing(folder: Path) -> Listing | None:
    try:
        with explained(folder), closing(connect(folder)) as database:
            row = database.execute("SELECT * FROM listing").fetchone()
    except JournalError as error:
        if is_live(folder):  # It is being created.
            return None
        return Listing(folder.name, "", str(error), "unreadable", (folder / FILE).stat().st_mtime, 0, None)
    if not row:
        return None
    listing = Listing(*row)
    return listing._replace(status="interrupted") if listing.status == "running" and not is_live(folder) else listing


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_live(folder: Path) -> bool:
    with _opened(folder) as descriptor:
        return not _try_lock(descriptor, fcntl.LOCK_SH)


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Be the one process that writes this session. The lock goes with the process, however that ends."""
    with _opened(folder) as descriptor:
        while not _try_lock(descriptor, fcntl.LOCK_EX):
            # Someone who is only asking whether it is live shares the lock, and only for a moment.
            if is_live(folder):
                raise UserError(f"Session {folder.name} is running. Open it with `teams-tui attach {folder.name}`.")
        yield
