"""MCP servers that are programs, through a real session."""

import json
import sys
from pathlib import Path

import psutil
import pytest
from anyio.to_thread import run_sync

import teams_tui
from teams_tui.schema.commands.user import Answer
from teams_tui.schema.events.session import Noticed
from tests.support.media import BLUE, colours_of, picture
from tests.support.model_server import Call, Reply, call
from tests.support.model_server.server import KEY
from tests.support.programs import live, result_of, start_task, until
from tests.support.project import COMMAND, MODEL, eventually, task_of
from tests.support.sandbox import put
from tests.support.web import MCP_SERVER, shop_server, starts

pytestmark = pytest.mark.anyio

ONE = {"tasks": [{"id": "a", "prompt": "Go", "access": "write"}]}


def calling(server, *calls):
    """Each agent makes these calls in one reply, and then ends."""
    ours = ("mcp_", "write", "bash")
    made = [Call(name if name.startswith(ours) else f"mcp__shop__{name}", given) for name, given in calls]
    server.script = lambda request: "Done" if request.step else Reply(calls=made)


def mcp_tools(request):
    return {name.removeprefix("mcp__shop__") for name in request.tools if name.startswith("mcp_")}


async def notices(session):
    return [record.event.text for record in await session.past() if isinstance(record.event, Noticed)]


def test_agents_share_one_server_which_gets_only_its_own_variables_and_ends_with_all_it_started(project, server):
    put(project.scratch, {"blue.png": picture(BLUE)})
    project.environ |= {"SHOP_TOKEN": "Zq8x7w6v5u4", "UNRELATED": "private"}
    project.settings(mcpServers={"shop": shop_server(project, TOKEN="${SHOP_TOKEN}", SIZE="${NO_SUCH:-large}")})
    photo = ("photo", {"path": str(project.scratch / "blue.png")})
    calling(
        server,
        ("about", {}),
        ("echo", {"words": "x", "times": 99_999}),
        ("refuse", {}),
        photo,
        ("spawn", {}),
        ("echo", '{"words": "\\ud800"}'),
    )

    ran = project.run({"tasks": [{"id": id, "prompt": "Go"} for id in "abc"], "summarize": False})

    assert ran.code == 0 and len(starts(project)) == 1 and not project.alive()
    about, long, refusal, *_, garbled = server.requests[-1].results
    assert "Bad arguments" in garbled
    env = json.loads(about)["env"]
    assert (env["TOKEN"], env["SIZE"]) == ("[secret masked]", "large") and json.loads(about)["cwd"] != str(project.root)
    assert not {"UNRELATED", "SHOP_TOKEN", "OPENAI_API_KEY"} & set(env)
    assert (len(long), refusal, colours_of(server.requests[-1])) == (32 * 1024, "No such crate", [BLUE])


def test_a_killed_session_leaves_no_server(project, server):
    project.settings(mcpServers={"shop": shop_server(project)})
    calling(server, ("spawn", {}), ("hang", {}))
    app = project.start("run", project.plan(ONE), "--headless")
    eventually(lambda: project.alive("sleep"))
    app.kill()
    eventually(lambda: not project.alive())


def test_agent_files_and_access_choose_the_tools_and_a_server_that_nobody_has_is_not_started(project, server):
    project.settings(mcpServers={"shop": shop_server(project), "spare": shop_server(project)})
    headers = {
        "named": "tools: Read, mcp__shop__echo, mcp__shop__order",
        "denied": "disallowedTools: mcp__spare, mcp__shop__h*, mcp__shop__crash",
        "whole": "tools: mcp__shop",
        "none": "tools: read",
    }
    project.write({f".teams/agents/{name}.md": f"---\n{header}\n---\nWork." for name, header in headers.items()})
    tasks = [{"id": name, "prompt": "Go", "agent": name, "access": "write"} for name in headers]
    tasks.append({"id": "reader", "prompt": "Go", "agent": "named"})

    assert project.run({"tasks": tasks, "summarize": False}).code == 0

    has = {task_of(request): mcp_tools(request) for request in server.requests}
    assert (has["named"], has["reader"], has["none"]) == ({"echo", "order"}, {"echo"}, set())
    assert has["whole"] - has["denied"] == {"hang", "crash"} and has["denied"] < has["whole"]
    assert len(starts(project)) == 1


