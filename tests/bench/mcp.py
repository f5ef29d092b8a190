"""MCP servers, beside the bare SDK: `python -m tests.bench.mcp`."""

import json
import statistics
import subprocess
import sys
import time
from unittest import mock

import anyio
from mcp import Client, StdioServerParameters

from teams_tui.session.agents.host import AgentHost
from tests.bench.measure import report, run_parts, scripted
from tests.support.model_server import Call, Reply
from tests.support.programs import live, result_of, start_task
from tests.support.project import MODEL
from tests.support.web import shop_server

ROUNDS, CALLS = 5, 200
ONE = {"tasks": [{"id": "a", "prompt": "Go"}]}
ON_THE_SDK = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("shop")
@server.tool(annotations={"readOnlyHint": True})
def echo(words: str) -> str:
    return words
server.run()
"""


async def with_the_sdk(settings):
    times = []
    program = StdioServerParameters(command=settings["command"], args=settings["args"])
    async with Client(program, validate_tool_results=False) as client:
        for _ in range(CALLS):
            began = time.perf_counter()
            await client.call_tool("echo", {"words": "Hello"})
            times.append(time.perf_counter() - began)
    return statistics.median(times)


async def in_a_session(project, folder):
    """From the engine's call to its reply, with the masking and the journal."""
    times, call = [], AgentHost.call

    async def timed(host, made):
        began = time.perf_counter()
        reply = await call(host, made)
        times.append(time.perf_counter() - began)
        assert reply.text == "Hello", reply.text
        return reply

    with mock.patch.object(AgentHost, "call", timed):
        async with live(project, folder) as session:
            await start_task(session, model=MODEL)
            await result_of(session)
    assert len(times) == CALLS
    return statistics.median(times)


def calls():
    many = Reply(calls=[Call("mcp__shop__echo", {"words": "Hello"})] * CALLS)
    with scripted(lambda request: "Done" if request.step else many) as (project, _):
        servers = {
            "the SDK": {"command": sys.executable, "args": ["-c", ON_THE_SDK]},
            "bare JSON": shop_server(project),
        }
        for index, (name, settings) in enumerate(servers.items()):
            project.settings(mcpServers={"shop": settings})
            pairs = [
                (anyio.run(in_a_session, project, f"{index}-{number}"), anyio.run(with_the_sdk, settings))
                for number in range(ROUNDS)
            ]
            ours, theirs = (statistics.median(times) for times in zip(*pairs, strict=True))
            beside = f"{ours * 1000:.2f} ms, the SDK alone {theirs * 1000:.2f} ms"
            report(
                f"Added to a call, over the SDK's time; a server on {name}",
                ours / theirs - 1,
                "x",
                most=1.5,
                beside=beside,
            )


def first_request(project, server):
    server.requests.clear()
    began = time.monotonic()
    assert project.run(ONE).code == 0
    return server.requests[0].at - began


def starts():
    """Each server waits for a second, as one does that `npx` starts."""
    with scripted(lambda request: "Done") as (project, server):
        entry = shop_server(project)
        slow = {"command": "sh", "args": ["-c", 'sleep 1; exec "$@"', "sh", entry["command"], *entry["args"]]}
        times = {0: [], 1: [], 10: []}
        for _ in range(ROUNDS):
            for count, taken in times.items():
                project.settings(mcpServers={f"s{number}": slow for number in range(count)})
                taken.append(first_request(project, server))
                assert any(tool.startswith("mcp_") for tool in server.requests[0].tools) == bool(count)
        none, one, ten = map(statistics.median, times.values())
        beside = f"{ten:.2f} s, {one:.2f} s; with none, {none:.2f} s"
        report("Cold start to the first request, ten servers over one", ten / one, "x", most=1.5, beside=beside)


def imports():
    """With nothing configured or fetched, a run loads none of the libraries behind these tools."""
    heavy = ("mcp", "PIL", "pypdfium2", "bs4", "markdownify", "httpx2")
    code = f"import sys, teams_tui; teams_tui.run({ONE!r}); print(sum(name in sys.modules for name in {heavy!r}))"
    with scripted(lambda request: "Done") as (project, _):
        ran = subprocess.run([sys.executable, "-c", code], cwd=project.root, env=project.environ, capture_output=True)
    report("Their libraries that a run without them loads", json.loads(ran.stdout), "", most=0)


if __name__ == "__main__":
    run_parts(calls, starts, imports)
