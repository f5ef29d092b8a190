import socket
import stat
import threading
from contextlib import closing, contextmanager

import anyio
import pytest

from teams_tui.rules import session_result
from teams_tui.schema.commands.user import Answer, Cancel, Say, SetBudget
from teams_tui.schema.errors import NotRunning, UserError
from teams_tui.schema.events.base import Delta
from teams_tui.schema.events.entries import Responded
from teams_tui.session.attach.client import attach_to, send_to_live
from teams_tui.session.attach.messages import KEY, MESSAGES, SOCKET, Hello, address
from tests.support.model_server import Reply, call
from tests.support.project import Project, eventually

ONE_TASK = {"tasks": [{"id": "a", "prompt": "Do it"}]}


def session_folder(project):
    (folder,) = project.home.glob("state/sessions/*/*")
    return folder


def detach(project, plan, *options):
    ran = project.run(plan, "--detach", *options)
    assert ran.code == 0, ran.err
    assert ran.json == {"session": session_folder(project).name}
    return session_folder(project)


def result(project):
    """The newest session's, once nothing of it runs any more."""
    eventually(lambda: not project.alive())
    return project.cli("show", "--json").json


def held(server, text="Working"):
    server.script = lambda request: Reply(text, hold=release)
    release = threading.Event()
    return release


def visit(folder, errand):
    async def main():
        with anyio.fail_after(90):
            async with attach_to(folder) as client:
                return await errand(client)

    return anyio.run(main)


@contextmanager
def knocking(folder, key):
    with socket.socket(socket.AF_UNIX) as connection:
        with address(folder) as name:
            connection.connect(name)
        connection.sendall(MESSAGES.encode(Hello(key=key.decode())))
        yield connection


def test_detach_prints_the_id_and_the_session_ends_by_itself(project, server):
    release = held(server)
    ran = project.cli("run", project.plan(ONE_TASK), "--detach")
    assert ran.code == 0
    assert [(each["id"], each["status"]) for each in project.cli("sessions", "--json").json] == [
        (ran.out.strip(), "running")
    ]
    release.set()
    assert result(project)["tasks"]["a"]["result"] == "Working"
    refused = project.cli("attach")
    assert refused.code == 2 and "is not running" in refused.err


def test_bad_input_is_refused_before_detaching(project):
    ran = project.run({"tasks": [{"id": "a", "promt": "Do it"}]}, "--detach")
    assert ran.code == 2 and "promt" in ran.json["error"]
    assert project.cli("sessions", "--json").json == []


def test_a_stopped_session_can_be_resumed_in_the_background(project, server):
    release = held(server)
    folder = detach(project, ONE_TASK)
    server.wait_for(lambda request: True)
    assert project.cli("stop").code == 0
    assert result(project)["status"] == "interrupted"
    release.set()
    assert project.cli("resume", "--detach").out.strip() == folder.name
    assert result(project)["status"] == "completed"


def test_a_visitor_sees_the_stream_steers_and_keeps_the_session_open(project, server):
    begin, finish = threading.Event(), threading.Event()
    server.script = lambda request: (
        f"Heard: {request.last}" if request.step else begin.wait(60) and Reply("Thinking aloud", hold=finish)
    )
    folder = detach(project, ONE_TASK)

    async def errand(client):
        with client.follow() as feed:
            begin.set()
            async for updates in feed:
                if any(isinstance(update, Delta) and "Thinking" in update.text for update in updates):
                    break
        with pytest.raises(UserError, match="Nobody is called 'b'"):
            await client.send(Say(to="b", text="Hello"))
        await client.send(Say(to="a", text="Use tabs"))
        assert client.state.agents["run_1/a"].notes[0].text == "Use tabs"
        finish.set()
        await client.until(lambda: not client.state.active)
        with pytest.raises(UserError, match="The budget has not been reached"):
            await client.send(SetBudget())
        said = [event.text for _, _, event in await client.history("run_1/a") if isinstance(event, Responded)]
        assert "Use tabs" in said[-1]
        return session_result.result(client.state)

    assert visit(folder, errand) == result(project)


def test_an_approval_waits_for_whoever_attaches(project):
    project.settings(sandbox="none")
    folder = detach(project, {"tasks": [{"id": "a", "run": "echo approved"}]})

    async def errand(client):
        await client.until(lambda: client.state.approvals)
        await client.send(Answer(approval=next(iter(client.state.approvals)), grant="once"))

    visit(folder, errand)
    assert result(project)["tasks"]["a"]["result"].strip() == "approved"


def test_a_spent_budget_waits_to_be_raised(project, server):
    server.script = lambda request: "Done" if request.step else call("ls")
    folder = detach(project, ONE_TASK, "--max-tokens", "10")
    visit(folder, lambda client: client.until(lambda: session_result.is_paused(client.state)))
    anyio.run(send_to_live, folder, SetBudget())
    assert result(project)["status"] == "completed"


def test_a_blocked_team_parks_until_it_is_answered(project, server):
    server.script = lambda request: (
        call("team_block", reason="Which port?")
        if "You: ada" in request.prompt and "8080" not in request.text
        else call("team_finish", summary="Done")
    )
    folder = detach(project, {"objective": "Pick a port", "members": [{"id": "ada"}, {"id": "bo"}]})
    visit(folder, lambda client: client.until(lambda: client.state.jobs["team_1"].parked))
    anyio.run(send_to_live, folder, Say(to="ada", text="8080"))
    assert result(project)["settlement"] == "completed"


def test_a_visitor_learns_that_the_session_was_killed(project, server):
    held(server)
    process = project.start("run", project.plan(ONE_TASK))
    server.wait_for(lambda request: True)

    async def errand(client):
        process.kill()
        await client.until(lambda: not client.state.live)
        assert client.state.stop_reason == "its process was killed"
        with pytest.raises(NotRunning):
            await client.send(Cancel(target="a"))

    visit(session_folder(project), errand)


def test_a_visitor_that_reads_nothing_holds_nothing_up(project, server):
    release = held(server, "word " * 190_000)
    process = project.start("run", project.plan(ONE_TASK))
    server.wait_for(lambda request: True)
    folder = session_folder(project)
    with knocking(folder, (folder / KEY).read_bytes()) as connection:
        assert b" Accepted " in connection.recv(20)
        release.set()
        assert project.finish(process).code == 0


def test_the_socket_is_private_and_works_under_a_long_path(tmp_path, server):
    held(server)
    with closing(Project(tmp_path / ("deep" * 30), server)) as project:
        folder = detach(project, ONE_TASK)
        server.wait_for(lambda request: True)
        assert {stat.S_IMODE((folder / name).stat().st_mode) for name in (SOCKET, KEY)} == {0o600}
        with knocking(folder, b"wrong") as connection:
            assert connection.recv(8) == b""
        anyio.run(send_to_live, folder, Cancel(target="a"))
        assert result(project)["status"] == "cancelled"


def test_a_sandboxed_command_cannot_read_the_key(project):
    plan = {"tasks": [{"id": "a", "run": f"cat {project.home}/state/sessions/*/*/{KEY}"}]}
    task = project.run(plan).json["tasks"]["a"]
    assert task["status"] == "failed"
    assert (session_folder(project) / KEY).read_text() not in str(task)
