"""An ACP program that the user has added, and that brings its own tools."""

import pytest

from teams_tui.schema.commands.user import Answer, StartPlan
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import ToolEnded, ToolStarted
from teams_tui.workspace.sandbox import choose_sandbox
from tests.support.model_server.server import KEY
from tests.support.programs import PLAIN_AGENT, live, result_of, run_task, start_task, until

pytestmark = pytest.mark.anyio


def add_engine(project, **fields):
    project.settings(engines={"mine": {"command": PLAIN_AGENT, **fields}})


async def test_edits_within_its_paths_are_allowed_and_a_command_waits_for_the_user(project):
    add_engine(project, env={"MOOD": "calm"})
    project.commit({"src/old.py": ""})
    steps = "!edit src/new.py\n!edit other.py\n!run touch src/ran\n!show model\n!show MOOD\n!show OPENAI_API_KEY"
    async with live(project) as session:
        task = await start_task(session, engine="mine", model="big", access="write", paths="src", prompt=steps)
        await until(session, lambda: session.state.approvals)
        [(approval, request)] = session.state.approvals.items()
        assert (request.kind, request.subject) == ("command", "touch src/ran")
        await session.send(Answer(approval=approval, grant="once"))
        ended = (await result_of(session))["tasks"]["a"]
        history = [record.event for record in await session.history(task.address)]

    assert ended["result"] == "allow_once reject_once allow_once big calm unset"
    assert ended["changed"] == ["src/new.py", "src/ran"]
    assert [each.call.name for each in history if isinstance(each, ToolStarted)] == ["edit", "edit", "bash"]
    assert [each.ok for each in history if isinstance(each, ToolEnded)] == [True, False, True]


@pytest.mark.skipif(choose_sandbox() not in ("bubblewrap", "seatbelt"), reason="needs bubblewrap or macOS")
async def test_read_access_holds_even_if_it_never_asks(project):
    add_engine(project)
    ended = await run_task(project, engine="mine", prompt=f"!unasked new.txt\n!unasked {project.user}/its-own-state")
    assert ended["result"] in ("Read-only file system written", "Operation not permitted written")
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("settings", "command", "why"),
    [({"sandbox": "none"}, PLAIN_AGENT, "needs bubblewrap"), ({}, ["env", "ssh", "box", "agent"], "ssh runs it")],
)
async def test_read_access_that_cannot_hold_is_refused_before_anything_starts(project, settings, command, why):
    project.settings(engines={"mine": {"command": command}}, **settings)
    async with live(project) as session:
        with pytest.raises(UserError, match=f"cannot be held to read access.*{why}.*readCommand"):
            await start_task(session, engine="mine")


async def test_a_read_task_is_started_with_the_users_read_command(project):
    add_engine(project, readCommand=["env", "MODE=reading", *PLAIN_AGENT])
    assert (await run_task(project, engine="mine", prompt="!show MODE\n!edit a"))["result"] == "reading reject_once"


async def test_a_crash_is_quoted_without_the_key(project):
    add_engine(project, passEnv="OPENAI_API_KEY")
    error = (await run_task(project, engine="mine", access="write", prompt="!crash OPENAI_API_KEY"))["error"]
    assert error.startswith("mine exited with status 3") and error.endswith("Out of luck with [secret masked]")
    assert KEY not in error


async def test_one_that_forgets_its_sessions_is_told_the_record(project):
    add_engine(project)
    async with live(project) as session:
        task = await start_task(session, engine="mine", access="write", prompt="Count.\n!hang")
        await until(session, lambda: task.attempts[-1].has_assignment)
    async with live(project) as session:
        told = (await result_of(session))["tasks"]["a"]["result"]
    assert "You do one task" in told and "Count." in told and "You were stopped" in told


async def test_one_that_cannot_take_team_tools_fails_as_a_member_and_says_why(project):
    add_engine(project)
    async with live(project) as session:
        members = [{"id": id, "engine": "mine"} for id in ("ada", "bo")]
        await session.send(StartPlan(plan={"objective": "Count", "members": members}))
        assert "can only do tasks" in (await result_of(session))["members"]["ada"]["error"]


async def test_a_key_of_its_own_is_masked_too(project):
    project.environ["MY_AGENT_KEY"] = "mine-0123456789abcdef"
    add_engine(project, passEnv="MY_AGENT_KEY")
    error = (await run_task(project, engine="mine", access="write", prompt="!crash MY_AGENT_KEY"))["error"]
    assert error.endswith("Out of luck with [secret masked]")


def test_read_access_is_refused_under_docker_started_by_a_shell(project):
    project.settings(engines={"mine": {"command": 'sh -c "docker run -i -v $PWD:$PWD agent"'}})
    ran = project.run({"tasks": [{"id": "a", "prompt": "Look", "engine": "mine"}]})
    assert ran.code == 2 and "cannot be held to read access" in ran.err


def test_it_is_stopped_when_the_cost_that_it_reports_passes_the_budget(project):
    add_engine(project)
    ran = project.run({"tasks": [{"id": "a", "prompt": "!spend 0.25", "engine": "mine"}]}, "--max-cost", "0.2")
    assert (ran.code, ran.json["usage"]["cost"]) == (1, 0.75)
    assert "the budget of $0.20 is spent" in ran.err


def test_the_user_is_told_that_no_budget_binds_one_that_reports_no_usage(project):
    add_engine(project)
    ran = project.run({"tasks": [{"id": "a", "prompt": "!show model", "engine": "mine"}]}, "--max-cost", "1")
    assert "cannot bind mine, which reports no usage" in ran.err
