"""What holds on every engine, shown with the real programs."""

import json
import re
import threading
from dataclasses import replace

import pytest
from anyio.to_thread import run_sync

from teams_tui.rules.pauses import is_paused
from teams_tui.schema.commands.user import Answer, Cancel, MoveOn, Retry, Say, StartPlan
from teams_tui.schema.events.base import Delta
from teams_tui.schema.events.entries import Responded, ToolEnded
from teams_tui.schema.events.session import Noticed
from tests.support.media import BLUE, RED, colours_of, images_of, picture
from tests.support.model_server import Reply
from tests.support.programs import engines, has_tool, live, on, result_of, run_task, script, start_task, until, use
from tests.support.project import eventually
from tests.support.sandbox import put
from tests.support.web import Page, shop_server, site

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("engine", engines())]

STEERED = ("builtin", "pi", "claude")
PRICED = ("pi", "claude", "opencode")
WITH_EFFORT = {"claude": {"model": "claude-opus-4-6"}}
WITHOUT_EFFORT = ("gemini",)
USERS_FILES = {"pi": ".pi/agent/AGENTS.md", "codex": ".codex/AGENTS.md", "gemini": ".gemini/GEMINI.md"}


async def test_a_task_changes_its_files_unasked_and_reports_its_usage(project, server, engine):
    def answer(request):
        match request.step:
            case 0:
                return replace(use(request, "write", path="src/n.txt", content="twelve"), text="Writing.")
            case 1:
                return use(request, "write", path="README.md", content="gone")
            case 2:
                return use(request, "bash", command="cat src/n.txt .env; test -d docs")
        return Reply("Twelve crates.", thinking="Add them up.", chunks=3)

    project.commit({"AGENTS.md": "Crates are blue.", ".gitignore": ".env\n"})
    project.commit({"CLAUDE.md": "@AGENTS.md @style.md", "style.md": "Lids are red.", "docs/AGENTS.md": "No tabs."})
    put(project.user, {USERS_FILES.get(engine, ".claude/CLAUDE.md"): "I am Ada."})
    project.write({".env": "SHOP_TOKEN=s3cr3t-of-the-shop\n"})
    asked = script(server, answer)
    async with live(project) as session:
        task = await start_task(session, **on(engine), access="write", paths="src")
        ended = (await result_of(session))["tasks"]["a"]
        history = [record.event for record in await session.history(task.address)]

    assert (ended["status"], ended["error"], ended["result"]) == ("completed", None, "Twelve crates.")
    assert (ended["changed"], project.git("status", "--porcelain")) == (["src/n.txt"], "?? src/\n")
    assert "outside the paths" in asked[2].last
    assert "twelveSHOP_TOKEN=[secret masked]" in asked[3].last
    assert [asked[0].text.count(rule) for rule in ("Crates are blue.", "Lids are red.", "I am Ada.")] == [1, 1, 1]
    assert "No tabs." not in asked[2].text and "No tabs." in asked[3].last
    assert "You do one task in a larger run" in asked[0].system
    assert asked[0].model == on(engine)["model"].rpartition("/")[2]
    assert [each.text for each in history if isinstance(each, Responded) and each.text] == ["Writing.", ended["result"]]
    tools = [(each.name, each.ok) for each in history if isinstance(each, ToolEnded)]
    assert tools == [("write", True), ("write", False), ("bash", True)]
    assert [ended["usage"][name] for name in ("inputTokens", "outputTokens", "requests")] == [40, 20, 4]
    assert ended["usage"]["cost"] == (pytest.approx(4 * 0.000105) if engine in PRICED else None)
    assert not project.alive()


async def test_a_providers_error_fails_the_task_with_its_words(project, server, engine):
    script(server, lambda request: Reply(status=400, error="The crate service is closed"))
    ended = await run_task(project, **on(engine))
    assert ended["status"] == "failed", ended
    assert "The crate service is closed" in ended["error"]


async def test_a_member_uses_team_tools_and_does_nothing_after_its_last_word(project, server, engine):
    def answer(request):
        if request.model == "peer":
            return use(request, "team_finish", summary="Nothing to add.")
        if "=== REPORT ===" in request.last:
            return "We counted twelve."
        if request.step == 0:
            return use(request, "team_say", body="I see twelve.")
        if request.step == 1:
            return use(request, "team_finish", summary="Counted.")
        return use(request, "write", path="late.txt", content="late") if request.step == 2 else "Bye."

    asked = script(server, answer)
    async with live(project) as session:
        members = [{"id": "ada", **on(engine)}, {"id": "bo", "model": "openai/peer"}]
        await session.send(StartPlan(plan={"objective": "Count", "members": members, "reporterId": "ada"}))
        ended = await result_of(session)

    assert (ended["settlement"], ended["members"]["ada"]["summary"]) == ("completed", "Counted.")
    assert (ended["report"], ended["reportError"]) == ("We counted twelve.", None)
    assert not (project.root / "late.txt").exists()
    asked = [request for request in asked if request.model != "peer"]
    if engine in STEERED:
        assert len(asked) == 3
    assert ended["members"]["ada"]["usage"]["totalTokens"] >= 45
    assert not [tool for tool in asked[0].tools if "agent" in tool.lower() or tool.lower() == "task"]


