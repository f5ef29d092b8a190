"""The `web_search` tool, which the agent's own provider carries out."""

from collections.abc import Awaitable, Callable

from pydantic import Field

from teams_tui.schema.endpoint import ModelEndpoint
from teams_tui.schema.errors import UserError
from teams_tui.schema.permissions import SEARCH
from teams_tui.schema.tools.base import ToolReply, ToolSchema, ToolSpec
from teams_tui.schema.truncation import cut
from teams_tui.tools.base import Approve
from teams_tui.tools.connected import Caller
from teams_tui.tools.support.pages import PAGE_BYTES
from teams_tui.tools.web.untrusted import untrusted

_PROVIDERS = ("anthropic", "openai", "google", "openrouter")
_REASON = "The agent has no `network: true`. If you allow this, the session's later searches will not ask."


class _Arguments(ToolSchema):
    """Search the web."""

    tool_name = SEARCH

    query: str = Field(min_length=1, max_length=2_000)


def has_search(endpoint: ModelEndpoint) -> bool:
    """A server that only speaks one of their formats has not."""
    return endpoint.provider in _PROVIDERS and endpoint.api != "openai-chat"


async def require_search(query: str, approve: Approve) -> None:
    if denied := await approve("tool", f"{SEARCH} {query}", _REASON):
        raise UserError(denied)


class WebSearch:
    def __init__(self, search: Callable[[str], Awaitable[str]], *, has_network: bool) -> None:
        self._search = search
        self._has_network = has_network

    @property
    def spec(self) -> ToolSpec:
        return _Arguments.spec()

    async def run(self, arguments: str, caller: Caller) -> ToolReply:
        query = _Arguments.parse(arguments).query
        if not self._has_network:
            await require_search(query, caller.approve)
        return ToolReply(text=untrusted(cut(await self._search(query), PAGE_BYTES), "a search of the web"))
