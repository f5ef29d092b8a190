"""Carries out one agent's turns: its workspace, its child, its commands and its time limit."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import assert_never

import anyio

from teams_tui.engines.base import Child, Engine
from teams_tui.log import describe, logger
from teams_tui.machines.base import Workspace
from teams_tui.rules.agent_kinds import agent_kind, time_limit
from teams_tui.rules.graph.kinds.base import (
    AgentStep,
    CommandStep,
    CrossStep,
    DiffStep,
    EditStep,
    EndStep,
    TeamStep,
    TrialStep,
)
from teams_tui.rules.graph.kinds.table import next_step
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Agent
from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.commands.core import Close, Conclude, Expire, Fail, RunTeam, ShowDiffs
from teams_tui.schema.endpoint import usual_stall_seconds
from teams_tui.schema.errors import UserError, root_cause
from teams_tui.schema.events.agent import WaitBegan
from teams_tui.schema.events.graph import EditedByHand
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.outages import Outage
from teams_tui.session.agents import diffs
from teams_tui.session.agents.connected_tools import ConnectedTools
from teams_tui.session.agents.fallback import ride_out
from teams_tui.session.agents.host import AgentHost
from teams_tui.session.agents.link import AgentLink
from teams_tui.session.agents.shell_steps import run_cross, run_setup, run_step, run_trial
from teams_tui.session.services import Services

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
                await self._wait_for_team()
                error = await self._services.machine.save(agent)
                self._core.execute(Close(agent=agent.address, turn=self._turn, error=error))

    async def _work_safely(self) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_time)
                await self._work_through_outages()
                tasks.cancel_scope.cancel()
        except Exception as error:
            if self._core.failure:
                raise
            words = describe(error)
            logger.warning("%s failed: %s", self._agent.address, words)
            self._core.execute(Fail(agent=self._agent.address, turn=self._turn, error=words))

    async def _keep_time(self) -> None:
        agent = self._agent
        await self._core.run_out(lambda: agent.clock, lambda: time_limit(agent) if agent.working else None)
        self._core.execute(Expire(agent=agent.address, turn=agent.turn))

    async def _work_through_outages(self) -> None:
        """After each, the turn goes on as it would after a stop."""
        agent = self._agent
        while True:
            # A question outlasts a stop. The agent starts once its history holds the answer.
            await self._core.until(lambda: not agent.wait)
            choice = agent.profile.choice
            try:
                return await self._work()
            except Exception as error:
                if not isinstance(outage := root_cause(error), Outage):
                    raise
            await ride_out(outage, choice, AgentLink(self._core, agent), self._services)
            self._resumed_turn = agent.turn

    async def _work(self) -> None:
        agent, link = self._agent, AgentLink(self._core, self._agent)
        choice = agent.profile.choice
        engine = await self._engine(choice.engine_name)
        connected = ConnectedTools(self._services, link)
        preparing = self._services.machine.prepare(agent, link, runs_own_tools=engine.abilities.runs_own_tools)
        async with preparing as workspace, AsyncExitStack() as stack:
            stack.callback(setattr, self, "_child", None)

            async def child() -> Child:
                if not self._child:
                    spec = await self._spec(choice, workspace, connected)
                    host = AgentHost(self._services, link, workspace, connected)
                    self._child = await stack.enter_async_context(engine.open(spec, host))
                return self._child

            await workspace.set_up(partial(run_setup, link, workspace))
            if isinstance(agent, Task):
                await self._attempt(agent, child, link, workspace)
            else:
                await self._converse(await child(), link, workspace, connected)

    async def _engine(self, name: str) -> Engine:
        introduced = self._services.introduced
        engine = await self._services.engines.get(name)
        if (lacks := engine.abilities.lacks()) and name not in introduced:
            introduced.add(name)
            self._core.record(Noticed(text=f"On {name}, {'; '.join(lacks)}."))
        return engine

    async def _spec(self, choice: ModelChoice, workspace: Workspace, connected: ConnectedTools) -> AgentSpec:
        agent, context = self._agent, self._services.context
        kind = agent_kind(agent)
        endpoint = context.models.endpoint(choice.model or "") if choice.is_built_in else None
        stall_seconds = context.settings.stall_seconds or usual_stall_seconds(endpoint)
        await connected.gather(endpoint, stall_seconds)
        return AgentSpec(
            agent=agent.address,
            role_prompt=kind.instructions(agent, self._core.state),
            project_instructions=await workspace.project_instructions(),
            workspace_tools=workspace.tools,
            connected_tools=connected.specs,
            may_search=connected.may_search,
            core_tools=tuple(tool.spec() for tool in kind.tools(agent).values()),
            workspace=workspace.info,
            choice=choice,
            endpoint=endpoint,
            stall_seconds=stall_seconds,
            session_folder=str(self._core.folder),
            must_answer=isinstance(agent, Task),
        )

    def _is_resuming(self) -> bool:
        """True only for the first step of a turn that an earlier process began."""
        resuming, self._resumed_turn = self._resumed_turn == self._agent.turn, None
        return resuming

    async def _take_turn(self, child: Child, workspace: Workspace) -> None:
        agent, resuming = self._agent, self._is_resuming()
        if not agent.ending:
            async with workspace.agent_at_work():
                await child.turn(resuming=resuming)
        if not agent.ending:
            raise UserError("the agent stopped without finishing its turn")

    async def _attempt(
        self, task: Task, child: Callable[[], Awaitable[Child]], link: AgentLink, workspace: Workspace
    ) -> None:
        while step := next_step(task):
            match step:
                case AgentStep():
                    await self._take_turn(await child(), workspace)
                case CommandStep():
                    if self._is_resuming() and not task.ending:
                        self._core.record(Noticed(text=f"The command of {task.label} was cut short, so it runs again."))
                    await run_step(task, link, workspace, step, self._core.state)
                case TrialStep():
                    await run_trial(task, link, self._services, step)
                case CrossStep():
                    await run_cross(task, link, self._services, step)
                case DiffStep():
                    link.send(ShowDiffs, text=await diffs.of_subjects(task, step, self._services))
                case TeamStep():
                    self._is_resuming()
                    link.send(RunTeam)
                    await self._wait_for_team()
                case EditStep():
                    await self._wait_for_edits(task, workspace)
                case EndStep():
                    link.send(Conclude, result=step.result)
                case _:
                    assert_never(step)

    async def _wait_for_team(self) -> None:
        """Its members work on the task's files."""
        if isinstance(self._agent, Task) and (team := self._agent.team):
            await self._core.until(lambda: team.id not in self._core.state.active)

    async def _wait_for_edits(self, task: Task, workspace: Workspace) -> None:
        """After a stop the user's editor has gone, and what they had saved is kept."""
        if self._is_resuming():
            self._core.record(EditedByHand(agent=task.address))
        else:
            self._core.record(WaitBegan(agent=task.address, on="editor", detail=workspace.info.folders[0]))
            await self._core.until(lambda: task.attempts[-1].is_edited)

    async def _converse(self, child: Child, link: AgentLink, workspace: Workspace, connected: ConnectedTools) -> None:
        """A member or the leader keeps its child from turn to turn."""
        agent, state = self._agent, self._core.state
        profile, conversation = agent.profile, agent.conversation

        def round_is_over() -> bool:
            return agent.job is not None and agent.job.id not in state.active

        while True:
            await self._take_turn(child, workspace)
            await workspace.end_turn()
            link.send(Close, error=await self._services.machine.save(agent))
            with anyio.move_on_after(_IDLE_SECONDS):
                await self._core.until(lambda: agent.working or round_is_over())
            has_changed = agent.profile != profile or agent.conversation != conversation or connected.are_outdated
            if not agent.working or has_changed or not child.alive:
                return
            self._turn = link.turn = agent.turn
