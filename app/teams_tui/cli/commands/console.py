"""`teams-tui` by itself. Its session starts blank, so the console is up, and takes text, before the core is loaded.

That includes anyio, which takes 20 ms; hence asyncio here.
"""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from teams_tui.api.terms import Terms
from teams_tui.cli.console import EarlyConsole
from teams_tui.cli.exit_status import OK
from teams_tui.cli.invocation import STOP_SIGNALS, Invocation
from teams_tui.rules.state import State
from teams_tui.schema.errors import UserError
from teams_tui.ui.options import Switch

if TYPE_CHECKING:
    from teams_tui.cli.foreground import Ended


def console(invocation: Invocation) -> int | Switch:
    if invocation.headless:
        raise UserError("The console needs a terminal. Without one, use `teams-tui ask GOAL` or `teams-tui run FILE`.")
    terms = invocation.terms()
    try:
        ended = asyncio.run(_host(invocation, terms, terms.blank_state()))
    except asyncio.CancelledError:
        return OK
    from teams_tui.cli.foreground import conclude

    return conclude(invocation, ended)


async def _host(invocation: Invocation, terms: Terms, at_first: State) -> "Ended":
    # Until the session takes them over. By default they would leave the terminal raw.
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    for number in STOP_SIGNALS:
        loop.add_signal_handler(number, task.cancel)
    async with EarlyConsole(at_first, invocation.location) as early:
        await asyncio.to_thread(import_module, "teams_tui.cli.foreground")
        from teams_tui.api.starting import Start
        from teams_tui.cli.foreground import frontend_for, host

        return await host(invocation, Start(terms, chosen=terms.model_chosen()), frontend_for(invocation, early=early))
