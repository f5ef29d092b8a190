import anyio
import httpx2 as httpx
import pytest

from teams_tui.engines.external.mcp_server import mcp_server
from teams_tui.engines.external.tool_server import ToolServer
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.tools.team import TeamWait

CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "team_wait", "arguments": {}}}


@pytest.mark.anyio
async def test_a_token_acts_for_its_own_agent_only_and_a_stale_or_foreign_one_does_nothing():
    acted = []

    def admit(endpoint, agent):
        async def call(_):
            acted.append(agent)
            return ToolReply(text=f"for {agent}")

        async def hook(_):
            acted.append(f"{agent}'s hook")
            return {}

        return endpoint.admit(mcp_server([TeamWait.spec()], call), hook)

    async def post(url, token):
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
        return await client.post(url, json=CALL, headers=headers)

    async with anyio.create_task_group() as tasks, httpx.AsyncClient(trust_env=False) as client:
        endpoint, another_sessions = ToolServer(tasks), ToolServer(tasks)
        async with admit(endpoint, "ada") as ada, admit(another_sessions, "cy") as cy:
            async with admit(endpoint, "bo") as bo:
                assert "for bo" in (await post(ada.tools_url, bo.token)).text
            for token in (bo.token, cy.token, "guess"):
                assert [(await post(url, token)).status_code for url in (ada.tools_url, ada.hook_url)] == [403, 403]
            await post(ada.hook_url, ada.token)
        tasks.cancel_scope.cancel()
    assert acted == ["bo", "ada's hook"]
