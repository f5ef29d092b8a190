"""A live session: it starts a driver for every turn that the rules start, and is a client's way to it."""

import os
import shutil
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, closing, suppress
from dataclasses import replace
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from teams_tui.config.context import Context
from teams_tui.engines.builtin.children import Children
from teams_tui.engines.registry import Engines
from teams_tui.journal.database import FILE
from teams_tui.journal.journal import Journal
from teams_tui.journal.session_store import held
from teams_tui.log import SESSION_LOG, LogFile, as_error, logger, logging_to
from teams_tui.machines.local.machine import LocalMachine
from teams_tui.rules.graph.state import Run
from teams_tui.rules.leader.state import MCP_ENGINE
from teams_tui.rules.session_result import is_busy
from teams_tui.rules.state import Job, State
from teams_tui.schema.commands.base import Command
from teams_tui.schema.commands.core import EndMcpTurn, ExpireRun
from teams_tui.schema.errors import JournalError, UserError
from teams_tui.schema.events.agent import Interrupted, TurnAborted, TurnStarted
from teams_tui.schema.events.base import Event, Record
from teams_tui.schema.events.session import Noticed, SessionKind, SessionOpened, Stopped
from teams_tui.session import replay
from teams_tui.session.agents.driver import Driver
from teams_tui.session.core import Core, Subscription
from teams_tui.session.notifier import Notifier
from teams_tui.session.replay import read_beside
from teams_tui.session.services import Services
from teams_tui.session.user_commands import run_user_command
from teams_tui.tools.mcp.servers import McpServers
from teams_tui.workspace.concurrency import task_group

_UNCONFINED = (
    "There is no sandbox, and nobody to ask, so every command that --allow does not cover will be refused. "
    "`teams-tui doctor` says how to get one."
)


class LocalSession:
    def __init__(
        self, context: Context, journal: Journal, state: State, children: Children, tasks: TaskGroup, *, trusting: bool
    ) -> None:
        self.core = Core(journal, state, self._react)
        self.machine = LocalMachine(context, self.core, self._start)
        servers = McpServers(context, self.machine.process_mark, tasks, self._notice)
        self.services = Services(context, self.core, self.machine, Engines(context, children, tasks), servers, trusting)
        self._notifier = Notifier(context, self.core, self.machine, self._start)
        self.stop_reason = "it was closed"
        self._tasks = tasks
        self._drivers: dict[str, Driver] = {}
        self._tended: set[str] = set()

    @property
    def state(self) -> State:
        return self.core.state

    async def send(self, command: Command) -> str:
        return await run_user_command(command, self.services)

    def follow(self) -> AbstractContextManager[Subscription]:
        return self.core.follow()

    async def until(self, condition: Callable[[], object]) -> None:
        await self.core.until(condition)

    async def past(self, after: int = 0) -> list[Record]:
        return await read_beside(self.core.folder, self.state.seq, lambda journal: journal.events(after))

    async def history(self, agent: str) -> list[Record]:
        return await read_beside(self.core.folder, self.state.seq, lambda journal: journal.history(agent))

    def launch(self, *events: Event) -> None:
        """Go live with `events`, which must include Launched, and go on with whatever was under way."""
        logger.info("Launched: Python %s on %s", sys.version.split()[0], sys.platform)
        self.core.execute(EndMcpTurn())
        for address in self.state.working:
            self._drive(address, resuming=True)
        for job in self.state.jobs.values():
            if job.id in self.state.active or self.machine.holds_files_of(job):
                self._tend(job)
        self.core.record(*events)
        self._start(self.core.watch_for_sleep)
        if not self.state.attended:
            self._start(self._warn_if_unconfined)

    def _notice(self, text: str) -> None:
        if not self.core.failure:
            self.core.record(Noticed(text=text))

    async def _warn_if_unconfined(self) -> None:
        with suppress(UserError):  # An agent's start says what is wrong.
            if await self.machine.backend() == "none":
                self.core.record(Noticed(text=_UNCONFINED))

    @property
    def is_done(self) -> bool:
        return not is_busy(self.state) and not self._tended and not self._notifier.is_busy

    def _react(self, event: Event) -> None:
        self._notifier.take(event)
        # A leader that calls over MCP has no driver.
        if (
            isinstance(event, TurnStarted | Interrupted)
            and self.state.agents[event.agent].profile.choice.engine_name == MCP_ENGINE
        ):
            return
        if isinstance(event, TurnStarted):
            self._drive(event.agent, resuming=False)
            if job := self.state.agents[event.agent].job:
                self._tend(job)
        elif isinstance(event, TurnAborted):
            self._drivers[event.agent].abort()
        elif isinstance(event, Interrupted):
            self._start(self._drivers[event.agent].interrupt)

    def _start(self, work: Callable[[], Awaitable[None]]) -> None:
        async def guarded() -> None:
            try:
                await work()
            except Exception as error:
                # The session's owner hears of it once, from `open_local_session`.
                if not self.core.failure:
                    self.core.fail(as_error(error))

        self._tasks.start_soon(guarded)

    def _drive(self, address: str, *, resuming: bool) -> None:
        async def drive() -> None:
            await self._drivers[address].run()
            del self._drivers[address]

        if address not in self._drivers:
            self._drivers[address] = Driver(self.services, self.state.agents[address], resuming=resuming)
            self._start(drive)

    def _tend(self, job: Job) -> None:
        """Keep a job's time, and put its files away when it ends."""

        async def expire(run: Run, limit: float) -> None:
            while True:
                await self.core.run_out(lambda: run.clock, lambda: None if run.halt else limit)
                self.core.execute(ExpireRun(run=run.id))

        async def tend() -> None:
            while True:
                async with anyio.create_task_group() as timer:
                    if isinstance(job, Run) and job.resolved.plan.timeout_ms:
                        timer.start_soon(expire, job, job.resolved.plan.timeout_ms / 1000)
                    await self.core.until(lambda: job.id not in self.state.active)
                    timer.cancel_scope.cancel()
                await self.machine.put_away(job)
                if job.id not in self.state.active:
                    break
            self._tended.remove(job.id)
            self.core.publish([])
            self.core.wake()

        if job.id not in self._tended:
            self._tended.add(job.id)
            self._start(tend)


