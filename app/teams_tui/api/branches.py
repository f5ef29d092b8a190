"""`commit` and `pr`, for a session that is live in another process or in none. What is not async blocks."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from teams_tui.api import progress
from teams_tui.api.changes import Selection
from teams_tui.api.location import Location
from teams_tui.engines.builtin.children import Children
from teams_tui.journal.session_store import is_live
from teams_tui.schema.commands.base import UserCommand
from teams_tui.schema.commands.user import DraftCommits
from teams_tui.schema.events.base import Record
from teams_tui.schema.review import CommitDraft
from teams_tui.session.client import SessionClient
from teams_tui.session.session import open_local_session
from teams_tui.workspace.concurrency import block_on, task_group

Report = Callable[[str], None]


def draft(location: Location, selection: Selection, branch: str | None) -> CommitDraft:
    command = DraftCommits(target=selection.target, branch=branch)
    return CommitDraft.model_validate_json(send(location, selection.folder, command))


def send(location: Location, folder: Path, command: UserCommand, report: Report = lambda _: None) -> str:
    """A session that is not live starts no agent for it."""

    async def work() -> str:
        async with _reach(location, folder) as client:
            return await send_reporting(client, command, report)

    return block_on(work)


async def send_reporting(client: SessionClient, command: UserCommand, report: Report) -> str:
    """`report` is given a line for each thing that happens meanwhile."""
    with client.follow() as batches:

        async def follow() -> None:
            async for batch in batches:
                for update in batch:
                    if isinstance(update, Record) and (line := progress.line(update.event, client.state)):
                        report(line)

        async with task_group() as tasks:
            tasks.start_soon(follow)
            return await client.send(command)


@asynccontextmanager
async def _reach(location: Location, folder: Path) -> AsyncIterator[SessionClient]:
    if is_live(folder):
        from teams_tui.session.attach.client import attach_to

        async with attach_to(folder) as attached:
            yield attached
    else:
        with Children(location.environ) as children:
            async with open_local_session(location.context, children, folder) as session:
                yield session
