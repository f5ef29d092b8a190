"""`teams-tui` by itself. Its session starts blank, so the console is up, and takes text, before the core is loaded.

That includes anyio, which takes 20 ms; hence asyncio here.
"""

import asyncio
import signal
from argparse import Namespace
from importlib import import_module
from typing import TYPE_CHECKING

from teams_tui.engines.programs import model_chosen
from teams_tui.rules.state import State
from teams_tui.schema.base import UserError

from .cast import Cast
from .console import EarlyConsole
from .launch import STOP_SIGNALS, branch, budget

if TYPE_CHECKING:
    from teams_tui.session.session import Session

    from .hosting import Ended, Hosting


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
    hosting, ended = asyncio.run(_host(cast))
    from .starting import go_on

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
    async def begin(session: "Session") -> None:
        cast.announce(session)

    # A signal is put off until the session takes it, since it would leave the terminal raw.
    loop = asyncio.get_running_loop()
    for number in STOP_SIGNALS:
        loop.add_signal_handler(number, loop.call_later, 0.02, signal.raise_signal, number)
    async with EarlyConsole(_at_first(cast), cast.context) as early:
        await asyncio.to_thread(import_module, "teams_tui.cli.hosting")
        from .hosting import Hosting
        from .listing import shelf

        hosting = Hosting(cast.arguments, cast.context, shelf().create(), begin, early=early)
        return hosting, await hosting.host()
