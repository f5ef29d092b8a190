"""The ChatGPT workspace engine, against a stand-in for its API on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from anyio.to_thread import run_sync

from teams_tui.schema.commands.user import StartPlan
from teams_tui.schema.errors import UserError
from tests.support.programs import live, result_of, run_task, start_task
from tests.support.project import eventually

pytestmark = pytest.mark.anyio

TASK = {"engine": "chatgpt-workspace", "model": "agt_1"}
LINK = "https://chat.example/c/1"
ACCEPTED = (202, {"conversation_url": LINK, "agent_trigger_run_id": "run_9"})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.triggers.append((self.path, self.headers, body))
        self.reply(self.server.to_triggers)

    def do_GET(self):
        self.server.polls.append(self.path)
        self.reply(self.server.to_polls)

    def reply(self, replies):
        status, body = replies.pop(0) if len(replies) > 1 else replies[0]
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def api(project):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as api:
        api.triggers, api.polls, api.to_triggers, api.to_polls = [], [], [ACCEPTED], states("completed")
        threading.Thread(target=api.serve_forever, args=(0.02,)).start()
        project.environ["CHATGPT_WORKSPACE_TOKEN"] = "token-of-the-workspace"
        project.settings(engines={"chatgpt-workspace": {"baseUrl": f"http://127.0.0.1:{api.server_port}"}})
        yield api
        api.shutdown()


def states(*names):
    return [(200, {"status": name, "error": "Out of credit" if name == "failed" else None}) for name in names]


async def test_the_result_is_the_link_and_a_retried_trigger_keeps_its_key(project, api):
    api.to_triggers, api.to_polls = [(503, {}), ACCEPTED], states("queued", "suspended", "completed")
    ended = await run_task(project, **TASK)
    assert ended["status"] == "completed" and LINK in ended["result"] and "does not return" in ended["result"]
    (_, first, _), (path, headers, body) = api.triggers
    assert (path, headers["Idempotency-Key"]) == ("/v1/workspace_agents/agt_1/trigger", first["Idempotency-Key"])
    assert headers["Authorization"] == "Bearer token-of-the-workspace"
    assert headers["OpenAI-Beta"] == "workspace_agent_runs=v1" and "Count the crates" in body["input"]
    assert api.polls == 3 * ["/v1/workspace_agents/agt_1/runs/run_9"]


async def test_a_resumed_attempt_sends_the_very_same_trigger(project, api):
    api.to_polls = states("in_progress")
    async with live(project) as session:
        await start_task(session, **TASK)
        await run_sync(eventually, lambda: api.polls)
    api.to_polls = states("completed")
    async with live(project) as session:
        assert (await result_of(session))["status"] == "completed"
    first, second = ((headers["Idempotency-Key"], body) for _, headers, body in api.triggers)
    assert first == second


async def test_a_failed_run_gives_its_error_and_its_link(project, api):
    api.to_polls = states("failed")
    error = (await run_task(project, **TASK))["error"]
    assert "Out of credit" in error and LINK in error


async def test_a_refused_token_is_not_retried_or_echoed(project, api):
    api.to_triggers = [(401, {"error": "token-of-the-workspace has expired"})]
    assert "[secret masked] has expired" in (await run_task(project, **TASK))["error"]
    assert len(api.triggers) == 1


async def test_it_is_never_a_member_or_the_summary_and_needs_an_agents_id(project, api):
    async with live(project) as session:
        with pytest.raises(UserError, match="can only do tasks"):
            await session.send(StartPlan(plan={"objective": "Go", "members": [{"id": id, **TASK} for id in "ab"]}))
        with pytest.raises(UserError, match="agent's id"):
            await start_task(session, engine=TASK["engine"])
        await session.send(StartPlan(plan={"tasks": [{"id": id, "prompt": "Go", **TASK} for id in "ab"]}))
        assert (await result_of(session))["status"] == "completed"
    assert len({headers["Idempotency-Key"] for _, headers, _ in api.triggers}) == len(api.triggers) == 2


async def test_the_link_outlasts_a_poll_that_fails(project, api):
    api.to_polls = [(403, {"error": "No longer allowed"})]
    error = (await run_task(project, **TASK))["error"]
    assert "No longer allowed" in error and LINK in error
