"""Carries out one agent's turns: its workspace, its child, its commands and its time limit."""

from typing import Literal

import anyio

from teams_tui.engines.base import Child
from teams_tui.rules import conduct
from teams_tui.rules.graph.prompts import command_failure
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Agent
from teams_tui.schema.base import UserError
from teams_tui.schema.commands.core import Close, Expire, Fail, FinishCommand
from teams_tui.schema.confinement import Confinement
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.trouble import describe
from teams_tui.workspace.processes import end_tree
from teams_tui.workspace.sandbox.restore import restore_protected
from teams_tui.workspace.threads import in_thread

from .commands import run_for
from .host import AgentHost
from .parts import Parts

# After this long without a turn a child is stopped. Its next turn reloads it from its history.
_IDLE_SECONDS = 300


class Driver:
    def __init__(self, parts: Parts, agent: Agent, *, resuming: bool) -> None:
        self._parts = parts
        self._core = parts.core
        self._agent = agent
        self._resumed_turn = agent.turn if resuming else None
        self._turn = agent.turn
        self._scope = anyio.CancelScope()
        self._child: Child | None = None
        self._announced = True

    def abort(self) -> None:
        self._scope.cancel()

    async def interrupt(self) -> None:
        if self._child:
            await self._child.interrupt()

    async def run(self) -> None:
        """Returns, without a pause, once the agent is not working and has no child."""
        agent = self._agent
        while agent.working:
            self._scope = anyio.CancelScope()
            self._turn = agent.turn
            with self._scope:
                if not agent.ending or (isinstance(agent, Task) and agent.must_verify):
                    await self._work_safely()
            if agent.working and agent.turn == self._turn:
                error = await self._parts.workspaces.leave(agent)
                self._core.execute(Close(agent=agent.address, turn=self._turn, error=error))

    async def _work_safely(self) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_time)
                await self._work()
                tasks.cancel_scope.cancel()
        except Exception as error:
            if self._core.failure:
                raise
            self._core.execute(Fail(agent=self._agent.address, turn=self._turn, error=describe(error)))

    async def _keep_time(self) -> None:
        agent = self._agent
        await self._core.run_out(lambda: agent.clock, lambda: conduct.time_limit(agent) if agent.working else None)
        self._core.execute(Expire(agent=agent.address, turn=agent.turn))

    async def _work(self) -> None:
        agent, parts = self._agent, self._parts
        place = await parts.workspaces.enter(agent)
        confinement = await parts.site.confine(agent, place.root, place.cwd)
        engine = await parts.engines.get(agent.profile.engine)
        if (lacks := engine.abilities.lacks()) and agent.profile.engine not in parts.introduced:
            parts.introduced.add(agent.profile.engine)
            self._core.record(Noticed(text=f"On {agent.profile.engine}, {'; '.join(lacks)}."))
        self._announced = engine.abilities.announces_tools
        host = AgentHost(parts, agent, confinement.cwd, announces_tools=self._announced)
        try:
            await parts.workspaces.set_up(agent, lambda command: self._set_up(host, command, confinement))
            if isinstance(agent, Task) and agent.plan.run:
                await self._run_commands(agent, host, confinement)
                return
            async with engine.open(parts.site.brief(agent, confinement), host) as self._child:
                if isinstance(agent, Task):
                    await self._attempt(agent, self._child, host, confinement)
                else:
                    await self._converse(self._child, host)
        finally:
            self._child = None
            if host.used_shell:
                await end_tree(confinement.tree)
                # A child that was killed in mid-command could not do this itself.
                if restored := await in_thread(restore_protected, confinement):
                    self._core.record(Noticed(text=f"{agent.id}: {restored}"))

    async def _take_turn(self, child: Child) -> None:
        agent = self._agent
        resuming, self._resumed_turn = self._resumed_turn == agent.turn, None
        if not agent.ending:
            if not self._announced:
                await self._parts.workspaces.before_writing(agent)
            await child.turn(resuming=resuming)
        if not agent.ending:
            raise UserError("the agent stopped without finishing its turn")

    async def _attempt(self, task: Task, child: Child, host: AgentHost, confinement: Confinement) -> None:
        while not task.ending or task.must_verify:
            await self._take_turn(child)
            if task.must_verify and task.plan.verify:
                await self._check(host, "verify", task.plan.verify, confinement)

    async def _run_commands(self, task: Task, host: AgentHost, confinement: Confinement) -> None:
        if not task.ending and task.plan.run:
            if self._resumed_turn == task.turn:
                self._core.record(Noticed(text=f"The command of {task.id} was cut short, so it runs again."))
            await self._check(host, "run", task.plan.run, confinement)
        if task.must_verify and task.plan.verify:
            await self._check(host, "verify", task.plan.verify, confinement)

    async def _check(
        self, host: AgentHost, purpose: Literal["run", "verify"], command: str, confinement: Confinement
    ) -> None:
        result = await run_for(host, purpose, command, confinement)
        host.send(FinishCommand, purpose=purpose, exit_code=result.exit_code, output=result.output)

    async def _set_up(self, host: AgentHost, command: str, confinement: Confinement) -> None:
        result = await run_for(host, "setup", command, confinement.model_copy(update={"write": True, "paths": (".",)}))
        if result.exit_code:
            raise UserError(command_failure(f"setup (`{command}`)", result.exit_code, result.output))

    async def _converse(self, child: Child, host: AgentHost) -> None:
        """A member or the leader keeps its child from turn to turn."""
        agent, state = self._agent, self._core.state
        profile = agent.profile

        def round_is_over() -> bool:
            return agent.group is not None and agent.group.id not in state.active

        while True:
            await self._take_turn(child)
            host.send(Close, error=await self._parts.workspaces.leave(agent))
            with anyio.move_on_after(_IDLE_SECONDS):
                await self._core.until(lambda: agent.working or round_is_over())
            if not agent.working or agent.profile != profile or not child.alive:
                return
            self._turn = host.turn = agent.turn
