import resource
import signal
import sqlite3
import threading
from contextlib import closing

import pytest

from teams_tui.journal.database import FILE
from teams_tui.journal.journal import Journal
from teams_tui.schema.events.agent import Estimated
from tests.support.kills import kill_and_resume
from tests.support.model_server import Call, Reply, call
from tests.support.project import eventually, task_of

PLAN = {"summarize": False, "tasks": [{"id": "a", "prompt": "Go"}, {"id": "b", "prompt": "Go", "dependsOn": "a"}]}
STUBBORN = "trap '' TERM; setsid sleep 1001 & echo ran >> log.txt; sleep 1002"


def journal_of(project):
    (file,) = project.home.rglob("journal.db")
    return file


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["run", "team", "leader", "kinds"])
def test_a_session_killed_at_a_random_moment_resumes_to_the_same_outcome(tmp_path, kind, seed):
    kill_and_resume(tmp_path, kind, seed)


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_every_way_of_stopping_leaves_no_process_and_the_same_resumable_state(project, server, sign):
    def script(request):
        if task_of(request) == "a" or request.step:
            return request.last if request.step else "First"
        return Reply(calls=[Call("bash", {"command": STUBBORN}), Call("read", {"path": "log.txt"})])

    server.script = script
    plan = {**PLAN, "tasks": [PLAN["tasks"][0], {**PLAN["tasks"][1], "access": "write"}]}
    app = project.start("run", project.plan(plan), "--json")
    eventually(lambda: project.alive("sleep", "1002"))
    app.send_signal(sign)
    stopped = project.finish(app)
    eventually(lambda: not project.alive())

    shown = project.cli("show", "--json").json
    assert [shown["status"], *(task["status"] for task in shown["tasks"].values())] == [
        "interrupted",
        "completed",
        "interrupted",
    ]
    if sign != signal.SIGKILL:
        assert (stopped.code, stopped.json) == (130, shown)
    task = project.cli("resume", "--json").json["tasks"]["b"]
    assert "outcome is unknown" in task["result"] and "ran" in task["result"]
    assert (task["attempts"], task["changed"], project.read("log.txt"), len(server.requests)) == (
        1,
        ["log.txt"],
        "ran\n",
        3,
    )


def test_two_sessions_run_side_by_side_but_one_cannot_be_resumed_twice(project, server):
    go = threading.Event()
    server.script = lambda request: Reply("Done", hold=go)
    apps = [project.start("run", project.plan(PLAN), "--json") for _ in range(2)]
    server.wait_for(lambda _: len(server.requests) == 2)
    assert [listing["status"] for listing in project.cli("sessions", "--json").json] == ["running", "running"]
    assert project.cli("show", "--json").json["tasks"]["a"]["status"] == "running"
    refused = project.cli("resume")
    assert refused.code == 2 and "is running" in refused.err
    go.set()
    assert [project.finish(app).code for app in apps] == [0, 0]


def test_resuming_a_finished_session_prints_its_result_and_asks_for_nothing(project, server):
    ran = project.run(PLAN)
    assert (project.cli("resume", "--json").json, len(server.requests)) == (ran.json, 2)
    assert {path.stat().st_mode & 0o077 for path in (journal_of(project), *journal_of(project).parents[:3])} == {0}


def test_a_full_disk_stops_work_with_a_clear_message_and_what_was_stored_resumes(project, server):
    server.script = lambda request: "First" if task_of(request) == "a" else "x" * 900_000

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    full = project.cli("run", project.plan(PLAN), preexec_fn=small_disk)
    assert full.code == 1 and "If the disk is full" in full.err
    eventually(lambda: not project.alive())
    assert project.cli("resume", "--json").json["status"] == "completed"
    assert [task_of(request) for request in server.requests] == ["a", "b", "b"]


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        ("PRAGMA user_version = 999", "newer teams-tui"),
        ("UPDATE events SET data = '{' WHERE type = 'TaskEnded'", "damaged"),
        ("DELETE FROM events WHERE type = 'RunStarted'", "damaged"),
        (None, "damaged"),
    ],
)
def test_a_newer_or_damaged_journal_is_refused_clearly_and_left_as_it_is(project, harm, words):
    session = project.run({"tasks": [{"id": "a", "run": "true"}]}).json["session"]
    file = journal_of(project)
    if harm:
        with closing(sqlite3.connect(file)) as database, database:
            database.execute(harm)
    else:
        file.write_bytes(b"\xff" * 200 + file.read_bytes()[200:])
    before = file.read_bytes()
    for command in ("show", "resume"):
        ran = project.cli(command, session)
        assert ran.code and words in ran.err
    assert file.read_bytes() == before
    assert [listing["id"] for listing in project.cli("sessions", "--json").json] == [session]


def test_endless_and_binary_output_is_bounded(project, server):
    flood = "head -c 50000000 /dev/urandom; yes | tr -d '\\n' | head -c 10000000"
    server.script = lambda request: "Done" if request.step else call("bash", command=flood)
    result = project.run({"summarize": False, "tasks": [{"id": "a", "prompt": "Go"}, {"id": "b", "run": flood}]}).json
    assert len(server.requests[1].last.encode()) <= 32 * 1024
    assert len(result["tasks"]["b"]["result"].encode()) <= 1024 * 1024


def test_a_foreground_run_that_ends_while_the_resumed_leader_starts_still_reaches_it(project, server):
    tasks = [{"id": "a", "run": "test -e go && echo the finding || sleep 1000"}]
    server.script = lambda r: r.last if r.step else call("teammate_run", tasks=tasks, background=False)
    app = project.start("ask", "Go")
    eventually(lambda: project.alive("sleep"))
    app.terminate()
    project.finish(app)
    project.write({"go": ""})
    assert "the finding" in project.cli("resume", "--json").json["answer"]


def test_resume_with_another_model_moves_the_agents_that_were_on_the_sessions(project, server):
    plan = {**PLAN, "tasks": [*PLAN["tasks"], {"id": "c", "prompt": "Go", "model": "openai/own", "dependsOn": "b"}]}
    project.run(plan, "--max-tokens", "1")
    project.cli("resume", "--model", "openai/other", "--max-tokens", "1000")
    assert [request.model for request in server.requests] == ["m", "other", "own"]


def test_a_request_in_flight_at_a_kill_is_counted_once(project, server):
    server.script = lambda _: Reply(text="word " * 2000, hold=threading.Event())
    app = project.start("run", project.plan({"tasks": [{"id": "a", "prompt": "Go"}]}))

    def has_streamed():
        events = [record.event for file in project.home.rglob(FILE) for record in events_in(file.parent)]
        return any(isinstance(event, Estimated) and event.usage.output_tokens > 2000 for event in events)

    eventually(lambda: server.requests)
    eventually(has_streamed)
    app.kill()
    project.finish(app)
    assert project.cli("show", "--json").json["usage"]["outputTokens"] > 2000
    server.script = lambda _: "Done"
    usage = project.cli("resume", "--json").json["usage"]
    assert 2000 < usage["outputTokens"] < 3000


def events_in(folder):
    with closing(Journal(folder)) as journal:
        return journal.events()