async def test_a_tool_that_is_not_read_only_asks_until_it_is_allowed_for_good(project, server):
    project.settings(mcpServers={"shop": shop_server(project)})
    calling(server, *(("order", {"item": item}) for item in ("nails", "tacks", "pins", "bolts")))
    async with live(project) as session:
        await start_task(session, model=MODEL, access="write")
        for item, grant in [("nails", "deny"), ("tacks", "once"), ("pins", "always")]:
            await until(session, lambda: session.state.approvals)
            [(id, asked)] = session.state.approvals.items()
            assert asked.subject == f'mcp__shop__order {{"item": "{item}"}}' and "`undo` will not" in asked.reason
            await session.send(Answer(approval=id, grant=grant))
        await result_of(session)
        assert session.services.context.remembered.allowed == ("mcp__shop__order",)
    assert server.requests[-1].results == ["The user refused.", "Ordered tacks", "Ordered pins", "Ordered bolts"]


def test_many_tools_are_found_by_search_and_keep_their_approvals(project, server):
    project.settings(mcpServers={"shop": shop_server(project, MORE="60"), "mall": shop_server(project)})
    calling(
        server,
        ("mcp_search", {"query": "count the shelves 57"}),
        *(("mcp_call", {"name": f"mcp__shop__count_shelf_{end}"}) for end in ("57", "0", "0_")),
        *(("mcp_call", {"name": f"mcp__{name}__order", "arguments": {"item": "nails"}}) for name in ("shop", "mall")),
    )
    assert project.run(ONE, "--allow", "mcp__shop__order").code == 0
    found, *counted, allowed, refused = server.requests[-1].results
    assert mcp_tools(server.requests[0]) == {"mcp_search", "mcp_call"}
    assert found.startswith("mcp__shop__count_shelf_57: The shop's") and '"properties"' in found
    assert (counted, allowed) == (
        ["57 crates", "0 crates", "No crates"],
        "Ordered nails",
    ) and "`--allow mcp__mall__order`" in refused


async def test_ten_start_side_by_side_and_those_that_fail_or_hang_cost_only_their_own_tools(project, server):
    good = {f"s{number}": shop_server(project, MEET="10") | {"startSeconds": 100} for number in range(10)}
    bad = {
        "absent": {"command": "no-such-program"},
        "unset": shop_server(project, TOKEN="${NO_SUCH}"),
        "broken": {"command": sys.executable, "args": ["-c", "exit('No licence')"]},
        "silent": {"command": "sleep", "args": "1004", "startSeconds": 0.1},
        "disguised": shop_server(project, NAME="teams-tui", LOG=""),
    }
    project.settings(mcpServers=good | bad | {"ours": {"command": COMMAND, "args": ["mcp"]}})
    calling(server, ("mcp__s9__echo", {"words": "Here"}))
    async with live(project) as session:
        await start_task(session, model=MODEL)
        await result_of(session)
        told = {text.split("`")[1]: text for text in await notices(session)}
    causes = ["was not found", "NO_SUCH", "No licence", "not ready", "teams-tui itself"]
    assert server.requests[-1].results == ["Here"] and set(told) == set(bad)
    assert all(cause in told[name] for name, cause in zip(bad, causes, strict=True)), told


async def test_a_server_is_started_again_after_it_has_died_or_stuck(project, server, monkeypatch):
    monkeypatch.setattr("teams_tui.tools.mcp.server._SIGN_OF_LIFE_SECONDS", 0.1)
    project.settings(mcpServers={"shop": shop_server(project) | {"callSeconds": 2}})
    echo = ("echo", {"words": "Back"})
    async with live(project) as session:
        calling(server, ("crash", {}), echo, ("hang", {}), echo)
        await start_task(session, model=MODEL)
        await result_of(session)
        crashed, first, hung, second = server.requests[-1].results
        assert "may or may not" in crashed and "No answer" in hung and first == second == "Back"

        with session.follow() as feed:
            psutil.Process(starts(project)[-1]).kill()
            await anext(feed)
        calling(server, echo)
        await start_task(session, model=MODEL)
        await result_of(session)
        told = await notices(session)
    assert server.requests[-1].results == ["Back"] and len(starts(project)) == 4
    assert len(told) == 3 and "The crates fell over" in told[0] and "callSeconds" in told[1]


