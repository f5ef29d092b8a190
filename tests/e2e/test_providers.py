import threading

import pytest

from tests.support.model_server import Call, ModelServer, Reply, call
from tests.support.project import task_of

ONE = {"tasks": [{"id": "a", "prompt": "Do it"}]}
MODELS = {
    "openai-chat": "openai/m",
    "openai-responses": "own/gpt-5",
    "anthropic": "anthropic/claude-sonnet-4-5",
    "gemini": "google/gemini-2.5-pro",
}


def chain(length):
    tasks = [{"id": f"t{n}", "prompt": "Go", "dependsOn": [f"t{n - 1}"] * bool(n)} for n in range(length)]
    return {"tasks": tasks, "summarize": False}


@pytest.mark.parametrize("api", MODELS)
def test_passing_trouble_of_every_kind_is_retried_visibly_and_without_doubled_text(project, server, api):
    project.settings(stallSeconds=2, providers={"own": {"api": "openai-responses", "baseUrl": f"{server.url}/v1"}})
    project.environ |= server.environ(api)
    troubles = {
        "limited": Reply(status=429, error="Slow down", headers={"retry-after": "1"}),
        "broken": Reply(status=500, error="Oops"),
        "overloaded": Reply(status=529 if api == "anthropic" else 503, error="Overloaded"),
        "dropped": Reply("The whole answer", chunks=4, drop_after=2),
        "stalled": Reply("The whole", hold=threading.Event()),
    }
    plan = {"tasks": [{"id": id, "prompt": "Go"} for id in troubles], "summarize": False, "concurrency": 5}
    server.script = lambda request: troubles.pop(task_of(request), "The whole answer")

    ran = project.run(plan, "--model", MODELS[api])

    assert {task["result"] for task in ran.json["tasks"].values()} == {"The whole answer"}, ran.err
    assert all(request.step == 0 for request in server.requests) and "retry in" in ran.err


def test_retry_after_holds_back_every_agent_of_that_provider(project, server):
    def script(request):
        if request is server.requests[0]:
            return Reply(status=429, error="Slow down", headers={"retry-after": "2"})
        return "Done"

    server.script = script
    app = project.start(
        "run",
        project.plan(
            {
                **ONE,
                "summarize": False,
                "tasks": [
                    {"id": "a", "prompt": "Go"},
                    {"id": "gate", "run": "until test -e open; do sleep 0.02; done"},
                    {"id": "b", "prompt": "Go", "dependsOn": "gate"},
                ],
            }
        ),
        "--json",
    )
    next(line for line in app.stderr if "retry in" in line)
    project.write({"open": ""})
    assert project.finish(app).code == 0
    first, *later = server.requests
    assert len(later) == 2 and all(request.at >= first.at + 2 for request in later)


def test_trouble_that_does_not_pass_fails_the_task_with_the_providers_words(project, server):
    server.script = lambda request: Reply(status=429, error="Slow down", headers={"retry-after-ms": "10"})
    assert project.run(ONE).json["tasks"]["a"]["error"] == "openai answered HTTP 429: Slow down (tried 21 times)"


def test_malformed_arguments_and_repeated_ids_go_back_to_the_model(project, server):
    calls = [Call("read", '{"path": ', id="same"), Call("read", {"place": "x"}, id="same"), Call("ls", "", id="same")]
    server.script = lambda request: "Done" if request.step else Reply(calls=calls)
    assert project.run(ONE).code == 0
    broken, wrong, fine = server.requests[1].results
    assert "Invalid JSON" in broken and "path: Field required" in wrong and "README.md" in fine


def test_an_agent_that_repeats_one_failing_call_is_stopped_and_says_so(project, server):
    server.script = lambda request: call("read", path="missing.py")
    error = project.run(ONE).json["tasks"]["a"]["error"]
    assert "repeating the same failing call" in error and "missing.py" in error and len(server.requests) == 5


def test_half_a_character_from_the_model_does_no_harm(project, server):
    server.script = lambda request: Reply("smile \ud83d\ude00 and \ud83d", chunks=14)
    assert project.run(ONE).json["tasks"]["a"]["result"] == "smile 😀 and \ufffd"


def test_a_cost_budget_pauses_the_run_and_resume_with_a_higher_one_goes_on(project, server):
    project.environ |= server.environ("anthropic")
    server.script = lambda request: Reply("Done", input_tokens=100_000, output_tokens=0)
    paused = project.run(chain(4), "--model", MODELS["anthropic"], "--max-cost", "0.5")
    assert (paused.code, paused.json["status"], len(server.requests)) == (1, "interrupted", 2)
    assert [task["status"] for task in paused.json["tasks"].values()] == [
        "completed",
        "completed",
        "interrupted",
        "pending",
    ]
    assert "--max-cost" in paused.err
    assert (project.cli("resume", "--json").code, len(server.requests)) == (1, 2)
    resumed = project.cli("resume", "--json", "--max-cost", "5")
    assert (resumed.code, len(server.requests), resumed.json["usage"]["cost"]) == (0, 4, pytest.approx(1.2))


def test_the_default_budgets_bound_priced_and_unpriced_models(project, server):
    project.environ |= server.environ("anthropic")
    server.script = lambda request: Reply("Done", input_tokens=21_000_000)
    assert "20,000,000 tokens is spent" in project.run(chain(2)).err
    assert "$10.00 is spent" in project.run(chain(2), "--model", MODELS["anthropic"]).err
    assert len(server.requests) == 2


def test_a_server_that_reports_no_usage_is_not_counted_as_free(project, server):
    server.script = lambda request: Reply("word " * 400, input_tokens=None)
    ran = project.run(chain(2), "--max-tokens", "400")
    assert (ran.json["status"], len(server.requests)) == ("interrupted", 1)


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_a_local_server_is_reached_past_the_users_proxy(project, host):
    project.environ["OPENAI_BASE_URL"] = project.environ["OPENAI_BASE_URL"].replace("127.0.0.1", host)
    with ModelServer(lambda request: "From the proxy") as proxy:
        project.environ["HTTP_PROXY"] = proxy.url
        assert project.run(ONE).json["tasks"]["a"]["result"] == "Done"


def test_a_stream_that_breaks_off_counts_against_the_budget(project, server):
    server.script = lambda request: Reply("word " * 4000, chunks=4, drop_after=3)
    result = project.run(ONE, "--max-tokens", "1000").json
    assert (result["status"], len(server.requests)) == ("interrupted", 1) and result["usage"]["outputTokens"] > 3000


def test_blank_text_beside_a_call_is_not_sent_back(project, server):
    project.environ |= server.environ("anthropic")
    server.script = lambda request: "Done" if request.step else Reply("\n\n", calls=[Call("ls")])
    project.run(ONE, "--model", MODELS["anthropic"])
    assert [block["type"] for block in server.requests[1].body["messages"][1]["content"]] == ["tool_use"]
