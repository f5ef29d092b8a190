"""`commit` and `pr`."""

import sys
from collections.abc import Sequence

import anyio

from teams_tui.api import attaching, branches, changes, editing, starting
from teams_tui.api.live import LiveSession
from teams_tui.api.location import Location
from teams_tui.cli import startup
from teams_tui.cli.commands.changes import unfinished
from teams_tui.cli.exit_status import INTERRUPTED, OK
from teams_tui.cli.foreground import host
from teams_tui.cli.invocation import Invocation
from teams_tui.cli.output import TerminalAsker, note, one_line, say
from teams_tui.rules.changes import is_committed
from teams_tui.schema.commands.user import Commit, OpenPullRequest, WatchPullRequest
from teams_tui.schema.errors import ChangesCi, UserError
from teams_tui.schema.review import CommitDraft


def commit(
    location: Location, session: str | None, run: str | None, branch: str | None, edit: bool, allow: list[str]
) -> int:
    selection = _select(location, "commit", session, run)
    try:
        _commit(location, selection, branch, edit, allow)
    except UserError as error:
        raise unfinished(error, selection) from None
    return OK


def pr(
    invocation: Invocation, session: str | None, run: str | None, branch: str | None, edit: bool, watch: bool
) -> int:
    location = invocation.location
    selection = _select(location, "pr", session, run)
    job = selection.state.jobs.get(selection.target)
    try:
        if not job or not is_committed(job, selection.state) or branch:
            _commit(location, selection, branch, edit, invocation.options.allow)
        while True:
            try:
                say(branches.send(location, selection.folder, OpenPullRequest(target=selection.target), _report))
                return _watch(invocation, selection) if watch else OK
            except ChangesCi as error:
                if not TerminalAsker().confirm(f"{error}\nPush it?"):
                    raise ChangesCi(f"{error}\nOnce you have read it, `teams-tui pr --watch` pushes it.") from None
    except UserError as error:
        raise unfinished(error, selection) from None


def _select(location: Location, action: changes.Action, session: str | None, run: str | None) -> changes.Selection:
    selection = changes.select(location, action, session, None, run)
    for text in selection.notes:
        note(text)
    return selection


def _commit(
    location: Location, selection: changes.Selection, branch: str | None, edit: bool, allow: Sequence[str]
) -> None:
    draft = None
    if edit and sys.stdin.isatty() and sys.stdout.isatty():
        draft = _edited(location, branches.draft(location, selection, branch))
    command = Commit(target=selection.target, branch=branch, draft=draft, allow=tuple(allow))
    say(branches.send(location, selection.folder, command, _report))


def _edited(location: Location, draft: CommitDraft) -> CommitDraft:
    """What cannot be read goes back to the editor, so that nothing typed is lost."""
    text = draft.as_text()
    while draft.commits:
        text = editing.edit_text(location.context, text)
        try:
            return draft.edited(text)
        except UserError as error:
            if not TerminalAsker().confirm(f"{error}\nEdit it again?"):
                raise
    return draft


def _report(line: str) -> None:
    note(one_line(line, 400))


def _watch(invocation: Invocation, selection: changes.Selection) -> int:
    location, command = invocation.location, WatchPullRequest(target=selection.target)
    startup.end()
    if attaching.is_running(location, selection.state.id):
        say(branches.send(location, selection.folder, command, _report))
        return OK
    has_passed = False

    async def watch(live: LiveSession) -> None:
        nonlocal has_passed
        await live.begin(attended=False)
        say(await branches.send_reporting(live.client, command, _report))
        has_passed = True

    anyio.run(host, invocation, starting.for_resuming(invocation.terms(), location, selection.state.id), watch)
    return OK if has_passed else INTERRUPTED
