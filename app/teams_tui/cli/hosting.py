"""Runs a session in this process, in the console or headless, until it is over or the process is told to stop."""

import signal
from argparse import Namespace
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import anyio

from teams_tui.cli import progress, startup
from teams_tui.cli.commands.show import print_result
from teams_tui.cli.exit_status import ENDED_OTHERWISE, INTERRUPTED, OK
from teams_tui.cli.launch import STOP_SIGNALS, launch_events
from teams_tui.cli.output import Unfinished, note, one_line
from teams_tui.config.context import Context
from teams_tui.journal.database import JournalError
from teams_tui.rules import session_result
from teams_tui.rules.state import State
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.base import Record
from teams_tui.schema.events.session import SessionKind
from teams_tui.schema.plan import BUILT_IN
from teams_tui.session.attach.server import AttachServer
from teams_tui.session.core import Subscription
from teams_tui.session.planning.preflight import warm_up
from teams_tui.session.session import Session, open_session

if TYPE_CHECKING:
    from teams_tui.cli.console import EarlyConsole
    from teams_tui.ui.options import Switch


class Ended(NamedTuple):
    state: State
    switch: "Switch | None"
    stopped: bool
    """By the user or a signal, and not by the end of its work."""


@dataclass
class Hosting:
    arguments: Namespace
    context: Context
    folder: Path
    begin: Callable[[Session], Awaitable[None]]
    """Gives the live session its first work."""
    kind: SessionKind = "leader"
    banner: str = ""
    serve: Callable[[Session], Awaitable[None]] | None = None
    """Takes the console's place, and owns standard output."""
    show: Callable[..., None] = print_result
    early: "EarlyConsole | None" = None
    """A console that is already up."""

    def run(self) -> "int | Switch":
        return self.conclude(anyio.run(self.host))

    def conclude(self, ended: Ended) -> "int | Switch":
        state, switch, stopped = ended
        if switch:
            return switch
        if state.agents and not self.serve:
            self.show(state, as_json=self.arguments.json)
        status = session_result.status(state)
        return OK if status == "completed" else INTERRUPTED if stopped and status == "interrupted" else ENDED_OTHERWISE

    async def host(self) -> Ended:
        try:
            # Open until the very end, so that a second signal cannot cut the saving of work short.
            with anyio.open_signal_receiver(*STOP_SIGNALS) as signals:
                return await self._host(signals)
        except JournalError as error:
            raise Unfinished(str(error)) from None

    async def _host(self, signals: AsyncIterator[signal.Signals]) -> Ended:
        arguments, switch = self.arguments, None
        opening = open_session(self.context, arguments.forks, self.folder, kind=self.kind, trusting=arguments.trust)
        async with opening as session, anyio.create_task_group() as tasks:
            stopped = not arguments.headless

            def stop(reason: str) -> None:
                nonlocal stopped
                session.stop_reason, stopped = reason, True
                tasks.cancel_scope.cancel()

            async def stop_on_signal() -> None:
                stop(f"it received {(await anext(signals)).name}")

            async def stop_on_failure() -> None:
                await session.core.until(lambda: session.core.failure)
                tasks.cancel_scope.cancel()

            tasks.start_soon(stop_on_signal)
            tasks.start_soon(stop_on_failure)
            attach_server = AttachServer(session, lambda: stop("it was ended with `teams-tui stop`"))
            tasks.start_soon(attach_server.serve)
            if arguments.headless or arguments.detach or self.serve:
                startup.end()
            if self.serve:
                await self._launch(session)
                await self.serve(session)
            elif arguments.detach:
                await self._launch(session)
                arguments.detaching.leave(self.folder, as_json=arguments.json)
                await session.core.until(lambda: session.is_done and not attach_server.clients)
                session.stop_reason = "it had ended"
            elif arguments.headless:
                await self._headless(session)
            else:
                switch = await self._console(session)
            tasks.cancel_scope.cancel()
        return Ended(session.state, switch, stopped)

    async def _launch(self, session: Session) -> None:
        session.launch(*launch_events(self.arguments, self.context, session.state, served=bool(self.serve)))
        await self.begin(session)

    async def _headless(self, session: Session) -> None:
        state = session.state

        def report(updates: list[object]) -> None:
            lines = (progress.line(update.event, state) for update in updates if isinstance(update, Record))
            if text := "\n".join(one_line(line, 400) for line in lines if line):
                note(text)

        async def keep_reporting(feed: Subscription) -> None:
            async for updates in feed:
                report(list(updates))

        if self.banner:
            note(self.banner)
        with session.follow() as feed:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(keep_reporting, feed)
                await self._launch(session)
                await session.core.until(lambda: session.is_done or session_result.is_paused(state))
                tasks.cancel_scope.cancel()
            report(list(feed.take()))
        session.stop_reason = state.budget.reached(state.usage) or "it had ended"

    async def _console(self, session: Session) -> "Switch | None":
        from teams_tui.cli.console import show_console

        state = session.state
        shown = self.early.shown if self.early else anyio.Event()

        async def warm_up_for_the_leader() -> None:
            """While the user types."""
            await shown.wait()
            await session.core.until(lambda: state.kind == "leader" and state.model)
            with suppress(UserError):  # The first message says what is wrong.
                warm_up(self.context, self.arguments.forks, {(state.engine or BUILT_IN, state.model)})

        await self._launch(session)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(warm_up_for_the_leader)
            if self.early:
                switch = await self.early.watch(session)
            else:
                switch = await show_console(session, self.context, banner=self.banner, shown=shown.set)
            tasks.cancel_scope.cancel()
        return switch
