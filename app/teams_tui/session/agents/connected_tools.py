"""One agent's tools of MCP servers, and its search of the web."""

from functools import partial

from teams_tui.schema.endpoint import ModelEndpoint
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import Spent
from teams_tui.schema.events.entries import Call
from teams_tui.schema.model_choice import CHATGPT
from teams_tui.schema.permissions import SEARCH
from teams_tui.schema.tools.base import ToolReply, ToolSpec
from teams_tui.session.agents.link import AgentLink
from teams_tui.session.services import Services
from teams_tui.tools.connected import Caller, ConnectedTool
from teams_tui.tools.mcp.catalog import offered
from teams_tui.tools.results import finished
from teams_tui.tools.web.search import WebSearch, has_search


class ConnectedTools:
    def __init__(self, services: Services, link: AgentLink) -> None:
        self._services = services
        self._link = link
        self._profile = profile = link.agent.profile
        # ChatGPT's agents work elsewhere, and take no tools of ours.
        self._role = profile.role if profile.choice.engine_name != CHATGPT else None
        self._of_servers: list[ConnectedTool] = []
        self._tools: dict[str, ConnectedTool] = {}
        self.specs: tuple[ToolSpec, ...] = ()
        self.may_search = bool(self._role and SEARCH in self._role.tools)

    async def gather(self, endpoint: ModelEndpoint | None, stall_seconds: float) -> None:
        """Starts the servers that the agent is the first to need."""
        if self._role and self._role.mcp_patterns:
            await self._services.servers.start_for(self._role)
        self._of_servers = self._on_offer()
        shown = offered(self._of_servers)
        if self.may_search and endpoint and has_search(endpoint):
            search = partial(self._search, endpoint, stall_seconds)
            shown.insert(0, WebSearch(search, has_network=self._profile.network))
        self.specs = tuple(tool.spec for tool in shown)
        # A model may well call a tool that it has found by that tool's own name.
        self._tools = {tool.spec.name: tool for tool in (*self._of_servers, *shown)}

    def __contains__(self, name: str) -> bool:
        return name in self._tools

    @property
    def are_outdated(self) -> bool:
        """A server has been approved since, or was slow to start."""
        return [tool.spec for tool in self._on_offer()] != [tool.spec for tool in self._of_servers]

    async def run(self, call: Call, secrets: frozenset[str]) -> ToolReply:
        try:
            reply = await self._tools[call.name].run(call.arguments, Caller(self._link.approve, secrets))
        except UserError as error:
            reply = ToolReply(text=str(error), ok=False)
        return finished(reply, secrets)

    def _on_offer(self) -> list[ConnectedTool]:
        may_write = self._profile.access == "write"
        return [*self._services.servers.tools_for(self._role, may_write=may_write)] if self._role else []

    async def _search(self, endpoint: ModelEndpoint, stall_seconds: float, query: str) -> str:
        found = await self._services.engines.built_in.search(endpoint, stall_seconds, query)
        if not found.usage:
            raise UserError(found.text)
        self._services.core.record(Spent(agent=self._link.agent.address, usage=found.usage))
        return found.text
