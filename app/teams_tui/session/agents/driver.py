"""Carries out one agent's turns: its workspace, its child, its commands and its time limit."""

from contextlib import AsyncExitStack
from typing import Literal

import anyio

from teams_tui.engines.base import Child
from teams_tui.rules.agent_kinds import time_limit
from teams_tui.rules.graph.kinds.base import CommandStep
from teams_tui.rules.graph.kinds.table import next_step
from teams_tui.rules.graph.prompts import command_failure
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Agent
from teams_tui.schema.commands.core import Close, Expire, Fail, FinishCommand
from teams_tui.schema.errors import UserError, describe
from teams_tui.schema.events.session import Noticed
from teams_tui.session.agents.host import AgentHost
from teams_tui.session.agents.shell_steps import ShellSteps
from teams_tui.session.services import Services
from teams_tui.session.tool_effects import ToolEffects
from teams_tui.workspace.processes import end_tree

# After this long without a turn a child is stopped. Its next turn reloads it from its history.
_IDLE_SECONDS = 300


class Driver:
    def __init__(self, services: Services, agent: Agent, *, resuming: bool) -> None:
        self._services = services
        self._core = services.core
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
                if not agent.ending or (isinstance(agent, Task) and next_step(agent)):
                    await self._work_safely()
            if agent.working and agent.turn == self._turn:
                error = await self._services.workspaces.leave(agent)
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
        await self._core.run_out(lambda: agent.clock, lambda: time_limit(agent) if agent.working else None)
        self._core.execute(Expire(agent=agent.address, turn=agent.turn))

    async def _work(self) -> None:
        agent, services = self._agent, self._services
        engine = await services.engines.get(agent.profile.engine)
        self._announced = engine.abilities.announces_tools
        place = await services.workspaces.enter(agent, in_our_sandbox=self._announced)
        sandbox = await services.site.confine(agent, place)
        if (lacks := engine.abilities.lacks()) and agent.profile.engine not in services.introduced:
            services.introduced.add(agent.profile.engine)
            self._core.record(Noticed(text=f"On {agent.profile.engine}, {'; '.join(lacks)}."))
        effects = services.workspaces.effects(agent, sandbox)
        host = AgentHost(services, agent, sandbox.cwd, effects, announces_tools=self._announced)
        commands = ShellSteps(host, sandbox)
        try:
            await services.workspaces.set_up(agent, lambda command: self._set_up(commands, command))
            async with AsyncExitStack() as stack:
                if not isinstance(agent, Task):
                    self._child = await stack.enter_async_context(engine.open(services.site.spec(agent, sandbox), host))
                    await self._converse(self._child, host, effects)
                while isinstance(agent, Task) and (step := next_step(agent)) is not None:
                    if isinstance(step, CommandStep):
                        if self._resumed_turn == agent.turn and not agent.has_agent:
                            self._core.record(
                                Noticed(text=f"The command of {agent.id} was cut short, so it runs again.")
                            )
                        await self._check(host, step.purpose, step.command, commands)
                        continue
                    self._child = self._child or await stack.enter_async_context(
                        engine.open(services.site.spec(agent, sandbox), host)
                    )
                    await self._take_turn(self._child, effects)
        finally:
            self._child = None
            if host.used_shell:
                await end_tree(sandbox.tree)
            await effects.close()

    async def _take_turn(self, child: Child, effects: ToolEffects) -> None:
        agent = self._agent
        resuming, self._resumed_turn = self._resumed_turn == agent.turn, None
        if not agent.ending:
            if not self._announced:
                await effects.begin("command", sandboxed=False)
            await child.turn(resuming=resuming)
            await effects.end()
        if not agent.ending:
            raise UserError("the agent stopped without finishing its turn")

    async def _check(
        self, host: AgentHost, purpose: Literal["run", "verify"], command: str, commands: ShellSteps
    ) -> None:
        result = await commands.run(purpose, command)
        host.send(FinishCommand, purpose=purpose, exit_code=result.exit_code, output=result.output)

    async def _set_up(self, commands: ShellSteps, command: str) -> None:
        result = await commands.run("setup", command)
        if result.exit_code:
            raise UserError(command_failure(f"setup (`{command}`)", result.exit_code, result.output))

    async def _converse(self, child: Child, host: AgentHost, effects: ToolEffects) -> None:
        """A member or the leader keeps its child from turn to turn."""
        agent, state = self._agent, self._core.state
        profile = agent.profile

        def round_is_over() -> bool:
            return agent.job is not None and agent.job.id not in state.active

        while True:
            await self._take_turn(child, effects)
            await effects.end_turn()
            host.send(Close, error=await self._services.workspaces.leave(agent))
            with anyio.move_on_after(_IDLE_SECONDS):
                await self._core.until(lambda: agent.working or round_is_over())
            if not agent.working or agent.profile != profile or not child.alive:
                return
            self._turn = host.turn = agent.turn
