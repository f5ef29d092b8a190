"""Spent quotas, as each program's own provider tells of them."""

import time

import pytest

from teams_tui.rules.pauses import is_paused
from tests.support.model_server import Reply
from tests.support.programs import engines, live, on, script, start_task, until

pytestmark = pytest.mark.anyio


def spent(request):
    if request.api == "anthropic":
        return Reply(status=429, error="This request would exceed your rate limit.", headers={"retry-after": "7200"})
    if request.api == "gemini":
        violation = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}
        details = [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]}]
        error = {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "No more today.", "details": details}
        return Reply(status=429, body={"error": error})
    if request.api == "openai-responses":
        return Reply(status=429, body={"error": {"type": "usage_limit_reached", "resets_at": int(time.time()) + 7200}})
    return Reply(status=429, error="You exceeded your current quota.", error_code="insufficient_quota")


# OpenCode pauses too, after more than a minute of its own retries.
@pytest.mark.parametrize("engine", engines("builtin", "pi", "claude", "codex", "gemini"))
async def test_a_429_that_no_short_wait_will_end_pauses_the_agent(project, server, engine):
    script(server, spent)
    async with live(project) as session:
        task = await start_task(session, **on(engine))
        await until(session, lambda: is_paused(task) or task.outcome)
        assert is_paused(task), task.error
