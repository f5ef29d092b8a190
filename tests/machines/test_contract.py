"""What holds for every Machine. These tests use nothing but its interface."""

import json
from contextlib import asynccontextmanager, closing

import anyio
import pytest

from teams_tui.journal.journal import Journal
from teams_tui.machines.local.machine import LocalMachine
from teams_tui.schema.commands import core as commands
from teams_tui.schema.events.entries import Call
from teams_tui.schema.events.session import Launched
from teams_tui.schema.script import Script
from teams_tui.session import replay
from teams_tui.session.agents.link import AgentLink
from teams_tui.session.core import Core
from tests.support.sandbox import running, unique_sleep, until
from tests.support.work import Work

pytestmark = pytest.mark.anyio

MACHINES = {"local": LocalMachine}


class Scene:
    """A worktree run whose task `b` builds on `a`."""

    def __init__(self, project, make_machine):
        tasks = "a", {"id": "b", "depends_on": ["a"]}
        self.work, self._make_machine = Work(project.root, *tasks, worktree=True, sandbox="auto"), make_machine

    @asynccontextmanager
    async def launched(self):
        with closing(Journal(self.work.folder)) as journal:
            self.core = Core(journal, replay.take_up(journal, self.work.root), lambda _: None)
            self.core.record(Launched(attended=False))
            with closing(self._make_machine(self.work.context, self.core, lambda _: None)) as machine:
                await machine.recover()
                self.machine = machine
                yield
                await machine.save_all()

    def workspace(self, id):
        task = self.core.state.find(id)
        return self.machine.prepare(task, AgentLink(self.core, task), runs_own_tools=False)

    async def complete(self, id):
        link = AgentLink(self.core, self.core.state.find(id))
        link.send(commands.FinishCommand, purpose="run", command="true", exit_code=0, output="")
        link.send(commands.Close, error=await self.machine.save(link.agent))


@pytest.fixture(params=MACHINES)
def scene(request, project):
    project.commit({"AGENTS.md": "Use tabs."})
    return Scene(project, MACHINES[request.param])


async def use(workspace, tool, **arguments):
    return (await workspace.run_tool(Call(id="c", name=tool, arguments=json.dumps(arguments)))).text


async def test_tools_and_commands_share_the_files_which_reach_dependents_and_not_the_user(scene):
    async with scene.launched():
        async with scene.workspace("a") as workspace:
            assert "Use tabs." in await workspace.project_instructions()
            await use(workspace, "write", path="new.txt", content="from a")
            assert (await workspace.run_step("verify", Script("cat new.txt; exit 3")))[:2] == (3, "from a")
        await scene.complete("a")
        async with scene.workspace("b") as workspace:
            assert await use(workspace, "read", path="new.txt") == "1\tfrom a"
    assert scene.work.changed("a") == {"new.txt"} and not (scene.work.root / "new.txt").exists()


async def test_after_a_stop_an_agent_finds_its_files_as_they_were(scene):
    async with scene.launched(), scene.workspace("a") as workspace:
        await use(workspace, "bash", command="echo half > done.txt")
    assert scene.work.changed("a") == {"done.txt"}
    async with scene.launched(), scene.workspace("a") as workspace:
        assert await use(workspace, "bash", command="cat done.txt") == "half"


async def test_a_cancel_ends_a_command_and_leaving_ends_what_runs_in_the_background(scene):
    left, cancelled = unique_sleep(), unique_sleep()
    async with scene.launched():
        async with scene.workspace("a") as workspace:
            await use(workspace, "bash", command=f"setsid {left} >/dev/null 2>&1 &")
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(workspace.run_step, "run", Script(cancelled))
                await until(lambda: running(left) and running(cancelled))
                tasks.cancel_scope.cancel()
            assert running(left) and not running(cancelled)
        assert not running(left)