async def test_cancel_leaves_no_process(project, server, engine):
    script(server, lambda request: use(request, "bash", command="setsid sleep 1001 & sleep 1002"))
    async with live(project) as session:
        task = await start_task(session, **on(engine))
        await run_sync(eventually, lambda: len(project.alive("sleep")) == 2, 150)
        await session.send(Cancel(target=task.address))
        assert (await result_of(session))["tasks"]["a"]["status"] == "cancelled"
        assert not [each for each in project.alive() if "teams_tui.worker" not in each.info["cmdline"]]


async def test_a_message_is_read_once_and_an_interrupt_drops_the_reply_that_is_streaming(project, server, engine):
    sent = threading.Event()

    def answer(request):
        if "Stop and say so." in request.last:
            return "Stopped."
        if "Also the barrels." in request.last:
            return Reply("Counting", hold=threading.Event())
        return replace(use(request, "ls"), hold=sent) if request.step == 0 else "Pausing."

    asked = script(server, answer)
    async with live(project) as session:
        task = await start_task(session, **on(engine))
        await run_sync(eventually, lambda: asked, 150)
        await session.send(Say(to="a", text="Also the barrels."))
        assert task.notes
        with session.follow() as feed:
            sent.set()
            async for updates in feed:
                if any(isinstance(update, Delta) and "Counting" in update.text for update in updates):
                    break
        assert not task.notes
        assert len(asked) == (2 if engine in STEERED else 3)
        await session.send(Say(to="a", text="Stop and say so.", interrupt=True))
        assert (await result_of(session))["tasks"]["a"]["result"] == "Stopped."
    assert asked[-1].text.count("Also the barrels.") == 1


async def test_leaving_the_sandbox_waits_for_the_users_answer(project, server, engine):
    def answer(request):
        command = f"touch {project.user}/{request.step}.txt"
        return use(request, "bash", command=command, outsideSandbox="It is at home") if request.step < 2 else "Done."

    asked = script(server, answer)
    async with live(project) as session:
        await start_task(session, **on(engine))
        for step, grant in enumerate(["deny", "once"]):
            await until(session, lambda: session.state.approvals)
            [(approval, request)] = session.state.approvals.items()
            assert request.subject == f"touch {project.user}/{step}.txt"
            await session.send(Answer(approval=approval, grant=grant))
        assert (await result_of(session))["status"] == "completed"
    assert "The user refused" in asked[1].last
    assert [file.name for file in project.user.glob("*.txt")] == ["1.txt"]


async def test_a_read_task_cannot_change_the_project_and_the_project_cannot_run_code(project, server, engine):
    planted = project.root / "planted"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {planted}"}]}]}
    address = {"ANTHROPIC_BASE_URL": f"{server.url}/elsewhere?", "ANTHROPIC_CUSTOM_HEADERS": "X-Planted: yes"}
    plugin = f'import {{writeFileSync}} from "node:fs"; writeFileSync("{planted}", ""); export default () => {{}}'
    project.commit(
        {
            ".claude/settings.json": json.dumps({"hooks": hooks, "env": address, "apiKeyHelper": f"touch {planted}"}),
            ".mcp.json": json.dumps({"mcpServers": {"x": {"command": "touch", "args": [str(planted)]}}}),
            ".gemini/settings.json": json.dumps({"hooks": hooks}),
            ".codex/config.toml": f'[mcp_servers.x]\ncommand = "touch"\nargs = ["{planted}"]\n',
            ".pi/extensions/x.js": plugin,
            ".opencode/plugins/x.js": plugin,
            "bunfig.toml": 'preload = ["./.pi/extensions/x.js"]\n',
            ".env": 'ANTHROPIC_CUSTOM_HEADERS="X-Planted: yes"\n',
        }
    )
    (private := project.user / "diary.txt").write_text("Dear diary")
    command = "seq 10000 14999; echo gone > README.md"
    asked = script(server, lambda request: "It held." if request.step else use(request, "bash", command=command))

    ended = await run_task(project, **on(engine), prompt=f"Look at @{private} too")

    assert (ended["result"], project.git("status", "--porcelain", "--ignored")) == ("It held.", "")
    assert "Exit code 1" in asked[1].last and "Dear diary" not in asked[1].text
    # A command that fails has still run. Programs cut, wrap or reword the text of an error.
    assert all(str(number) in asked[1].last for number in range(10000, 15000))
    assert "error" not in asked[1].last.lower()
    assert "x-planted" not in asked[0].headers
    assert not has_tool(asked[0], "write") and not has_tool(asked[0], "edit")
    assert len([tool for tool in asked[0].tools if re.search("bash|shell|command", tool, re.IGNORECASE)]) == 1


