"""Core tool calls, some of which need files, git or the user before the rules can take them."""

import anyio
from anyio.to_thread import run_sync

from teams_tui.config.parsing.document import parse_json
from teams_tui.rules.agent_kinds import agent_kind
from teams_tui.rules.graph import results
from teams_tui.rules.leader.calls import fanout_items, named_job
from teams_tui.rules.leader.state import Leader
from teams_tui.rules.turns import TURN_IS_OVER
from teams_tui.schema.commands.core import CallTool, StopAwaiting
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Call
from teams_tui.schema.limits import TOOL_RESULT_BYTES
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.tools.habits import with_lists_read
from teams_tui.schema.tools.leader import DescribeTool, FanOut, StartRunTool, StartTeamTool
from teams_tui.schema.tools.task import AskUser, ReadResult
from teams_tui.schema.truncation import cut
from teams_tui.session.agents.diffs import for_a_model
from teams_tui.session.agents.dispatching import describe, dispatch
from teams_tui.session.agents.link import AgentLink
from teams_tui.session.changes.review import Review
from teams_tui.session.services import Services


class CoreTools:
    def __init__(self, services: Services, link: AgentLink) -> None:
        self._services = services
        self._link = link
        self._agent = link.agent

    async def answer(self, call: Call) -> ToolReply:
        agent = self._agent
        # After a resume, the call may be one that is still awaited, or was answered while the child started.
        if call.id in agent.calls and (isinstance(agent, Leader) or call.name == AskUser.tool_name):
            return await self._await(call)
        try:
            reply = await self._take(call)
        except UserError as error:
            reply = self._answer_here(call, ToolReply(text=cut(str(error), TOOL_RESULT_BYTES), ok=False))
        return reply or await self._await(call)

    async def _take(self, call: Call) -> ToolReply | None:
        agent, state = self._agent, self._services.core.state
        tool = agent_kind(agent).tools(agent).get(call.name)
        if tool is StartRunTool or tool is StartTeamTool:
            given = parse_json(call.arguments or "{}", "arguments").data
            given = with_lists_read(given, tool.spec(whole=True).parameters["properties"])
            return await dispatch(self._services, self._link, call, given, is_run=tool is StartRunTool)
        if tool is FanOut and isinstance(agent, Leader):
            fan_out = FanOut.parse(call.arguments)
            plan = fan_out.plan(fanout_items(agent, state, fan_out))
            return await dispatch(self._services, self._link, call, plan, is_run=True)
        if tool is DescribeTool:
            described = await run_sync(describe, DescribeTool.parse(call.arguments).tool, self._services.context)
            return self._answer_here(call, ToolReply(text=described))
        if tool is ReadResult and (read := ReadResult.parse(call.arguments)).part == "diff":
            is_whole = isinstance(agent, Leader) and not read.node_id
            target = (
                named_job(state, read.run_id) if is_whole else results.find(agent, state, read.run_id, read.node_id)
            )
            patch = await Review(self._services.context, state).patch(target, abridged=True)
            text = await for_a_model(patch, self._services)
            return self._answer_here(call, results.page(text, read.offset))
        reply: ToolReply | None = self._link.send(CallTool, call=call)
        return reply

    def _answer_here(self, call: Call, reply: ToolReply) -> ToolReply:
        self._link.record_call(call)
        self._link.record_result(call, reply)
        return reply

    async def _await(self, call: Call) -> ToolReply:
        agent, core = self._agent, self._services.core
        if isinstance(agent, Leader) and (awaited := agent.awaits.get(call.id)):
            with anyio.move_on_after(awaited.seconds):
                await core.until(lambda: call.id not in agent.awaits)
            self._link.send(StopAwaiting, call_id=call.id)
        elif call.name == AskUser.tool_name:
            await core.until(lambda: not agent.wait)
            if agent.ending and agent.ending.aborted:
                return TURN_IS_OVER
        ended = core.journal.result_of(agent.address, call.id)
        return ToolReply(text=ended.text, ok=ended.ok, ends_turn=ended.ends_turn)
