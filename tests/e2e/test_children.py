"""Built-in agents share a child, and lose nothing when it dies."""

import os
import resource
import signal
import subprocess
import threading

from teams_tui.api.location import Location
from teams_tui.api.sessions import state_of
from tests.support.model_server import ModelServer, Reply, call
from tests.support.project import COMMAND, eventually, task_of


def plan(*ids):
    return {"tasks": [{"id": id, "prompt": "Go"} for id in ids], "summarize": False, "concurrency": len(ids)}


def children(project):
    return [each for each in project.alive() if "teams_tui.worker" in each.info["cmdline"]]


def test_when_a_child_dies_its_agents_go_on_and_a_running_command_is_not_lost(project, server):
    waits = "until test -e open; do sleep 0.02; done; echo finished $((6*7))"

    def script(request):
        if task_of(request) == "a":
            return request.last if request.step else call("bash", command=waits)
        return "Whole" if (project.root / "open").exists() else Reply("Half", hold=threading.Event())

    server.script = script
    app = project.start("run", project.plan(plan("a", "b")), "--json")
    eventually(lambda: project.alive("sleep") and len(server.requests) == 2)
    (child,) = children(project)
    child.kill()
    project.write({"open": ""})

    tasks = project.finish(app).json["tasks"]

    assert (tasks["a"]["result"], tasks["b"]["result"]) == ("finished 42", "Whole")
    assert len(server.requests) == 4 and not project.alive()


def test_an_agent_that_kills_three_children_fails_alone(project, server):
    killed, over = [], threading.Event()

    def script(request):
        if task_of(request) != "bad":
            return Reply("Done", hold=over)
        if len(killed) < 2:
            eventually(lambda: len(server.requests) == 3 * (len(killed) + 1))
        pid = state_of(Location(project.root, project.environ), None).find("bad").pid
        killed.append(pid)
        os.kill(pid, signal.SIGKILL)
        if len(killed) == 2:
            over.set()
        return Reply(hold=threading.Event())

    server.script = script
    tasks = project.run(plan("a", "bad", "b")).json["tasks"]

    assert [tasks[id]["status"] for id in ("a", "bad", "b")] == ["completed", "failed", "completed"]
    assert "3 times" in tasks["bad"]["error"] and "SIGKILL" in tasks["bad"]["error"] and len(set(killed)) == 3


def test_a_child_that_cannot_start_says_why(project):
    (project.scratch / "pydantic_ai.py").write_text("raise ImportError('half installed')")
    project.environ["PYTHONPATH"] = str(project.scratch)
    assert "half installed" in project.run(plan("a")).json["tasks"]["a"]["error"]


def test_agents_of_two_providers_share_a_child_and_no_key_or_header(project, server):
    with ModelServer() as other:
        project.settings(providers={"other": {"baseUrl": f"{other.url}/v1"}})
        project.environ |= {"OPENAI_CUSTOM_HEADERS": "X-Gateway-Key: private", "OPENAI_ORG_ID": "private"}
        tasks = [{"id": "a", "prompt": "Go"}, {"id": "b", "prompt": "Go", "model": "other/m"}]
        assert project.run({"tasks": tasks, "summarize": False}).code == 0
    key, sent = project.environ["OPENAI_API_KEY"], str(other.requests[0].headers)
    assert key not in sent and "private" not in sent
    own = server.requests[0].headers
    assert key in own["authorization"] and own["x-gateway-key"] == own["openai-organization"] == "private"


def test_a_stream_without_end_in_one_agent_does_not_hold_up_another(project, server):
    done = threading.Event()

    def flood():
        while not done.is_set():
            yield {"choices": [{"index": 0, "delta": {"content": "word "}}]}
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}

    def script(request):
        if task_of(request) == "flood":
            return Reply(events=flood())
        if request.step == 5:
            done.set()
        return "Done" if done.is_set() else call("ls")

    server.script = script
    assert project.run(plan("flood", "a")).code == 0


def test_many_agents_wait_at_once_under_the_open_files_that_macos_starts_with(project, server):
    count, go = 256, threading.Event()

    def script(request):
        if len(server.requests) == count:
            go.set()
        return Reply("Done", hold=go)

    def as_on_macos():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    server.script = script
    words = [COMMAND, "run", project.plan(plan(*(f"t{n}" for n in range(count)))), "--max-agents", str(count)]
    ran = subprocess.run(words, cwd=project.root, env=project.environ, preexec_fn=as_on_macos, capture_output=True)
    assert ran.returncode == 0 and len(server.requests) == count
