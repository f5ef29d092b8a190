import json

import pytest

from tests.support.model_server import Call, Reply, call
from tests.support.project import task_of


def is_leader(request):
    return "teammate_run" in request.tools


def leading(server):
    return [request for request in server.requests if is_leader(request)]


def playing(*steps, others=lambda request: "Looked"):
    """The leader plays `steps`, one a response, each a reply or a function of the request."""

    def script(request):
        if not is_leader(request):
            return others(request)
        step = steps[request.step]
        return step(request) if callable(step) else step

    return script


def echo(request):
    return request.last


def run(*ids, **fields):
    return call("teammate_run", tasks=[{"id": id, "prompt": "Look"} for id in ids], **fields)


def test_a_background_run_wakes_the_leader_once_and_ask_ends_with_its_answer(project, server):
    def others(request):
        server.wait_for(lambda asked: is_leader(asked) and asked.step == 1 and asked.finished_at)
        return "Two bugs"

    server.script = playing(run("a"), "Started.", echo, others=others)
    ran = project.cli("ask", "Review", "the", "code", "--json")
    assert (ran.code, ran.json["kind"], len(leading(server))) == (0, "leader", 3)
    assert "run_1 is completed" in ran.json["answer"] and "Two bugs" in ran.json["answer"]
    assert (ran.json["runs"][0]["tasks"]["a"]["result"], ran.json["usage"]["requests"]) == ("Two bugs", 4)
    first, *_, last = leading(server)
    assert first.prompt == "Review the code" and first.system == last.system and "reviewer" in first.system
    assert not {"write", "edit", "bash"} & set(first.tools)
    (child,) = (request for request in server.requests if not is_leader(request))
    assert [name for name in child.tools if name.startswith("team")] == ["teammate_message"]


@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-4-5", "google/gemini-2.5-pro"])
def test_a_foreground_run_with_an_agent_of_the_leaders_own_returns_its_digest(project, server, model):
    project.environ |= server.environ("anthropic") | server.environ("gemini")
    plan = {
        "tasks": [{"id": 1, "agent": "poet", "prompt": "Look"}],
        "ephemeral_agents": [{"name": "poet", "prompt": "You rhyme.", "tools": []}],
        "background": False,
    }
    server.script = playing(call("teammate_run", **plan), echo, others=lambda r: f"{r.system[:10]} {r.tools}")
    assert "You rhyme. ['teammate_message', 'ask_user']" in project.cli("ask", "Go", "--model", model).out
    assert len(leading(server)) == 2
    assert ("cache_control" in json.dumps(leading(server)[-1].body)) == model.startswith("anthropic")


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (Call("teammate_run", {"tasks": [{"id": "a", "agent": "nobody", "promt": "x"}]}), ["reviewer", "`prompt`"]),
        (Call("teammate_run", '{"tasks": ['), ["arguments"]),
        (Call("teammate_run", {"tasks": [{"id": "a", "run": "true", "network": True}]}), ["--trust"]),
        (Call("teammate_cancel", {"runId": "run_9"}), ["no run 'run_9'"]),
        (Call("team_wait", {"run": "team_1"}), ["runId"]),
        (Call("spawn", {}), ["no tool named 'spawn'", "teammate_run"]),
    ],
)
def test_a_bad_call_comes_back_as_an_error_to_act_on(project, server, bad, words):
    server.script = playing(Reply(calls=[bad]), echo)
    result = project.cli("ask", "Go", "--json").json
    assert all(each in result["answer"] for each in words), result["answer"]
    assert result["runs"] == []


def test_the_leader_fans_out_over_a_tasks_array(project, server):
    def others(request):
        if task_of(request) == "list":
            return call("teammate_message", subject="", body="Two files", status="completed", data=["a.py", "b.py"])
        return request.prompt.rpartition("\n")[2]

    fan_out = call(
        "teammate_fanout", runId="run_1", nodeId="list", prompt="Port {item}", background=False, summarize=False
    )
    server.script = playing(run("list", background=False), fan_out, "Done", others=others)
    tasks = project.cli("ask", "Go", "--json").json["runs"][1]["tasks"]
    assert [task["result"] for task in tasks.values()] == ["Port a.py", "Port b.py"]


def test_the_leader_writes_to_a_running_task(project, server):
    def write(request):
        server.wait_for(lambda asked: not is_leader(asked))
        return call("teammate_message", nodeId="a", body="Also cover logout")

    def others(request):
        server.wait_for(lambda asked: is_leader(asked) and asked.step == 2)
        return request.last if request.step else "Done"

    server.script = playing(run("a"), write, "Told it.", "Done", others=others)
    task = project.cli("ask", "Go", "--json").json["runs"][0]["tasks"]["a"]
    assert task["result"] == "=== MESSAGE FROM THE LEADER ===\nAlso cover logout"


def test_the_leaders_own_cancel_does_not_wake_it(project, server):
    start = call("teammate_run", tasks=[{"id": "a", "run": "sleep 1000"}])
    server.script = playing(start, call("teammate_cancel", runId="run_1"), "Stopped.")
    result = project.cli("ask", "Go", "--json").json
    assert (result["answer"], result["runs"][0]["status"], len(leading(server))) == ("Stopped.", "cancelled", 3)


