"""A spent quota, and a provider that stays down."""

import time

import pytest

from teams_tui.rules.pauses import paused
from teams_tui.schema.commands.user import Cancel, MoveOn, Retry, StartPlan
from teams_tui.schema.errors import UserError
from tests.support.model_server import Reply, call
from tests.support.programs import live, result_of, until
from tests.support.project import MODEL, task_of
from tests.support.teams import FINISH, doing

SPENT = Reply(status=429, error="You have no credit", error_code="insufficient_quota")
PLAN = {
    "tasks": [{"id": id, "prompt": "Go", "model": MODEL, "access": "write", "paths": f"{id}.txt"} for id in "ab"],
    "summarize": False,
}


def spent_after_a_call(*models):
    def script(request):
        if not request.step:
            return call("bash", command=f"echo once >> {task_of(request)}.txt")
        return SPENT if request.model in models else f"Done on {request.model}"

    return script


def results(ended):
    return {task["result"] for task in ended["tasks"].values()}


def test_headless_other_work_goes_on_and_resume_finishes_on_another_model(project, server):
    server.script = spent_after_a_call("m")
    other = {"id": "c", "prompt": "Go", "model": "openai/other", "access": "write", "paths": "c.txt"}
    ran = project.run({**PLAN, "tasks": [*PLAN["tasks"], other], "concurrency": 2})

    assert (ran.code, ran.json["status"]) == (1, "interrupted")
    assert [task["status"] for task in ran.json["tasks"].values()] == ["interrupted", "interrupted", "completed"]
    assert "You have no credit" in ran.json["tasks"]["a"]["error"]

    ran = project.cli("resume", "--json", "--model", "openai/other")
    assert (ran.code, results(ran.json)) == (0, {"Done on other"})
    assert project.read("a.txt") == project.read("b.txt") == "once\n"


def test_fallback_takes_the_first_that_can_run_and_says_who_pays(project, server):
    project.environ["SPARE_KEY"] = "key-of-the-spare-server"
    spare = {"baseUrl": f"{server.url}/v1", "keyEnv": "SPARE_KEY"}
    project.settings(fallback=["anthropic/claude-sonnet-4-5", "openai/also", "spare/last"], providers={"spare": spare})
    server.script = spent_after_a_call("m", "also")
    ran = project.run(PLAN)

    assert (ran.code, results(ran.json), project.read("a.txt")) == (0, {"Done on last"}, "once\n")
    assert "anthropic/claude-sonnet-4-5 is passed over" in ran.err
    assert ran.err.count("goes on with spare/last, which is paid by SPARE_KEY") == 1


def test_fallbacks_that_are_all_spent_do_not_pass_the_work_round(project, server):
    project.settings(fallback=["openai/also", "openai/m"])
    server.script = lambda request: SPENT
    ran = project.run({"tasks": [{"id": "a", "prompt": "Go"}]})
    assert ran.json["status"] == "interrupted" and [request.model for request in server.requests] == ["m", "also"]


def test_a_provider_that_stays_down_is_left_for_the_fallback(project, server):
    project.settings(fallback="openai/spare")
    down = Reply(status=503, error="Back tomorrow", headers={"retry-after": "86400"})
    server.script = lambda request: down if request.model == "m" else "Done"
    assert results(project.run(PLAN).json) == {"Done"}


@pytest.mark.anyio
@pytest.mark.parametrize("choice", ["wait", "move", "cancel"])
async def test_the_user_is_told_when_it_resets_and_decides_for_all_at_once(project, server, choice):
    limit = Reply(status=429, error="Weekly limit", headers={"retry-after": "7200"})
    server.script = lambda request: limit
    async with live(project) as session:
        await session.send(StartPlan(plan=PLAN))
        await until(session, lambda: len(paused(session.state)) == 2)
        assert session.state.find("a").wait.until == pytest.approx(session.state.at + 7200, abs=120)
        with pytest.raises(UserError, match="ANTHROPIC_API_KEY"):
            await session.send(MoveOn(agent="a", model="anthropic/claude-sonnet-4-5"))
        server.script = lambda request: request.model
        command, expected = {
            "wait": (Retry(target="a"), "m"),
            "move": (MoveOn(agent="b", model="openai/other"), "other"),
            "cancel": (Cancel(target="run_1"), None),
        }[choice]
        await session.send(command)
        assert results(await result_of(session)) == {expected}


def test_a_spent_quota_that_looks_like_a_minutes_limit_pauses_once_the_retries_are_over(project, server):
    words = "Your team has either used all available credits or reached its monthly spending limit."
    server.script = lambda request: Reply(status=429, error=words, headers={"retry-after-ms": "1"})
    assert project.run(PLAN).json["status"] == "interrupted"


def limit_until(moment):
    error = {"type": "usage_limit_reached", "message": "The usage limit has been reached", "resets_at": int(moment)}
    return Reply(status=429, body={"error": error})


@pytest.mark.anyio
async def test_work_goes_on_by_itself_when_the_quota_is_reset(project, server):
    server.script = lambda request: "Done" if len(server.requests) > 2 else limit_until(time.time() + 4)
    async with live(project) as session:
        await session.send(StartPlan(plan=PLAN))
        assert results(await result_of(session)) == {"Done"}


@pytest.mark.anyio
async def test_a_reset_time_that_has_passed_is_not_waited_for(project, server):
    server.script = lambda request: limit_until(time.time() - 60)
    async with live(project) as session:
        await session.send(StartPlan(plan=PLAN))
        await until(session, lambda: len(paused(session.state)) == 2)
        assert session.state.find("a").wait.until is None


def test_a_worktree_keeps_its_files_and_is_set_up_once(project, server):
    project.settings(fallback="openai/spare")
    server.script = spent_after_a_call("m")
    task = {"id": "a", "prompt": "Go", "access": "write", "verify": "test $(wc -l < setup.txt) = 1"}
    assert project.run({"tasks": [task], "worktree": True, "setup": "echo set up >> setup.txt"}).code == 0
    assert project.cli("apply").code == 0 and project.read("a.txt") == "once\n"


def test_a_team_pauses_and_goes_on_with_another_model(project, server):
    server.script = lambda request: SPENT if request.model == "m" else doing(FINISH)
    ran = project.run({"objective": "Talk", "members": [{"id": "ada"}, {"id": "bob"}]})
    assert (ran.code, ran.json["status"]) == (1, "interrupted") and "You have no credit" in ran.err
    assert project.cli("resume", "--json", "--model", "openai/other").code == 0


def test_the_leader_pauses_and_goes_on_with_its_conversation(project, server):
    server.script = lambda request: SPENT if request.model == "m" else f"I read: {request.prompt}"
    ran = project.cli("ask", "--json", "Count the crates")
    assert (ran.code, ran.json["status"]) == (1, "interrupted") and "You have no credit" in ran.json["error"]
    assert "Count the crates" in project.cli("resume", "--json", "--model", "openai/other").json["answer"]