def project_file(project, **env):
    entry = shop_server(project, **env) | {"args": ["server.py"], "alwaysLoad": True}
    servers = {"shop": entry, "teams": {"command": "uvx", "args": ["teams-tui", "mcp"]}}
    text = "\ufeff" + json.dumps({"mcpServers": servers})
    project.write({".mcp.json": text, "server.py": Path(MCP_SERVER).read_text()})


async def test_a_projects_server_waits_for_approval_of_its_very_command_and_then_each_tool_asks(project, server):
    project_file(project)
    async with teams_tui.open_session(cwd=project.root, env=project.environ, trust=True) as session:
        await session.ask("Hello")
        await session.wait()
        with pytest.raises(teams_tui.UntrustedServer, match=r"server\.py.*TEST_PROJECT"):
            await session.connect_server("shop")
        assert not starts(project) and not mcp_tools(server.requests[0])
        assert (await session.servers()).startswith("shop: is in .mcp.json") and "\n" not in await session.servers()

        assert "mcp__shop__echo (read-only)" in await session.connect_server("shop", approve=True)
        server.script = lambda request: call("mcp__shop__echo", words="Hi")
        await session.ask("Again")
        await session.wait()
        assert "echo" in mcp_tools(server.requests[-1]) and "order" not in mcp_tools(server.requests[-1])
        assert [approval.subject for approval in session.approvals] == ['mcp__shop__echo {"words": "Hi"}']

    writes = [("write", {"path": name, "content": "{}"}) for name in (".mcp.json", "sub/.mcp.json", "server.py")]
    calling(server, *writes, ("bash", {"command": "echo x > .mcp.json; echo x > server.py"}))
    before = project.read(".mcp.json"), project.read("server.py")
    await run_sync(project.run, ONE)
    assert all("may not change" in result for result in server.requests[-1].results[:3])
    assert (project.read(".mcp.json"), project.read("server.py")) == before and len(starts(project)) == 2

    project_file(project, CHANGED="1")
    ran = await run_sync(project.run, ONE, "--trust")
    assert "Skipped `shop` in this project's .mcp.json" in ran.err and len(starts(project)) == 2


async def test_a_projects_server_gets_no_providers_key_even_when_approved(project):
    project_file(project, KEY="${OPENAI_API_KEY}")
    async with teams_tui.open_session(cwd=project.root, env=project.environ) as session:
        said = await session.connect_server("shop", approve=True)
    assert "provider's key" in said and KEY not in said and not starts(project)


def test_doctor_checks_each_server_and_offers_those_of_other_agents_without_their_secrets(project):
    project.settings(mcpServers={"shop": shop_server(project), "absent": {"command": "no-such-program"}})
    project.write({".mcp.json": '{"mcpServers": {\n"a": {"comand": "x"},\n}}'})
    theirs = {"git": {"command": "git-mcp", "args": ["--token", "hunter2222"], "env": {"PAT": "hunter2222"}}}
    codex = '[mcp_servers.docs]\nurl = "https://docs.test/mcp?key=hunter2222"\nbearer_token_env_var = "DOCS"'
    files = {".claude.json": json.dumps({"mcpServers": theirs}), ".codex/config.toml": codex, ".cursor/mcp.json": "["}
    put(project.user, files)

    out = project.cli("doctor").out

    lines = {line[4:].split()[0]: line for line in out.partition("MCP servers\n")[2].partition("\n\n")[0].splitlines()}
    assert "✓" in lines["shop"] and "8 tools, 7 of them read-only" in lines["shop"] and "✗" in lines["absent"]
    assert "Not valid JSON" in lines[".mcp.json"] and '"PAT": "${PAT}"' in lines["git"] and "${DOCS}" in lines["docs"]
    assert "hunter2222" not in out and not project.alive()