def test_ten_huge_results_give_a_bounded_digest_and_each_can_be_read_to_its_end(project, server):
    read_end = call("teammate_result", nodeId="t9", offset=999_990)
    server.script = playing(
        run(*(f"t{number}" for number in range(10)), background=False, summarize=False),
        read_end,
        echo,
        others=lambda request: "x" * 999_990 + f"end of {task_of(request)}",
    )
    assert project.cli("ask", "Go", "--json").json["answer"] == "end of t9"
    digest = leading(server)[1].last
    assert len(digest.encode()) <= 32 * 1024 and digest.count("[cut") == 10


def test_the_leader_reads_a_tasks_diff_and_verify_output(project, server):
    task = {"id": "a", "prompt": "Write", "access": "write", "verify": "echo 3 passed"}
    reads = Reply(calls=[Call("teammate_result", {"nodeId": "a", "part": part}) for part in ("diff", "verify")])
    server.script = playing(
        call("teammate_run", tasks=[task], worktree=True, background=False),
        reads,
        echo,
        others=lambda request: "Done" if request.step else call("write", path="new.txt", content="hello\n"),
    )
    answer = project.cli("ask", "Go", "--json").json["answer"]
    assert "+hello" in answer and "exit status 0\n3 passed" in answer


def test_the_leader_starts_a_team_and_continues_it_over_the_same_histories(project, server):
    def member(request):
        if "=== REPORT ===" in request.last:
            return f"Report after {request.step} replies"
        return call("team_finish", summary="Had my say")

    server.script = playing(
        call("team_start", objective="Choose", members=[{"id": "ada"}, {"id": "bo"}], reporterId="ada"),
        call("team_prompt", runId="team_1", memberId="ada", message="And the cache?"),
        call("team_wait", runId="team_1", afterSeq=99),
        lambda request: "Waiting" if "team_1 has ended" not in request.last else request.last,
        echo,
        others=member,
    )
    result = project.cli("ask", "Go", "--json").json
    assert "Report after 1 replies" in leading(server)[1].last and "in the future" in leading(server)[3].last
    assert "Report after 3 replies" in result["answer"] and result["teams"][0]["roundIndex"] == 2


def test_a_leader_that_fails_says_why_and_resume_tries_it_again(project, server):
    server.script = lambda request: Reply(status=401, error="Wrong key")
    failed = project.cli("ask", "What is this?")
    assert failed.code == 1 and "Wrong key" in failed.out
    server.script = lambda request: f"You asked: {request.prompt}"
    assert project.cli("resume", "--json").json["answer"].startswith("You asked: What is this?")


@pytest.mark.parametrize("trigger", ["near the limit", "overflow error"])
def test_after_compaction_the_leader_still_knows_the_goal_and_its_runs(project, server, trigger):
    project.settings(providers={"own": {"baseUrl": f"{server.url}/v1", "contextWindow": 100_000}})

    def script(request):
        if not request.tools:
            return "Notes: the parser is the suspect."
        if not is_leader(request):
            return "A long finding"
        if "Notes:" in request.prompt:
            return request.prompt
        if request.step == 0:
            return run("inspect", background=False)
        if request.step == 1:
            return Reply(calls=[Call("ls")], input_tokens=90_000 if trigger == "near the limit" else 10)
        return Reply(status=400, error="maximum context length exceeded", error_code="context_length_exceeded")

    server.script = script
    answer = project.cli("ask", "Find the leak", "--model", "own/m", "--json").json["answer"]
    assert all(kept in answer for kept in ("Find the leak", "run_1 is completed", "the parser", "README.md"))
    assert "A long finding" not in answer and "A long finding" in project.cli("show", "--agent", "leader").out
    assert len(leading(server)) == (3 if trigger == "near the limit" else 4)


def test_a_spent_budget_stops_a_leader_that_waits_for_a_foreground_run(project, server):
    server.script = playing(run("a", background=False), echo)
    assert project.cli("ask", "Go", "--json", "--max-tokens", "10").json["status"] == "interrupted"
    assert "Looked" in project.cli("resume", "--json", "--max-tokens", "1000").json["answer"]


def test_a_message_too_long_for_the_model_is_cut_and_the_leader_goes_on(project, server):
    too_long = Reply(status=400, error="maximum context length exceeded", error_code="context_length_exceeded")
    server.script = lambda request: too_long if len(request.text) > 40_000 else request.prompt
    log = "Why does this fail?\n" + "a line of the log\n" * 6_000 + "The last line"
    answer = project.cli("ask", log, "--json").json["answer"]
    assert "Why does this fail?" in answer and "too long for your context" in answer and "The last line" in answer


def test_a_task_whose_prompt_nearly_fills_the_window_is_not_compacted_at_every_step(project, server):
    project.settings(providers={"own": {"baseUrl": f"{server.url}/v1", "contextWindow": 10_000}})
    server.script = lambda r: "Done" if r.step == 3 else Reply(calls=[Call("ls")], input_tokens=8_500 + 100 * r.step)
    assert project.run({"tasks": [{"id": "a", "prompt": "Go"}]}, "--model", "own/m").code == 0
    assert len(server.requests) == 4


def test_an_empty_answer_is_a_failure(project, server):
    server.script = lambda request: ""
    ran = project.cli("ask", "Hello", "--json")
    assert (ran.code, ran.json["error"]) == (1, "its answer was empty")


def test_cancelling_the_one_running_task_does_not_wake_the_leader(project, server):
    tasks = [{"id": "a", "run": "sleep 1000"}, {"id": "b", "run": "true", "dependsOn": "a"}]
    server.script = playing(call("teammate_run", tasks=tasks), call("teammate_cancel", runId="run_1", nodeId="a"), "OK")
    assert (project.cli("ask", "Go").code, len(leading(server))) == (0, 3)
