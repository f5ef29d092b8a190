"""`attach` and `stop`, which reach a session that another process runs."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from teams_tui.api import attaching
from teams_tui.api.location import Location
from teams_tui.cli.commands.show import print_result
from teams_tui.cli.exit_status import OK
from teams_tui.cli.output import note
from teams_tui.schema.errors import UserError

if TYPE_CHECKING:
    from teams_tui.ui.options import Switch


def attach(location: Location, session: str | None) -> "int | Switch":
    folder = attaching.find_live(location, session)
    if not sys.stdout.isatty():
        raise UserError(f"The console needs a terminal. Without one, use `teams-tui show {folder.name}`.")
    return anyio.run(_watch, folder, location) or OK


async def _watch(folder: Path, location: Location) -> "Switch | None":
    from teams_tui.cli.console import show_console

    async with attaching.connect(folder) as client:
        switch = await show_console(client, location, attached=True)
    if switch:
        return switch
    if client.state.live:
        note(f"Left session {folder.name}, which stops nothing. `teams-tui stop {folder.name}` does.")
    else:
        note(f"Session {folder.name} has ended.")
        print_result(client.state, as_json=False)
    return None


def stop(location: Location, session: str | None) -> int:
    folder = attaching.stop(location, session)
    way_on = f" `teams-tui resume {folder.name}` continues it." if folder.exists() else ""
    note(f"Stopped session {folder.name}.{way_on}")
    return OK
