"""`teams-tui` by itself. Its session starts blank, so the console is up, and takes text, before the core is loaded.

That includes anyio, which takes 20 ms; hence asyncio here.
"""

import asyncio
from argparse import Namespace
from importlib import import_module
from typing import TYPE_CHECKING

from teams_tui.cli.cast import Cast
from teams_tui.cli.console import EarlyConsole
from teams_tui.cli.exit_status import OK
from teams_tui.cli.launch import STOP_SIGNALS, branch, budget
from teams_tui.engines.external.programs import model_chosen
from teams_tui.rules.state import State
from teams_tui.schema.errors import UserError

if TYPE_CHECKING:
    from teams_tui.cli.hosting import Ended, Hosting


def console(arguments: Namespace) -> int:
    if arguments.headless:
        raise UserError("The console needs a terminal. Without one, use `teams-tui ask GOAL` or `teams-tui run FILE`.")
    cast = Cast(arguments)
    if cast.model and not cast.engine:
        try:
            cast.context.models.endpoint(cast.model)
        except UserError:
            # A choice that was only remembered gives way when its key has gone.
            if cast.context.asked_model(arguments.model) or cast.model != cast.context.remembered.model:
                raise
            cast.model = None
    cast.approve(cast.context.resolver(cast.model, cast.engine, need_models=False).leader()[0])
    try:
        hosting, ended = asyncio.run(_host(cast))
    except asyncio.CancelledError:
        return OK
    from teams_tui.cli.commands.start import go_on

    return go_on(arguments, hosting.conclude(ended))


def _at_first(cast: Cast) -> State:
    """As much of the new session's state as the console shows."""
    context = cast.context
    state = State(project=str(context.project), cwd=str(context.cwd), branch=branch(context.project), live=True)
    chosen = model_chosen(context, cast.model, cast.engine)
    state.model, state.engine, state.payer = chosen.model, chosen.engine, chosen.payer
    state.budget = budget(cast.arguments, context, state)
    return state


async def _host(cast: Cast) -> "tuple[Hosting, Ended]":
    # Until the session takes them over. By default they would leave the terminal raw.
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    for number in STOP_SIGNALS:
        loop.add_signal_handler(number, task.cancel)
    async with EarlyConsole(_at_first(cast), cast.context) as early:
        await asyncio.to_thread(import_module, "teams_tui.cli.hosting")
        from teams_tui.cli.commands.sessions import session_store
        from teams_tui.cli.hosting import Hosting

        hosting = Hosting(cast.arguments, cast.context, session_store().create(), cast.announce, early=early)
        return hosting, await hosting.host()
