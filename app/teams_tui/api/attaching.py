"""Reaching a session that another process runs."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from teams_tui.api.location import Location
from teams_tui.journal.database import FILE
from teams_tui.journal.session_store import is_live
from teams_tui.schema.commands.user import Pick, Say
from teams_tui.session.attach.client import attach_to, not_running, send_to_live, stop_live
from teams_tui.session.client import SessionClient
from teams_tui.workspace.concurrency import block_on


def is_running(location: Location, session: str | None) -> bool:
    return is_live(location.sessions.find(session))


def find_live(location: Location, session: str | None) -> Path:
    """Its folder. By default the newest that is running, even if nothing has been started in it yet."""
    folders = (
        [] if session else sorted((path.parent for path in location.sessions.folder.glob(f"*/{FILE}")), reverse=True)
    )
    folder = next(filter(is_live, folders), None) or location.sessions.find(session)
    if not is_live(folder):
        raise not_running(folder)
    return folder


def connect(folder: Path) -> AbstractAsyncContextManager[SessionClient]:
    """Leaving stops nothing."""
    return attach_to(folder)


def stop(location: Location, session: str | None) -> Path:
    """Returns its folder, once it has saved its work. A session in which nothing was started leaves none."""
    folder = find_live(location, session)
    block_on(stop_live, folder)
    return folder


def tell(location: Location, session: str | None, to: str, text: str) -> str:
    """Returns the session's id."""
    folder = location.sessions.find(session)
    block_on(send_to_live, folder, Say(to=to, text=text.encode(errors="replace").decode()))
    return folder.name


def pick(location: Location, session: str | None, rival: str) -> str:
    """Returns the session's id."""
    folder = location.sessions.find(session)
    block_on(send_to_live, folder, Pick(target=rival))
    return folder.name
