"""The Python API, as `docs/python.md` shows it."""

import re
import subprocess
import sys
import threading
from pathlib import Path

import anyio
import pytest

import teams_tui
from tests.support.model_server import Reply, call
from tests.support.project import eventually

FIX = {"worktree": True, "tasks": [{"id": "fix", "prompt": "Fix it", "access": "write", "verify": "test -e fixed"}]}
MANUAL = Path(__file__).parents[2] / "docs/python.md"


def fixing(request):
    return "Fixed" if request.step else call("write", path="fixed", content="yes\n")


def test_importing_it_loads_nothing_and_every_name_is_there():
    code = "import sys, teams_tui; teams_tui.PlanError; print('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
    assert all(getattr(teams_tui, name) and name in MANUAL.read_text() for name in teams_tui.__all__)


@pytest.mark.parametrize("given", ["dict", "path", "relative path", "name"])
def test_a_run_gives_what_json_does_and_its_changes_can_be_taken(project, server, here, given):
    server.script = fixing
    project.commit({".teams/plans/fix.yaml": Path(project.plan(FIX)).read_text()})
    plans = {"dict": FIX, "path": Path(project.plan(FIX)), "relative path": ".teams/plans/fix.yaml", "name": "fix"}
    result = teams_tui.run(plans[given], **here)
    assert (result.status, result.tasks["fix"].result, result.tasks["fix"].verified) == ("completed", "Fixed", True)
    assert result.to_json() == project.cli("show", "--json").json

    mine = teams_tui.Project(**here)
    assert mine.show() == result and [listing.id for listing in mine.sessions()] == [result.session]
    assert b"+yes" in mine.diff().patch and "Applied 1 file" in mine.apply()
    project.write({"fixed": "mine\n"})
    with pytest.raises(teams_tui.Skipped):
        mine.undo()
    mine.undo(force=True)
    mine.redo()
    assert project.read("fixed") == "mine\n" and not project.alive()


@pytest.mark.parametrize(
    ("plan", "options", "words"),
    [
        ({"tasks": [{"id": "a", "promt": "x"}]}, {}, "Did you mean `prompt`"),
        ("missing", {}, "missing"),
        (["a"], {}, "not a mapping"),
        (FIX, {"model": "nonsense"}, "PROVIDER/NAME"),
        (FIX, {"engine": "nonsense"}, "Unknown engine"),
        (FIX, {"max_cost": -1}, "more than 0"),
        (FIX, {"max_costs": 1}, "Unknown key"),
        (FIX, {"cwd": "/no/such/folder"}, "not a folder"),
        ({"tasks": [{"id": "a", "run": "true", "network": True}]}, {}, "reach the network"),
    ],
)
def test_bad_input_is_a_plan_error_and_starts_nothing(project, server, here, plan, options, words):
    with pytest.raises(teams_tui.PlanError, match=words) as caught:
        teams_tui.run(plan, **here | options)
    assert isinstance(caught.value, teams_tui.Error)
    assert not server.requests and not teams_tui.Project(**here).sessions()


def test_a_spent_budget_interrupts_and_resume_goes_on(server, here):
    server.script = fixing
    assert teams_tui.run(FIX, max_tokens=1, **here).status == "interrupted"
    assert teams_tui.resume(max_tokens=1000, **here).tasks["fix"].result == "Fixed" and len(server.requests) == 2


@pytest.mark.anyio
async def test_the_blocking_calls_also_work_inside_a_running_loop(here):
    assert teams_tui.ask("Hello", **here).answer == "Done"


@pytest.mark.anyio
async def test_a_program_follows_events_answers_and_applies(project, server, here):
    project.settings(sandbox="none")
    server.script, seen = fixing, []
    async with teams_tui.open_session(max_cost=5, **here) as session:
        assert await session.start(FIX) == "run_1"
        assert (await session.wait()).status == "running"
        assert [(each.agent, each.subject) for each in session.approvals] == [("run_1/fix", "test -e fixed")]
        with pytest.raises(teams_tui.PlanError, match="grant"):
            await session.answer(session.approvals[0], "maybe")
        async for event in session.events():
            seen.append(event)
            for approval in session.approvals:
                await session.answer(approval, "once")
        assert session.result("run_1").tasks["fix"].verified and [event async for event in session.events()] == []
        assert "+yes" in await session.diff()
        await session.apply()
    ended = next(event for event in seen if event.type == "TaskEnded")
    assert (ended.agent, ended.data["outcome"], ended.text) == ("run_1/fix", "completed", "run_1/fix: completed")
    assert [event.type for event in seen].count("RunStarted") == 1 and project.read("fixed") == "yes\n"


@pytest.mark.anyio
async def test_a_dict_gets_no_more_trust_than_a_file(here):
    async with teams_tui.open_session(**here) as session:
        with pytest.raises(teams_tui.Untrusted):
            await session.start({"tasks": [{"id": "a", "run": "true", "network": True}]})


@pytest.mark.anyio
async def test_an_error_of_the_program_comes_out_as_it_is_and_the_session_can_be_resumed(project, server, here):
    server.script = lambda _: Reply("Hm", hold=threading.Event())
    with pytest.raises(ZeroDivisionError):
        async with teams_tui.open_session(**here) as session:
            await session.start(FIX)
            async for event in session.events():
                if event.type == "Streamed":
                    raise ZeroDivisionError
    await anyio.to_thread.run_sync(eventually, lambda: not project.alive())
    server.script = fixing
    async with teams_tui.open_session(resume=session.id, **here) as resumed:
        await resumed.tell("fix", "Be brief")
        await resumed.wait()
        assert resumed.result("run_1").status == "completed"
    assert "Be brief" in str(server.requests[-1].body)


@pytest.mark.anyio
async def test_a_program_attaches_to_a_background_session_and_one_of_its_own_can_be_stopped(project, server, here):
    server.script = lambda _: Reply("Hm", hold=threading.Event())
    project.cli("run", project.plan(FIX), "--detach")
    async with teams_tui.attach(**here) as session:
        await session.cancel("fix")
        assert (await session.wait()).status == "cancelled"
    with pytest.raises(teams_tui.NotRunning, match="teams-tui stop"):
        async with teams_tui.open_session(**here) as session:
            await session.start(FIX)
            project.start("stop", session.id)
            await session.wait()


@pytest.mark.parametrize("number", range(len(re.findall("```python", MANUAL.read_text()))))
def test_the_manuals_examples_run(project, server, number):
    server.script = fixing
    project.commit({"plan.yaml": Path(project.plan(FIX)).read_text()})
    project.environ |= server.environ("anthropic")
    code = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[number]
    ran = subprocess.run(
        [sys.executable, "-c", code], cwd=project.root, env=project.environ, capture_output=True, text=True
    )
    assert (ran.returncode, ran.stderr) == (0, "") and "completed" in ran.stdout
