"""Budgets, costs, models, steering and Codex's patch tool, on the real programs."""

import json
import threading
from dataclasses import replace

import pytest
from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.engines.external.programs import PROGRAMS, Program, model_chosen
from teams_tui.schema.commands.user import Cancel, Say, SetBudget
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.usage import Budget
from tests.support.model_server import Call, Reply, openai_responses
from tests.support.programs import (
    BIN,
    engines,
    live,
    needs,
    on,
    result_of,
    run_task,
    script,
    start_task,
    until,
    use,
)
from tests.support.project import eventually

pytestmark = pytest.mark.anyio


# Nothing can hold these before a request, so each is stopped at the calls of the next reply.
LATE = ("codex", "gemini")


@pytest.mark.parametrize("engine", engines(*PROGRAMS))
async def test_the_turn_budget_counts_each_request(project, server, engine):
    asked = script(server, lambda request: use(request, "bash", command=f"echo {request.step} >> log.txt"))
    ended = await run_task(project, **on(engine), access="write", turnBudget=3)
    assert "turn budget of 3" in ended["error"]
    assert project.read("log.txt") == "0\n1\n2\n"
    if engine in LATE:
        assert len(asked) <= 5 and ended["usage"]["totalTokens"] >= 45
    else:
        assert (len(asked), ended["usage"]["requests"], ended["usage"]["totalTokens"]) == (3, 3, 45)


@pytest.mark.parametrize("engine", engines(*PROGRAMS))
async def test_a_spent_budget_holds_a_program_until_it_is_raised(project, server, engine):
    raised = threading.Event()
    asked = script(server, lambda request: "Done." if raised.is_set() else use(request, "ls"))
    async with live(project) as session:
        await session.send(SetBudget(budget=Budget(max_tokens=20) if engine in LATE else Budget(max_cost=0.0002)))
        task = await start_task(session, **on(engine))
        await until(session, lambda: task.wait)
        assert task.wait.on == "budget" and len(asked) in ((3, 4) if engine in LATE else (2,))
        raised.set()
        await session.send(SetBudget(budget=Budget()))
        ended = (await result_of(session))["tasks"]["a"]
    assert ended["result"] == "Done." and "Count the crates" in asked[-1].text
    if engine not in LATE:
        assert (ended["usage"]["totalTokens"], ended["usage"]["cost"]) == (45, pytest.approx(3 * 0.000105))


@pytest.mark.parametrize("engine", engines("codex", "opencode", "gemini"))
async def test_a_program_that_never_calls_our_tools_is_stopped_too(project, server, engine):
    asked = script(server, lambda r: Reply(calls=[Call("nothing", {"n": r.step})], input_tokens=10 + r.step))
    ended = await run_task(project, **on(engine), turnBudget=2)
    assert "turn budget of 2" in ended["error"] and len(asked) <= 6


@pytest.mark.parametrize(("options", "warnings"), [(["--max-cost", "10"], 1), ([], 0)])
def test_a_user_who_limits_the_cost_is_told_once_of_a_model_with_no_price(project, server, options, warnings):
    script(server, lambda request: "Done." if request.step else use(request, "ls"))
    priced = {"id": "b", "prompt": "Go", "model": "anthropic/claude-sonnet-4-5"}
    ran = project.run({"tasks": [{"id": "a", "prompt": "Go", **on("builtin")}, priced]}, *options)
    assert ran.code == 0
    assert ran.err.count("(--max-cost) cannot bind") == ran.err.count("cannot bind openai/m,") == warnings