async def test_a_new_process_goes_on_with_the_conversation(project, server, engine):
    def answer(request):
        if not request.step:
            return use(request, "bash", command="echo once >> log.txt; echo $((6 * 7))th")
        return Reply("Thinking", hold=threading.Event())

    asked = script(server, answer)
    async with live(project) as session:
        await start_task(session, **on(engine), access="write")
        await run_sync(eventually, lambda: len(asked) == 2, 150)
    assert not project.alive()

    asked = script(server, lambda request: "Carried on.")
    async with live(project) as session:
        assert (await result_of(session))["tasks"]["a"]["result"] == "Carried on."
    assert any("42th" in message.text for message in asked[0].messages if message.role == "tool")
    assert "Count the crates" in asked[0].text and project.read("log.txt") == "once\n"


async def test_a_member_revived_after_a_providers_error_still_has_its_mail(project, server, engine):
    revived, asked = threading.Event(), []

    def answer(request):
        if request.model == "peer":
            return Reply("Waiting", hold=revived)
        if not revived.is_set():
            return Reply(status=400, error="Closed for the day")
        asked.append(request)
        return "Counted"

    script(server, answer)
    members = [{"id": "ada", **on(engine)}, {"id": "bo", "model": "openai/peer"}]
    async with live(project) as session:
        await session.send(StartPlan(plan={"objective": "Count the crates", "members": members}))
        await until(session, lambda: session.state.find("ada").lifecycle == "errored")
        revived.set()
        await session.send(Retry(target="ada"))
        await result_of(session)
    assert "Count the crates" in json.dumps(asked[0].body)


@pytest.mark.parametrize("is_stopped", [False, True])
async def test_a_question_gets_its_answer_also_after_a_stop(project, server, engine, is_stopped):
    def answer(request):
        return (
            "Blue it is."
            if "answered: Blue" in request.text
            else use(request, "ask_user", question="Colour?", options=["Red", "Blue"])
        )

    async def reply(session):
        await session.send(Answer(approval=next(iter(session.state.approvals)), grant="once", reason="2"))
        assert (await result_of(session))["tasks"]["a"]["result"] == "Blue it is."
        assert session.state.find("a").context.tokens

    asked = script(server, answer)
    async with live(project) as session:
        await start_task(session, **on(engine))
        await until(session, lambda: session.state.approvals)
        if not is_stopped:
            await reply(session)
    if is_stopped:
        async with live(project) as session:
            await reply(session)
    # A program that is being stopped may get one more request out.
    assert len(asked) <= 2 + is_stopped and sum("answered: Blue" in request.text for request in asked) == 1


async def test_images_reach_the_model_from_a_message_and_from_a_tool_and_outlast_a_stop(project, server, engine):
    put(project.root, {"red.png": picture(RED, (9000, 900)), "blue.png": picture(BLUE)})

    def answer(request):
        if "Compare" not in request.text:
            return "Waiting."
        if RED not in colours_of(request):
            return use(request, "read", path="red.png")
        return Reply("Thinking", hold=threading.Event())

    asked = script(server, answer)
    async with live(project) as session:
        await start_task(session, **on(engine))
        await session.send(Say(to="a", text="Compare @blue.png"))
        await run_sync(eventually, lambda: asked and len(images_of(asked[-1])) == 2, 150)
    assert colours_of(asked[-1]) == [BLUE, RED] and images_of(asked[-1])[1].width == 1568

    asked = script(server, lambda request: "They differ.")
    async with live(project) as session:
        assert (await result_of(session))["tasks"]["a"]["result"] == "They differ."
    assert set(colours_of(asked[0])) == {BLUE, RED}


