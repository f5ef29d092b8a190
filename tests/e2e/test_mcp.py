import json
import signal
import subprocess
import threading
from contextlib import asynccontextmanager

import anyio
import pytest
from mcp import Client, StdioServerParameters

from teams_tui.schema.commands.user import Answer, Cancel, ChooseModel, Say
from teams_tui.schema.errors import UserError
from teams_tui.schema.tools.leader import LEADER_TOOLS
from teams_tui.session.attach.client import attach_to
from tests.support.model_server import Reply, call
from tests.support.project import COMMAND, eventually

pytestmark = pytest.mark.anyio

TASKS = [{"id": "a", "prompt": "Count the files"}]


@asynccontextmanager
async def connected(project, *options):
    server = StdioServerParameters(command=COMMAND, args=["mcp", *options], env=project.environ, cwd=project.root)
    async with Client(server) as client:
        yield client


async def use(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result.content[0].text
    return result.content[0].text


def attached(project):
    (folder,) = project.home.glob("state/sessions/*/*")
    return attach_to(folder)


def held(server):
    server.script = lambda request: Reply("Three files", hold=release)
    release = threading.Event()
    return release


async def test_it_offers_the_leaders_tools_and_guidance_and_leaves_no_unused_session(project):
    async with connected(project) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == list(LEADER_TOOLS)
        assert "team_wait" in client.instructions and "teammate_list" in client.instructions
        assert len(client.instructions) <= 2048, "Claude Code would cut them"
        assert "you are woken" not in client.instructions
    assert not list(project.home.glob("state/sessions/*/*"))


async def test_calls_run_side_by_side_and_the_session_reads_as_its_runs_do(project, server):
    both = threading.Barrier(2, timeout=60)
    server.script = lambda request: f"Met {both.wait()}"
    answers = []

    async def run():
        answers.append(await use(client, "teammate_run", name="count", tasks=TASKS, background=False))

    async with connected(project) as client:
        assert "promt" in await use(client, "teammate_run", fails=True, tasks=[{"id": "a", "promt": "x"}])
        async with anyio.create_task_group() as calls:
            calls.start_soon(run)
            calls.start_soon(run)
    assert all("is completed" in answer and "Met" in answer for answer in answers)
    (listed,) = project.cli("sessions", "--json").json
    assert (listed["status"], listed["title"]) == ("completed", "count")
    assert project.cli("show").out.count("### a: completed") == 2


async def test_the_roster_news_and_the_users_words_come_once_with_the_next_result(project, server):
    release = held(server)
    async with connected(project) as client, attached(project) as user:
        started = await use(client, "teammate_run", tasks=TASKS)
        assert "Call team_wait" in started and "- reviewer (read" in started
        assert "- reviewer (read" in await use(client, "teammate_list")
        assert "is running" in await use(client, "team_wait", runId="run_1", timeoutMs=1)
        release.set()
        await user.until(lambda: user.state.jobs and not user.state.active)
        await user.send(ChooseModel(model="openai/other"))
        await user.send(Say(to="leader", text="Now the folders", interrupt=True))
        with pytest.raises(UserError, match="your own agent program"):
            await user.send(Cancel(target="leader"))
        first = await use(client, "team_get", fails=True, runId="nothing")
        assert "run_1 is completed" in first and "Three files" in first and "Now the folders" in first
        assert "===" not in await use(client, "team_get", fails=True, runId="nothing")


async def test_a_wait_ends_early_to_say_how_the_user_can_approve(project, server):
    project.settings(sandbox="none")
    server.script = lambda request: request.last if request.step else call("bash", command="echo $((6 * 7))")
    async with connected(project) as client, attached(project) as user:
        text = await use(client, "teammate_run", tasks=TASKS, background=False)
        assert "run_1/a asks for approval: echo" in text and f"teams-tui attach {user.state.id}" in text
        await user.until(lambda: user.state.approvals)
        await user.send(Answer(approval=next(iter(user.state.approvals)), grant="once"))
        assert "42" in await use(client, "team_wait", runId="run_1")


async def test_a_plan_that_needs_trust_starts_once_the_user_approves(project):
    async with connected(project) as client, attached(project) as user:
        text = await use(client, "teammate_run", tasks=[{**TASKS[0], "network": True}])
        assert "not done yet" in text and "leader asks for approval" in text
        await user.until(lambda: user.state.approvals)
        await user.send(Answer(approval=next(iter(user.state.approvals)), grant="once"))
        await user.until(lambda: user.state.jobs and not user.state.active)
        assert "Your earlier teammate_run call came back" in await use(client, "team_get", runId="run_1")


async def test_having_no_model_is_an_error_of_the_call_that_needs_one(project):
    for name in ("TEAMS_TUI_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
        del project.environ[name]
    async with connected(project) as client:
        assert "--model" in await use(client, "teammate_run", fails=True, tasks=TASKS)
        assert "hello" in await use(client, "teammate_run", tasks=[{"id": "a", "run": "echo hello"}], background=False)


async def test_work_cut_short_by_a_disconnect_is_taken_up_by_the_next_connection(project, server):
    release = held(server)
    async with connected(project) as client:
        await use(client, "teammate_run", tasks=TASKS)
    assert project.cli("show", "--json").json["status"] == "interrupted"
    release.set()
    async with connected(project, "--resume") as client:
        assert "Three files" in await use(client, "team_wait", runId="run_1")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_after_a_signal_in_mid_call_resume_finishes_the_work(project, server, ending):
    release = held(server)
    process = project.start("mcp", stdin=subprocess.PIPE)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    run = {"name": "teammate_run", "arguments": {"tasks": TASKS, "background": False}}
    for message in (
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": run},
    ):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
    server.wait_for(lambda request: True)
    process.send_signal(ending)
    eventually(lambda: process.poll() is not None)
    release.set()
    ran = project.cli("resume", "--json")
    assert (ran.code, ran.json["runs"][0]["tasks"]["a"]["result"]) == (0, "Three files")
