"""Runs a session in this process, in the console or headless, until it is over or the process is told to stop."""

import signal
from argparse import Namespace
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from teams_tui.config.context import Context
from teams_tui.journal.database import JournalError
from teams_tui.rules import outcome
from teams_tui.rules.state import State
from teams_tui.schema.base import UserError
from teams_tui.schema.events.base import Event, Record
from teams_tui.schema.events.session import BudgetSet, Launched, SessionKind
from teams_tui.schema.plan import BUILT_IN
from teams_tui.schema.usage import Budget
from teams_tui.session.core import Feed
from teams_tui.session.preflight import warm_up
from teams_tui.session.remote_server import Doorway
from teams_tui.session.session import Session, open_session

from . import progress, startup
from .output import Unfinished, note, one_line
from .showing import print_result
from .status import ENDED_OTHERWISE, INTERRUPTED, OK

if TYPE_CHECKING:
    from teams_tui.ui.options import Switch

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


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

    def run(self) -> "int | Switch":
        try:
            state, switch, stopped = anyio.run(self._host)
        except JournalError as error:
            raise Unfinished(str(error)) from None
        if switch:
            return switch
        if state.agents and not self.serve:
            self.show(state, as_json=self.arguments.json)
        status = outcome.status(state)
        return OK if status == "completed" else INTERRUPTED if stopped and status == "interrupted" else ENDED_OTHERWISE

    async def _host(self) -> tuple[State, "Switch | None", bool]:
        arguments, switch = self.arguments, None
        # Open until the very end, so that a second signal cannot cut the saving of work short.
        with anyio.open_signal_receiver(*_SIGNALS) as signals:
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
                doorway = Doorway(session, lambda: stop("it was ended with `teams-tui stop`"))
                tasks.start_soon(doorway.serve)
                if arguments.headless or arguments.detach or self.serve:
                    startup.end()
                if self.serve:
                    await self._launch(session)
                    await self.serve(session)
                elif arguments.detach:
                    await self._launch(session)
                    arguments.detaching.leave(self.folder, as_json=arguments.json)
                    await session.core.until(lambda: session.is_done and not doorway.visitors)
                    session.stop_reason = "it had ended"
                elif arguments.headless:
                    await self._headless(session)
                else:
                    switch = await self._console(session)
                tasks.cancel_scope.cancel()
        return session.state, switch, stopped

    async def _launch(self, session: Session) -> None:
        arguments, settings, state = self.arguments, self.context.settings, session.state
        is_new = not state.agents
        usual = Budget(max_cost=settings.max_cost, max_tokens=settings.max_tokens) if is_new else state.budget
        budget = Budget(
            max_cost=arguments.max_cost or usual.max_cost, max_tokens=arguments.max_tokens or usual.max_tokens
        )
        events: list[Event] = [
            BudgetSet(budget=budget),
            Launched(
                attended=not arguments.headless or arguments.detach or bool(self.serve),
                branch=_branch(self.context.project),
                max_agents=arguments.max_agents or (settings.max_agents if is_new else state.max_agents),
                allowed=(*arguments.allow, *self.context.remembered.allowed),
            ),
        ]
        session.launch(*events)
        await self.begin(session)

    async def _headless(self, session: Session) -> None:
        state = session.state

        def report(updates: list[object]) -> None:
            lines = (progress.line(update.event, state) for update in updates if isinstance(update, Record))
            if text := "\n".join(one_line(line, 400) for line in lines if line):
                note(text)

        async def keep_reporting(feed: Feed) -> None:
            async for updates in feed:
                report(list(updates))

        if self.banner:
            note(self.banner)
        with session.follow() as feed:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(keep_reporting, feed)
                await self._launch(session)
                await session.core.until(lambda: session.is_done or outcome.is_paused(state))
                tasks.cancel_scope.cancel()
            report(list(feed.take()))
        session.stop_reason = state.budget.reached(state.usage) or "it had ended"

    async def _console(self, session: Session) -> "Switch | None":
        from .console import show_console

        state, shown = session.state, anyio.Event()

        async def warm_up_for_the_leader() -> None:
            """While the user types."""
            await shown.wait()
            await session.core.until(lambda: state.kind == "leader" and state.model)
            with suppress(UserError):  # The first message says what is wrong.
                warm_up(self.context, self.arguments.forks, {(state.engine or BUILT_IN, state.model)})

        await self._launch(session)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(warm_up_for_the_leader)
            switch = await show_console(session, self.context, banner=self.banner, shown=shown.set)
            tasks.cancel_scope.cancel()
        return switch


def _branch(project: Path) -> str | None:
    """Read without git, which would delay the first frame."""
    try:
        git = project / ".git"
        if git.is_file():
            git = project / git.read_text().removeprefix("gitdir:").strip()
        head = (git / "HEAD").read_text(errors="replace").strip()
    except (OSError, ValueError):
        return None
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else head[:8]