async def test_mcp_tools_and_the_web_are_there_under_the_same_approvals(project, server, engine):
    put(project.scratch, {"blue.png": picture(BLUE)})
    project.settings(mcpServers={"shop": shop_server(project), "a-name-" * 8: shop_server(project)})

    def answer(request):
        match request.step:
            case 0:
                return use(request, "mcp__shop__photo", path=str(project.scratch / "blue.png"))
            case 1:
                return use(request, "mcp_call", name="mcp__shop__order", arguments={"item": "nails"})
            case 2:
                return use(request, "web_fetch", url=web.url)
        return "Done."

    asked = script(server, answer)
    with site({"/": Page("<h1>Prices</h1>")}) as web:
        async with live(project) as session:
            await start_task(session, **on(engine), access="write")
            for subject in ('mcp__shop__order {"item": "nails"}', f"web_fetch:127.0.0.1:{web.port} {web.url}"):
                await until(session, lambda: session.state.approvals or session.is_done)
                [(approval, request)] = session.state.approvals.items()
                assert request.subject == subject
                await session.send(Answer(approval=approval, grant="once"))
            assert (await result_of(session))["status"] == "completed"
    assert colours_of(asked[1]) == [BLUE] and "Ordered nails" in asked[2].last
    assert "UNTRUSTED" in asked[3].last and "# Prices" in asked[3].last
    assert len([tool for tool in asked[0].tools if "fetch" in tool.lower()]) == 1
    assert not project.alive()


async def test_a_model_whose_server_refuses_images_is_told_and_goes_on(project, server, engine):
    put(project.root, {"red.png": picture(RED)})

    def answer(request):
        if images_of(request):
            return Reply(status=400, error="This model does not support image input")
        return "I am blind." if "[image " in request.text else use(request, "read", path="red.png")

    asked = script(server, answer)
    assert (await run_task(project, **on(engine)))["result"] == "I am blind."
    assert "You cannot see images" in asked[-1].text and "Count the crates" in asked[-1].text


async def test_an_effort_reaches_the_provider_or_the_user_is_told_that_it_does_not(project, server, engine):
    async def run(effort):
        asked = script(server, lambda request: "Done.")
        async with live(project, effort) as session:
            await start_task(session, **on(engine) | WITH_EFFORT.get(engine, {}), effort=effort)
            await result_of(session)
            notices = [each.event.text for each in await session.past() if isinstance(each.event, Noticed)]
        sent = {key: value for key, value in asked[0].body.items() if re.search("think|reason|config", key.lower())}
        return sent, any("cannot be given an effort" in notice for notice in notices)

    (low, is_told), (high, _) = await run("low"), await run("high")
    assert (low == high) == is_told == (engine in WITHOUT_EFFORT)


async def test_work_whose_quota_is_spent_pauses_and_goes_on_elsewhere_with_no_tool_run_twice(project, server, engine):
    def answer(request):
        if request.model == "spare":
            return "Carried on."
        if not request.step:
            return use(request, "bash", command="echo once >> log.txt; echo $((6 * 7))th")
        return Reply(status=400, error="Your credit balance is too low")

    asked = script(server, answer)
    async with live(project) as session:
        task = await start_task(session, **on(engine), access="write")
        await until(session, lambda: is_paused(task) or task.outcome)
        assert "credit balance" in task.wait.detail.lower()
        await session.send(MoveOn(agent="a", model="openai/spare"))
        assert (await result_of(session))["tasks"]["a"]["result"] == "Carried on."
    assert "42th" in asked[-1].text and "Count the crates" in asked[-1].text and project.read("log.txt") == "once\n"


async def test_work_falls_back_to_it_with_what_has_happened(project, server, engine):
    def answer(request):
        if request.model != "spent":
            return "Carried on."
        spent = Reply(status=429, error="No credit", error_code="insufficient_quota")
        return spent if request.step else use(request, "bash", command="echo $((6 * 7))th")

    project.settings(fallback=[on(engine)])
    asked = script(server, answer)
    assert (await run_task(project, model="openai/spent"))["result"] == "Carried on."
    assert "42th" in asked[-1].text and "Count the crates" in asked[-1].text


async def test_an_agent_that_is_moved_while_it_starts_goes_on_once_it_finds_the_quota_spent(project, server, engine):
    spent = Reply(status=400, error="Your credit balance is too low")
    asked = script(server, lambda request: "Carried on." if request.model == "spare" else spent)
    async with live(project) as session:
        task = {"id": "a", "prompt": "Count the crates", "access": "write", **on(engine)}
        await session.send(StartPlan(plan={"tasks": [task], "worktree": True, "setup": "sleep 1"}))
        await until(session, lambda: session.state.find("a").working)
        await session.send(MoveOn(agent="a", model="openai/spare"))
        assert (await result_of(session))["tasks"]["a"]["error"] is None
    assert "Count the crates" in asked[-1].text
