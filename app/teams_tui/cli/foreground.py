"""Runs a session in this process until it is over, or the process is told to stop."""

import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple

import anyio

from teams_tui.api.events import STREAMED
from teams_tui.api.live import LiveSession, go_live
from teams_tui.api.sessions import status
from teams_tui.api.starting import Start
from teams_tui.cli import startup
from teams_tui.cli.commands.show import print_result
from teams_tui.cli.errors import Unfinished
from teams_tui.cli.exit_status import ENDED_OTHERWISE, INTERRUPTED, OK
from teams_tui.cli.invocation import STOP_SIGNALS, Invocation
from teams_tui.cli.output import note, one_line
from teams_tui.log import as_error, capture_asyncio
from teams_tui.rules.state import State
from teams_tui.schema.errors import JournalError
from teams_tui.workspace.concurrency import task_group

if TYPE_CHECKING:
    from teams_tui.cli.console import EarlyConsole
    from teams_tui.ui.options import Switch

Frontend = Callable[[LiveSession], Awaitable["Switch | None"]]
"""Begins the session and shows it. The session stops when it returns."""


class Ended(NamedTuple):
    state: State
    switch: "Switch | None"
    was_stopped: bool
    """By the user or a signal, and not by the end of its work."""

    @property
    def exit_status(self) -> int:
        ending = status(self.state)
        if ending == "completed":
            return OK
        return INTERRUPTED if self.was_stopped and ending == "interrupted" else ENDED_OTHERWISE


def run_session(invocation: Invocation, start: Start) -> "int | Switch":
    return conclude(invocation, anyio.run(host, invocation, start, frontend_for(invocation)))


def conclude(invocation: Invocation, ended: Ended) -> "int | Switch":
    if ended.switch:
        return ended.switch
    if ended.state.agents:
        print_result(ended.state, as_json=invocation.as_json)
    return ended.exit_status


async def host(invocation: Invocation, start: Start, frontend: Frontend) -> Ended:
    switch = None
    capture_asyncio()
    for text in start.notes:
        note(text)
    try:
        # Open until the very end, so that a second signal cannot cut the saving of work short.
        with anyio.open_signal_receiver(*STOP_SIGNALS) as signals:
            async with go_live(start, invocation.children) as live:
                try:
                    async with task_group() as tasks:
                        tasks.start_soon(_stop_on_signal, live, signals)
                        switch = await frontend(live)
                except Exception as error:  # Here a traceback still goes to the session's own log.
                    raise as_error(error) from None
    except JournalError as error:
        raise Unfinished(str(error)) from None
    return Ended(live.client.state, switch, live.was_stopped or not invocation.headless)


async def _stop_on_signal(live: LiveSession, signals: AsyncIterator[signal.Signals]) -> None:
    live.stop(f"it received {(await anext(signals)).name}")


def frontend_for(invocation: Invocation, *, banner: str = "", early: "EarlyConsole | None" = None) -> Frontend:
    """`early` is a console that is already up."""

    async def in_background(live: LiveSession) -> None:
        assert invocation.detaching
        startup.end()
        await live.begin(attended=True)
        invocation.detaching.leave(live.folder, as_json=invocation.as_json)
        await live.finish_in_background()

    async def headless(live: LiveSession) -> None:
        startup.end()
        if banner:
            note(banner)
        await live.begin(attended=False)
        async for event in live.session.events():
            if event.text and event.type != STREAMED:
                note(one_line(event.text, 400))
        await live.finish()

    async def console(live: LiveSession) -> "Switch | None":
        from teams_tui.cli.console import show_console

        shown = early.shown if early else anyio.Event()

        async def warm_up() -> None:
            await shown.wait()
            await live.warm_up_for_the_leader()

        await live.begin(attended=True)
        async with task_group() as tasks:
            tasks.start_soon(warm_up)
            if early:
                return await early.watch(live.client)
            return await show_console(live.client, invocation.location, banner=banner, shown=shown.set)

    if invocation.detaching:
        return in_background
    return headless if invocation.headless else console
