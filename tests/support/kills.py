"""Kills sessions at seeded moments, resumes them, and checks that nothing was lost, repeated or left running."""

import json
import random
import threading
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from subprocess import TimeoutExpired

from teams_tui.journal.journal import Journal
from teams_tui.rules.dispatch import replay
from teams_tui.schema.events.entries import Responded
from tests.support.model_server import Call, ModelServer, Reply, call
from tests.support.project import Project, eventually, task_of

HOPS = 6
RUN = {
    "worktree": True,
    "tasks": [
        {"id": "top", "prompt": "Write", "access": "write"},
        {"id": "left", "prompt": "Write", "access": "write", "dependsOn": "top", "verify": "test -f left.txt"},
        {"id": "right", "prompt": "Write", "access": "write", "dependsOn": "top"},
        {"id": "last", "run": "cat top.txt left.txt right.txt", "dependsOn": ["left", "right"]},
    ],
}
KINDS = {
    "inputs": {"word": {"default": "Write"}},
    "worktree": True,
    "summarize": False,
    "tasks": [
        {"id": "list", "run": "echo [1, 2]", "output": {"type": "array"}},
        {"id": "ok", "gate": "Go on?", "dependsOn": "list", "when": "size(tasks.list.data) > 0"},
        {
            "id": "each",
            "prompt": "${{ inputs.word }}",
            "access": "write",
            "dependsOn": "ok",
            "forEach": "tasks.list.data",
        },
        {"id": "race", "prompt": "Write", "access": "write", "bestOf": 2, "crossTests": "*.txt", "verify": "true"},
        {"id": "mended", "prompt": "Write", "access": "write", "review": True},
        {"id": "last", "run": "cat *.txt", "dependsOn": ["each", "race", "mended"], "after": "team"},
    ],
}
TEAM = {
    "objective": "Pass the ball",
    "startMemberId": "ada",
    "initialMessage": "ball 0!",
    "members": [{"id": "ada", "prompt": "I am ada"}, {"id": "bo", "prompt": "I am bo"}],
}


KINDS["tasks"].append({"id": "team", "team": TEAM})
VERDICTS = {
    "race.judge1": {"winner": "b"},
    "mended.review1": {"findings": [{"severity": "blocking", "text": "Look again"}]},
    "mended.review2": {"findings": []},
}


def _task(request):
    me = task_of(request)
    if me == "__summary":
        return "All written"
    if me in VERDICTS:
        return json.dumps(VERDICTS[me])
    if request.step and "outcome is unknown" not in request.last:
        return f"{me} is written"
    leaves_a_process = Call("bash", {"command": "setsid sleep 1000 >/dev/null 2>&1 &"})
    return Reply(calls=[Call("write", {"path": f"{me}.txt", "content": f"{me}\n"}), leaves_a_process])


def _member(request):
    """Each ball is passed on once, so the relay ends only if no message is lost, and is too long if one is doubled."""
    if "=== REPORT ===" in request.last:
        return "Passed"
    other = "bo" if "I am ada" in request.text else "ada"
    balls = [hop for hop in range(HOPS + 1) if f"ball {hop}!" in request.last]
    if not balls:
        return call("team_wait")
    passes = [Call("team_dm", {"to": other, "body": f"ball {balls[-1] + 1}!"})] * (balls[-1] < HOPS)
    end = Call("team_finish", {"summary": f"had {balls[-1]}"}) if balls[-1] >= HOPS - 1 else Call("team_wait")
    return Reply(calls=[*passes, end])


def _leader(request):
    if request.step == 0:
        return Reply(
            calls=[Call("team_start", {**TEAM, "detached": True}), Call("teammate_run", {**RUN, "background": False})]
        )
    return f"Heard {request.text.count('team_1 has ended')} team and {request.text.count('run_1 is completed')} run"


def _who(request):
    if "teammate_run" in request.tools:
        return "leader"
    if "team_dm" in request.tools:
        return "team_1/ada" if "I am ada" in request.text else "team_1/bo"
    return f"run_1/{task_of(request)}"


def _check(kind, result):
    if kind == "kinds":
        tasks = result["tasks"]
        assert tasks["last"]["result"] == "each.1\neach.2\nmended\nrace.b\n", result
        assert (len(tasks["each"]["items"]), len(tasks["mended"]["reviews"])) == (2, 2), result
        assert [row["passes"] for row in tasks["race"]["matrix"]] == [[True, True]] * 2, result
        kind, result = "team", tasks["team"]["team"]
    if kind == "leader":
        assert result["answer"] == "Heard 1 team and 1 run", result
    for run in result.get("runs", [result] * (kind == "run")):
        assert (run["status"], run["summary"]) == ("completed", "All written" if kind == "run" else None), run
        assert run["integration"] == {"status": "completed", "verified": True, "error": None}, run
        assert run["tasks"]["last"]["result"] == "top\nleft\nright\n", run
        assert {task["attempts"] for task in run["tasks"].values()} == {1}, run
    for team in result.get("teams", [result] * (kind == "team")):
        summaries = {id: member["summary"] for id, member in team["members"].items()}
        assert summaries == {"ada": f"had {HOPS}", "bo": f"had {HOPS - 1}"}, team
        assert team["counts"]["messages"] == HOPS + 1, team


def _answered(project):
    """How many responses the journal holds for each agent."""
    (file,) = project.home.rglob("journal.db")
    with closing(Journal(file.parent)) as journal:
        agents = replay(journal.events()).agents
        return Counter(a for a in agents for record in journal.history(a) if isinstance(record.event, Responded))


def kill_and_resume(folder: Path, kind: str, seed: int) -> Counter:
    """Counts the kills that hit an unfinished session, and the requests that were in flight at one."""
    chance, counts = random.Random(f"{kind} {seed}"), Counter()
    at_request = chance.randrange({"run": 6, "team": HOPS, "leader": 12, "kinds": 20}[kind])
    reached = threading.Event()

    def script(request):
        if len(server.requests) > at_request:
            reached.set()
        return {"leader": _leader, "team_1": _member, "run_1": _task}[_who(request).partition("/")[0]](request)

    with ModelServer(script) as server, closing(Project(folder, server)) as project:
        plan, answers = {"run": RUN, "team": TEAM, "kinds": KINDS}.get(kind), ["--answer", "ok=yes"] * (kind == "kinds")
        app = project.start(*(("run", project.plan(plan)) if plan else ("ask", "Go")), *answers, "--json")
        assert reached.wait(60), project.finish(app)
        with suppress(TimeoutExpired):
            app.wait(chance.random() ** 2 * (0.01 if kind == "team" else 0.15))
        app.kill()
        app.communicate()
        eventually(lambda: not project.alive())

        before, answered = list(server.requests), _answered(project)
        counts["unfinished"] += project.cli("sessions", "--json").json[0]["status"] == "interrupted"
        resumed = project.cli("resume", *answers, "--json")

        assert resumed.code == 0, resumed
        _check(kind, resumed.json)
        again = server.requests[len(before) :]
        assert all(request.step >= answered[_who(request)] for request in again), "a finished request was repeated"
        asked = Counter((_who(request), request.step) for request in server.requests)
        counts["in flight"] += sum(times - 1 for times in asked.values())
        assert resumed.json["usage"]["requests"] == len(asked)
        assert not project.alive()
    return counts