@asynccontextmanager
async def open_local_session(
    context: Context, children: Children, folder: Path, *, kind: SessionKind = "leader", trusting: bool = False
) -> AsyncIterator[LocalSession]:
    """Take up the session in `folder`, or begin one of `kind` there. Leaving stops its agents, resumably."""
    with ExitStack() as stack:
        stack.enter_context(held(folder))
        is_new = not (folder / FILE).exists()
        log = stack.enter_context(logging_to(folder / SESSION_LOG, context.environ))
        journal = stack.enter_context(closing(Journal(folder, create=is_new)))
        state = State() if is_new else await replay.take_up_beside(folder, context.project)
        context.home.note_project(context.project)
        if is_new:
            stack.callback(_discard_if_unused, state, log)
        here = context if is_new else replace(context, cwd=Path(state.cwd))
        async with task_group() as tasks:
            session = LocalSession(here, journal, state, children, tasks, trusting=trusting)
            stack.callback(_stop, session)
            stack.enter_context(closing(session.machine))
            if is_new:
                project, cwd, salt = str(context.project), str(context.cwd), os.urandom(16).hex()
                session.core.record(SessionOpened(id=folder.name, kind=kind, project=project, cwd=cwd, salt=salt))
            await session.machine.recover()
            yield session
        if session.core.failure:
            raise session.core.failure
        with anyio.CancelScope(shield=True):
            await session.machine.save_all()


def _stop(session: LocalSession) -> None:
    logger.info("Stopped: %s", session.core.failure or session.stop_reason)
    if session.state.live and not session.core.failure:
        with suppress(JournalError):
            session.core.record(Stopped(reason=session.stop_reason))


def _discard_if_unused(state: State, log: LogFile) -> None:
    if not state.agents and not log.has_faults:
        shutil.rmtree(log.path.parent, ignore_errors=True)
