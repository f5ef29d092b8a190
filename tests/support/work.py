"""A session without a model. A test plays its agents, by changing files between the core's own brackets."""

import os
import stat
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path

import anyio

from teams_tui.config.context import Context
from teams_tui.journal.database import FILE
from teams_tui.journal.journal import Journal
from teams_tui.journal.session_store import SessionStore
from teams_tui.machines.local.machine import LocalMachine
from teams_tui.schema.commands import core as commands
from teams_tui.schema.commands.user import Apply, Redo, Undo
from teams_tui.schema.events.session import Launched, Noticed, SessionOpened
from teams_tui.session import replay
from teams_tui.session.agents.link import AgentLink
from teams_tui.session.changes.review import Review
from teams_tui.session.core import Core
from teams_tui.workspace.project.stores import recover
from tests.support.git import put
from tests.support.rules import resolved_run


def exactly(folder):
    """Every path's mode, with its bytes or its target."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(parent, name) for name in (*folders, *files) if name != ".git"):
            mode = path.lstat().st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else None  # noqa: PTH115
            found[str(path.relative_to(folder))] = (mode, content)
    return found


class Actor:
    """One task's turn."""

    def __init__(self, root, tracker):
        self.root, self.tracker = root, tracker

    async def does(self, change, kind="command", files=()):
        """`change` is files for `put`, or a function of the workspace. Returns what the agent is told."""
        await self.tracker.begin(kind, [str(self.root / name) for name in files], sandboxed=False)
        change(self.root) if callable(change) else put(self.root, change)
        return " ".join(await self.tracker.end())

    async def writes(self, name, content):
        return await self.does({name: content}, "file", [name])


class Work:
    """One session, with one run. It is opened anew for each step, as by one command after another."""

    def __init__(self, root, *tasks, worktree=False, **settings):
        self.root = root
        environ = {"HOME": str(root.parent / "user"), "TEAMS_TUI_HOME": str(root.parent / "home")}
        self.context = Context.load(root, environ | {"PATH": os.environ["PATH"]})
        self.context.settings.__dict__.update({"sandbox": "none", **settings})
        self.folder = SessionStore(self.context.home.sessions(root)).create()
        plans = [{"run": "true", "access": "write", **({"id": t} if isinstance(t, str) else t)} for t in tasks or "a"]
        with closing(Journal(self.folder, create=True)) as journal:
            core = Core(journal, replay.load(journal), lambda _: None)
            core.record(SessionOpened(id=self.folder.name, kind="run", project=str(root), cwd=str(root), salt=""))
            core.record(Launched(attended=False, max_agents=64))
            core.execute(commands.StartRun(resolved=resolved_run(*plans, cwd=str(root), worktree=worktree)))

    @property
    def state(self):
        with closing(Journal(self.folder)) as journal:
            return replay.load(journal)

    @property
    def notices(self):
        with closing(Journal(self.folder)) as journal:
            return " ".join(record.event.text for record in journal.events() if isinstance(record.event, Noticed))

    @asynccontextmanager
    async def turns(self, *ids, finish=True):
        """The named tasks at work, side by side. Unless they `finish`, they can go on in a later step."""
        with closing(Journal(self.folder, create=not (self.folder / FILE).exists())) as journal:
            core = Core(journal, replay.take_up(journal, self.root), lambda _: None)
            core.record(Launched(attended=False, max_agents=64))
            with closing(LocalMachine(self.context, core, lambda _: None)) as machine:
                await machine.recover()
                tasks = list(map(core.state.find, ids or "a"))
                async with AsyncExitStack() as stack:
                    actors = []
                    for task in tasks:
                        preparing = machine.prepare(task, AgentLink(core, task), runs_own_tools=False)
                        workspace = await stack.enter_async_context(preparing)
                        actors.append(Actor(Path(workspace.info.folders[0]), workspace.tracker))
                    yield actors if len(actors) > 1 else actors[0]
                for task in tasks if finish else ():
                    turn = {"agent": task.address, "turn": task.turn}
                    core.execute(commands.FinishCommand(**turn, purpose="run", command="true", exit_code=0, output=""))
                    core.execute(commands.Close(**turn, error=await machine.save(task)))

    def task(self, change, id="a"):
        """A whole task of one command."""

        async def play():
            async with self.turns(id) as actor:
                return await actor.does(change)

        return anyio.run(play)

    def _send(self, command):
        recover(self.context, self.root)
        with closing(Journal(self.folder)) as journal:
            core = Core(journal, replay.take_up(journal, self.root), lambda _: None)
            return anyio.run(Review(self.context, core.state).change, command, self.folder, core.record)

    def apply(self, target="run_1", **options):
        return self._send(Apply(target=target, **options))

    def undo(self, target="run_1", **options):
        return self._send(Undo(target=target, **options))

    def redo(self, **options):
        return self._send(Redo(**options))

    def diff(self, target="run_1"):
        state = self.state
        return anyio.run(Review(self.context, state).patch, state.find(target))

    def changed(self, id="a"):
        work = self.state.changes.get(f"run_1/{id}")
        return {change.path for change in work.files} if work else set()