@needs("claude")
async def test_claude_is_stopped_though_the_user_has_turned_hooks_off(project, server):
    (project.user / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    asked = script(server, lambda request: use(request, "ls"))
    ended = await run_task(project, **on("claude"), turnBudget=2)
    assert "turn budget of 2" in ended["error"] and len(asked) <= 6


@needs("opencode")
def test_the_user_is_told_if_opencode_runs_without_plugins(project, server):
    project.environ["OPENCODE_PURE"] = "1"
    script(server, lambda request: "Done." if request.step else use(request, "ls"))
    assert "did not load our plugin" in project.run({"tasks": [{"id": "a", "prompt": "Go", **on("opencode")}]}).err


@needs("claude")
async def test_what_a_cancelled_prompt_used_is_counted(project, server):
    script(server, lambda request: use(request, "bash", command="sleep 1003" if request.step else "true"))
    async with live(project) as session:
        task = await start_task(session, **on("claude"))
        await run_sync(eventually, lambda: project.alive("sleep"), 150)
        await session.send(Cancel(target=task.address))
        usage = (await result_of(session))["tasks"]["a"]["usage"]
    assert (usage["totalTokens"], usage["cost"]) == (30, pytest.approx(2 * 0.000105))


@pytest.mark.parametrize("engine", engines("claude", "opencode"))
async def test_a_reloaded_conversation_is_not_charged_again(project, server, engine):
    asked = script(server, lambda request: "Hello.")
    for _ in range(2):
        async with live(project) as session:
            session.core.record(model_chosen(session.services.context, ModelChoice(**on(engine))))
            await session.send(Say(to="leader", text="Hello?"))
            await result_of(session)
    assert (asked[-1].step, session.state.usage.dollars) == (1, pytest.approx(2 * 0.000105))


@pytest.mark.parametrize("engine", engines("pi", "opencode"))
async def test_an_unknown_model_fails_and_no_other_is_paid_for(project, server, engine):
    ended = await run_task(project, engine=engine, model="nobody/nothing")
    assert (ended["status"], server.requests) == ("failed", [])
    assert "nobody/nothing" in ended["error"]


@pytest.mark.parametrize("engine", engines("codex", "gemini"))
async def test_a_key_that_is_passed_on_pays_and_the_login_is_left_as_it_was(project, server, engine):
    tokens = {"id_token": "e30.e30.e30", "access_token": "of-the-login", "refresh_token": "r"}
    variable, login = {
        "codex": ("OPENAI_API_KEY", project.user / ".codex/auth.json"),
        "gemini": ("GEMINI_API_KEY", project.user / ".gemini/settings.json"),
    }[engine]
    config = project.user / ".codex/config.toml"
    config.write_text(config.read_text().replace('model_provider = "mock"', ""))
    (project.user / ".codex/auth.json").write_text(json.dumps({"tokens": tokens}))
    login.write_text(before := login.read_text().replace("gemini-api-key", "oauth-personal"))
    project.settings(engines={engine: {"passEnv": [variable]}})
    asked = script(server, lambda request: "Paid.")

    ended = await run_task(project, **on(engine))

    assert (ended["error"], ended["result"]) == (None, "Paid.")
    assert project.environ[variable] in asked[0].headers.get("authorization", asked[0].headers.get("x-goog-api-key"))
    assert Program(engine, Context.load(project.root, project.environ)).payer() == variable
    assert login.read_text() == before


@needs("codex")
@pytest.mark.parametrize(("access", "changed"), [("read", []), ("write", ["src/a", "src/b"])])
async def test_codex_patches_only_the_agents_paths(project, server, monkeypatch, access, changed):
    def as_script(made):
        """Codex's models reach the patch tool from JavaScript, which they send as free text."""
        item = {"type": "custom_tool_call", "namespace": "functions", "name": "exec", "input": made.raw}
        return {**item, "id": f"ctc_{len(patches)}", "call_id": f"call_{len(patches)}", "arguments": ""}

    def answer(request):
        if not patches:
            return "Done."
        patch = json.dumps(f"*** Begin Patch\n{patches.pop(0)}\n*** End Patch")
        return Reply(calls=[Call("exec", f"await tools.apply_patch({patch})")])

    patches = ["*** Add File: src/a\n+a\n*** Add File: src/b\n+b", "*** Update File: src/c\n*** Move to: d\n@@\n-c\n+d"]
    monkeypatch.setattr(openai_responses, "_call", as_script)
    project.commit({"src/c": "c\n"})
    asked = script(server, answer)

    ended = await run_task(project, **on("codex"), access=access, paths="src")

    assert (ended["result"], ended["changed"]) == ("Done.", changed)
    assert project.git("status", "--porcelain") == "".join(f"?? {name}\n" for name in changed)
    assert "was refused" in asked[-1].last


@needs("claude")
async def test_claude_waits_for_any_call_and_hears_a_message_though_its_input_is_slow(project, server, tmp_path):
    real = min(BIN.parent.glob("claude/node_modules/@anthropic-ai/claude-agent-sdk-*/claude"))
    slow = tmp_path / "slow-claude"
    relay = 'while IFS= read -r line; do sleep 0.3; printf "%s\\n" "$line"; done'
    note_limit = f'echo "$CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT" > "{tmp_path}/limit"'
    slow.write_text(f'#!/bin/bash\n{note_limit}\nexec "{real}" "$@" < <({relay})\n')
    slow.chmod(0o755)
    project.settings(engines={"claude": {"env": {"CLAUDE_CODE_EXECUTABLE": str(slow)}}})
    sent = threading.Event()
    asked = script(server, lambda request: "Done." if request.step else replace(use(request, "ls"), hold=sent))
    async with live(project) as session:
        await start_task(session, **on("claude"))
        await run_sync(eventually, lambda: asked, 150)
        await session.send(Say(to="a", text="Also the barrels."))
        sent.set()
        await result_of(session)
    assert "Also the barrels." in asked[1].text
    assert (tmp_path / "limit").read_text() == "0\n"
