"""Kills, failing providers and long sessions, through the real command.

Run: python -m tests.bench.endurance [kills | failures | long_run | long_team]
"""

import random
import sqlite3
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import psutil

from tests.bench.measure import report, run_parts, scripted
from tests.bench.peer import tasks
from tests.support.kills import kill_and_resume
from tests.support.model_server import Reply, call
from tests.support.project import task_of
from tests.support.teams import FINISH, WAIT, dm, doing, member_of

KILLS = 200


def kills():
    """Seeds are drawn until that many kills have hit a session that had not finished. Any fault raises."""
    counts, seed = Counter(), 0
    while counts["unfinished"] < KILLS:
        kind = ("run", "team", "leader", "kinds")[seed % 4]
        with tempfile.TemporaryDirectory() as folder:
            found = kill_and_resume(Path(folder), kind, seed)
        counts += found + Counter({kind: found["unfinished"]})
        seed += 1
    kinds = ", ".join(f"{counts[kind]} {kind}" for kind in ("run", "team", "leader", "kinds"))
    report(
        "Kills resumed to the same outcome, with no orphan", counts["unfinished"], "", beside=f"{kinds}; {seed} seeds"
    )
    report("  Requests that were in flight at a kill, and were made again", counts["in flight"], "")


def failures():
    chance, failed = random.Random(0), []
    troubles = [
        Reply(status=429, error="Slow down", headers={"retry-after": "1"}),
        Reply(status=500, error="Oops"),
        Reply(status=503, error="Overloaded"),
        Reply("Half an answer", chunks=4, drop_after=2),
        Reply("Half an answer", hold=threading.Event()),
    ]

    def script(request):
        if chance.random() < 0.2:
            failed.append(request)
            return chance.choice(troubles)
        return f"Result of {task_of(request)}" if request.step else call("ls")

    with scripted(script) as (project, server):
        project.settings(stallSeconds=2)
        app = project.start("run", project.plan(tasks(200, concurrency=8)), "--json")
        results = project.finish(app, timeout=900).json["tasks"]
    right = sum(task["result"] == f"Result of {id}" for id, task in results.items())
    beside = f"{len(failed)} of {len(server.requests)} requests failed"
    report("Tasks of 200 with exactly the right result", right, "", least=200, beside=beside)


def _flat(what, project, server, plan, requests):
    """Compares the last quarter of a long session with its second, by when it is warm."""
    with tempfile.TemporaryFile("w") as progress:
        app = project.start("run", project.plan(plan), "--json", stderr=progress)
        marks = []
        for share in (0.25, 0.5, 0.74, 0.99):
            while len(server.requests) < share * requests:
                assert app.poll() is None
                time.sleep(0.01)
            marks.append((time.monotonic(), psutil.Process(app.pid).memory_info().rss / 2**20))
        app.communicate()
    assert app.returncode == 0
    (t1, early), (t2, _), (t3, _), (t4, late) = marks
    beside = f"{1000 * (t4 - t3) / (requests / 4):.1f} ms a request"
    report(f"{what}: time, last quarter over second", (t4 - t3) / (t2 - t1), "x", most=1.25, beside=beside)
    report(f"{what}: app memory, end over first quarter", late / early, "x", most=1.25, beside=f"{late:.0f} MiB")


def long_run():
    with scripted(lambda request: "Done") as (project, server):
        _flat("2,000 tasks", project, server, tasks(2000, concurrency=8), 2000)


def long_team():
    """Eight members pass five messages a turn round a ring, with a context window that makes them compact."""
    turns = 4000

    def script(request):
        request.body.clear()
        if not request.tools:
            return "We pass messages round."
        if len(server.requests) > turns + 200:
            return doing(FINISH)
        onward = f"m{(int(member_of(request)[1:]) + 1) % 8}"
        reply = doing(*(dm(onward, f"Message {number}") for number in range(5)), WAIT)
        tokens, request.messages = len(request.text) // 4, []
        return Reply(calls=reply.calls, input_tokens=tokens)

    with scripted(script) as (project, server):
        project.settings(providers={"own": {"baseUrl": f"{server.url}/v1", "contextWindow": 8000}}, maxTokens=10**9)
        project.environ["TEAMS_TUI_MODEL"] = "own/m"
        plan = {"objective": "Talk", "members": [{"id": f"m{n}"} for n in range(8)], "maxTurns": 10**6}
        _flat("A team of 20,000 messages", project, server, plan, turns)
        (file,) = project.home.rglob("journal.db")
        with closing(sqlite3.connect(file)) as database:
            (events,) = database.execute("SELECT (SELECT count(*) FROM events) + count(*) FROM entries").fetchone()
        began = time.monotonic()
        messages = project.cli("show", "--json").json["counts"]["messages"]
        took = time.monotonic() - began
    assert events >= 100_000, events
    report(
        "Reopening it, the whole of `show --json`",
        took,
        "s",
        most=1,
        beside=f"{events:,} events, {messages:,} messages",
    )


PARTS = (kills, failures, long_run, long_team)

if __name__ == "__main__":
    run_parts(*PARTS)
