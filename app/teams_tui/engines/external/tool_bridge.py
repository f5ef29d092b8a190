"""The tools that we run for an outside program: the core's, and the built-in worker's coding tools."""

import anyio
from anyio.abc import TaskGroup

from teams_tui.engines.base import EngineHost
from teams_tui.rules.turns import TURN_IS_OVER
from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.events.entries import Call
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.tools.coding import CODING_TOOLS
from teams_tui.worker.tools.toolbox import Toolbox

_DROPPED = ToolReply(text="This call was interrupted before it finished.", ok=False)


class ToolBridge:
    def __init__(self, spec: AgentSpec, host: EngineHost, tasks: TaskGroup, *, coding: bool) -> None:
        self._coding = {str(name): CODING_TOOLS[name] for name in spec.coding_tools if coding}
        self.specs = (*(tool.spec() for tool in self._coding.values()), *spec.core_tools)
        self.open = False
        """Whether calls are carried out: only while a prompt is being answered, and until one ends the turn."""
        self._host = host
        self._tasks = tasks
        self._toolbox = Toolbox(spec.sandbox, host)
        self._in_order = anyio.Lock(fast_acquire=True)
        self._running = anyio.CancelScope()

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
        self._running.cancel()

    async def settle(self) -> None:
        """After a prompt: a call that the program gave up on must not run into the next one."""
        self.drop()
        async with self._in_order:
            pass

    async def _run(self, call: Call) -> ToolReply:
        if not self.open:
            return TURN_IS_OVER
        self._running, reply = anyio.CancelScope(), _DROPPED
        if call.name not in self._coding:
            with self._running:
                reply = await self._host.call(call)
            self.open &= not reply.ends_turn
            return reply
        await self._host.begin_tool(call)
        with self._running:
            reply = await self._toolbox.run(call)
        reply = await self._host.after_tool(reply)
        self._host.end_tool(call, reply)
        return reply
