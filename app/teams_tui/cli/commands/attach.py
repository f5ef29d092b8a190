"""`attach` and `stop`, which reach a session that another process runs."""

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from teams_tui.cli.commands.sessions import session_store
from teams_tui.cli.commands.show import print_result
from teams_tui.cli.exit_status import OK
from teams_tui.cli.output import note
from teams_tui.config.context import Context
from teams_tui.journal.database import FILE
from teams_tui.journal.session_store import is_live
from teams_tui.schema.errors import UserError
from teams_tui.session.attach.client import Ended, attach_to, stop_live

if TYPE_CHECKING:
    from teams_tui.ui.options import Switch


def _live(session: str | None) -> Path:
    """By default the newest that is running, even if nothing has been started in it yet."""
    folders = sorted((path.parent for path in session_store().folder.glob(f"*/{FILE}")), reverse=True)
    folder = (None if session else next(filter(is_live, folders), None)) or session_store().find(session)
    if not is_live(folder):
        raise Ended(folder)
    return folder


def attach(arguments: Namespace) -> int:
    folder = _live(arguments.session)
    if not sys.stdout.isatty():
        raise UserError(f"The console needs a terminal. Without one, use `teams-tui show {folder.name}`.")
    if not (switch := anyio.run(_watch, folder, Context.load(Path.cwd(), os.environ))):
        return OK
    words = ["demo"] if switch.demo else ["attach" if is_live(session_store().find(switch.session)) else "resume"]
    from teams_tui.cli.arguments import parse
    from teams_tui.cli.main import dispatch

    return dispatch(parse([*words, *filter(None, [switch.session])]))


async def _watch(folder: Path, context: Context) -> "Switch | None":
    from teams_tui.cli.console import show_console

    async with attach_to(folder) as client:
        switch = await show_console(client, context, attached=True)
    if switch:
        return switch
    if client.state.live:
        note(f"Left session {folder.name}, which stops nothing. `teams-tui stop {folder.name}` does.")
    else:
        note(f"Session {folder.name} has ended.")
        print_result(client.state, as_json=False)
    return None


def stop(arguments: Namespace) -> int:
    folder = _live(arguments.session)
    anyio.run(stop_live, folder)
    note(f"Stopped session {folder.name}." + f" `teams-tui resume {folder.name}` continues it." * folder.exists())
    return OK
