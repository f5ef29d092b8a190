"""Takes an outside program's calls of our tools to the core, in order, and only while its turn lasts."""

import anyio
from anyio.abc import TaskGroup

from teams_tui.engines.base import EngineHost
from teams_tui.rules.turns import TURN_IS_OVER
from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.events.entries import Call
from teams_tui.schema.tools.base import ToolReply

_DROPPED = ToolReply(text="This call was interrupted before it finished.", ok=False)


class ToolBridge:
    def __init__(self, spec: AgentSpec, host: EngineHost, tasks: TaskGroup, *, with_workspace_tools: bool) -> None:
        self.specs = (*(spec.workspace_tools if with_workspace_tools else ()), *spec.connected_tools, *spec.core_tools)
        self.open = False
        """Whether calls are carried out: only while a prompt is being answered, and until one ends the turn."""
        self._core_tools = {tool.name for tool in spec.core_tools}
        self._host = host
        self._tasks = tasks
        self._in_order = anyio.Lock(fast_acquire=True)
        self._core_call = anyio.CancelScope()

    async def run(self, call: Call) -> ToolReply:
        """The work is done in the child's own tasks, whoever asks, so that it ends with the child."""
        if not self.open:
            return TURN_IS_OVER
        reply, done = _DROPPED, anyio.Event()

        async def work() -> None:
            nonlocal reply
            try:
                async with self._in_order:
                    reply = await self._run(call)
            finally:
                done.set()

        self._tasks.start_soon(work)
        await done.wait()
        return reply

    def drop(self) -> None:
        """Stop the call that is running, and take no more calls."""
        self.open = False
        self._core_call.cancel()
        self._host.stop_call()

    async def settle(self) -> None:
        """After a prompt: a call that the program gave up on must not run into the next one."""
        self.drop()
        async with self._in_order:
            pass

    async def _run(self, call: Call) -> ToolReply:
        if not self.open:
            return TURN_IS_OVER
        names = [tool.name for tool in self.specs]
        if call.name not in names:
            return ToolReply(text=f"You have no tool named {call.name!r}. Yours are: {', '.join(names)}.", ok=False)
        if call.name not in self._core_tools:
            return await self._host.call(call)
        reply = _DROPPED
        with anyio.CancelScope() as self._core_call:
            reply = await self._host.call(call)
        self.open &= not reply.ends_turn
        return reply
