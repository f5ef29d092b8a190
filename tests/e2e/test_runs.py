import signal
import threading
import time

import pytest

from tests.support.model_server import Call, Reply, call
from tests.support.project import task_of

BUG = {"src/auth.py": "def allowed(token):\n    return True\n"}
CHECK = "python -c 'from src.auth import allowed; assert not allowed(None)'"
REVIEW_FIX_VERIFY = {
    "tasks": [
        {"id": "inspect", "agent": "reviewer", "prompt": "Review the auth check", "paths": "src"},
        {"id": "fix", "prompt": "Apply the findings", "access": "write", "paths": "src", "dependsOn": "inspect"},
        {"id": "verify", "agent": "reviewer", "prompt": "Check the fix", "dependsOn": "fix"},
    ]
}


def review_fix_verify(request):
    match task_of(request), request.step:
        case "inspect" | "fix", 0:
            return Reply(thinking="Look first.", calls=[Call("read", {"path": "src/auth.py"})])
        case "inspect", _:
            return "Any token is let in." if "return True" in request.last else "It looks fine."
        case "fix", 1:
            return call("edit", path="src/auth.py", oldText="return True", newText="return bool(token)")
        case "fix", _:
            return call("teammate_message", subject="Fixed", body="Empty tokens are refused.", status="completed")
        case "verify", 0:
            return call("bash", command=f"{CHECK} && echo HOLDS")
        case "verify", _:
            return "It holds." if "HOLDS" in request.last else "It is still broken."
    return "Reviewed, fixed and checked."


def two_tasks(**first):
    return {"tasks": [{"id": "a", "prompt": "First", **first}, {"id": "b", "prompt": "Second", "dependsOn": "a"}]}


def one_task(**fields):
    return {"tasks": [{"id": "a", "prompt": "Do it", **fields}]}


@pytest.mark.parametrize(
    ("model", "api"),
    [
        ("openai/m", "openai-chat"),
        ("own/gpt-5", "openai-responses"),
        ("anthropic/claude-sonnet-4-5", "anthropic"),
        ("google/gemini-2.5-pro", "gemini"),
        ("openrouter/anthropic/claude-sonnet-4.5", "openai-chat"),
        ("ollama/qwen3", "openai-chat"),
    ],
)
def test_review_fix_verify_changes_a_file_through_each_provider(project, server, model, api):
    server.script = review_fix_verify
    project.commit(BUG)
    project.settings(providers={"own": {"api": "openai-responses", "baseUrl": f"{server.url}/v1"}})
    project.environ |= server.environ(api)
    project.environ |= {"OPENROUTER_API_KEY": "dummy-key", "OPENROUTER_BASE_URL": f"{server.url}/v1"}

    ran = project.run(REVIEW_FIX_VERIFY, "--model", model)

    assert ran.code == 0, ran.err
    assert project.read("src/auth.py") == "def allowed(token):\n    return bool(token)\n"
    assert project.git("status", "--porcelain", "--ignored") == " M src/auth.py\n"
    results = {id: task["result"] for id, task in ran.json["tasks"].items()}
    assert results == {"inspect": "Any token is let in.", "fix": "Empty tokens are refused.", "verify": "It holds."}
    assert ran.json["summary"] == "Reviewed, fixed and checked."
    assert (ran.json["usage"]["inputTokens"], ran.json["usage"]["outputTokens"]) == (80, 40)
    assert {request.api for request in server.requests} == {api}
    fix = next(request for request in server.requests if task_of(request) == "fix")
    assert "Any token is let in." in fix.prompt.partition("=== UPSTREAM HANDOFF ===\n")[2]
    assert project.cli("show", "--json").json == ran.json
    assert not project.alive()


def test_cost_is_null_for_an_unknown_price_and_summed_for_a_known_one(project, server):
    server.script = lambda request: Reply("Done", input_tokens=1000, output_tokens=100)
    project.environ |= server.environ("anthropic")
    assert project.run(one_task()).json["usage"]["cost"] is None
    priced = project.run(two_tasks(), "--model", "anthropic/claude-sonnet-4-5").json
    assert priced["tasks"]["a"]["usage"]["cost"] == pytest.approx(0.0045)
    assert priced["usage"]["cost"] == pytest.approx(3 * 0.0045)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=401, error="Incorrect API key provided"), "HTTP 401: Incorrect API key provided"),
        (Reply(status=404, error="The model m does not exist", error_code="model_not_found"), "does not exist"),
        (Reply("Half a th", finish="length"), "cut off"),
        (call("teammate_message", subject="No", body="The schema is missing", status="failed"), "schema is missing"),
    ],
)
def test_a_task_fails_at_once_with_the_true_cause_and_its_dependent_never_starts(project, server, reply, cause):
    server.script = lambda request: reply
    ran = project.run(two_tasks())
    assert (ran.code, ran.json["status"], len(server.requests)) == (1, "failed", 1)
    assert cause in ran.json["tasks"]["a"]["error"]
    assert (ran.json["tasks"]["b"]["status"], ran.json["tasks"]["b"]["attempts"]) == ("cancelled", 0)


@pytest.mark.parametrize(
    ("model", "words"),
    [("anthropic/claude-sonnet-4-5", "ANTHROPIC_API_KEY"), ("opnai/m", "`openai`"), ("gpt-5", "PROVIDER/NAME")],
)
def test_a_missing_key_or_unknown_model_is_explained_before_anything_starts(project, server, model, words):
    ran = project.run(one_task(), "--model", model)
    assert (ran.code, server.requests) == (2, [])
    assert words in ran.err and words in ran.json["error"]
    assert project.cli("sessions", "--json").json == []


def test_a_timeout_ends_a_command_that_ignores_sigterm(project, server):
    plan = {"tasks": [{"id": "a", "run": "trap '' TERM; setsid sleep 1000 & sleep 1000", "timeoutMs": 700}]}
    assert project.run(plan).json["tasks"]["a"]["error"] == "timed out after 0.7 s"
    assert not project.alive()


def test_a_run_timeout_fails_running_tasks_and_cancels_pending_ones(project, server):
    server.script = lambda request: Reply("Thinking", hold=threading.Event())
    result = project.run({**two_tasks(), "timeoutMs": 500}).json
    assert [result["status"], *(task["status"] for task in result["tasks"].values())] == [
        "failed",
        "failed",
        "cancelled",
    ]


def test_the_turn_budget_stops_an_agent_that_never_finishes(project, server):
    server.script = lambda request: call("ls")
    assert "turn budget of 3" in project.run(one_task(turnBudget=3)).json["tasks"]["a"]["error"]
    assert len(server.requests) == 3


def test_commands_alone_need_no_model_and_see_no_key(project):
    del project.environ["TEAMS_TUI_MODEL"]
    plan = {"tasks": [{"id": "env", "run": "env"}, {"id": "bad", "run": "echo oh no; exit 3"}]}
    result = project.run(plan).json
    assert "PATH=" in result["tasks"]["env"]["result"] and "OPENAI" not in result["tasks"]["env"]["result"]
    assert result["tasks"]["bad"]["error"] == "the command exited with status 3\noh no"
    assert result["summary"] is None


def test_a_read_task_is_not_offered_and_cannot_use_the_writing_tools(project, server):
    server.script = lambda request: request.last if request.step else call("write", path="x", content="x")
    assert "no tool named 'write'" in project.run(one_task()).json["tasks"]["a"]["result"]
    assert server.requests[0].tools == [
        "read",
        "bash",
        "grep",
        "find",
        "ls",
        "web_fetch",
        "teammate_message",
        "ask_user",
    ]
    assert project.git("status", "--porcelain") == ""


def test_a_large_result_is_stored_whole_handed_on_in_part_and_read_in_pages(project, server):
    whole = "".join(f"line {number}\n" for number in range(20_000))

    def script(request):
        if task_of(request) == "a":
            return whole
        return request.last if request.step else call("teammate_result", nodeId="a", offset=len(whole) - 11)

    server.script = script
    tasks = project.run({**two_tasks(), "summarize": False}).json["tasks"]
    assert (tasks["a"]["result"], tasks["b"]["result"]) == (whole, "line 19999\n")
    handoff = server.requests[1].prompt.partition("=== UPSTREAM HANDOFF ===\n")[2]
    assert 60_000 < len(handoff) <= 65_536 and handoff.endswith("[cut: teammate_result reads the rest]")


def test_the_projects_own_modules_are_never_imported_and_its_instructions_are_read(project, server):
    trap = "raise SystemExit('imported from the project')\n"
    project.commit({"app/__init__.py": trap, "yaml.py": trap, "json.py": trap, "AGENTS.md": "Use tabs, always."})
    assert project.run(one_task()).code == 0
    assert "Use tabs, always." in server.requests[0].system


def test_headless_output_is_text_without_escapes_and_show_prints_a_history(project, server):
    server.script = lambda request: "\x1b[2J\x1b]0;title\x07All [b]good[/b]" if request.step else call("ls")
    ran = project.cli("run", project.plan(one_task()))
    assert "All [b]good[/b]" in ran.out and "\x1b" not in ran.out + ran.err
    assert "run_1/a: completed" in ran.err
    history = project.cli("show", "--agent", "a").out
    assert "Do it" in history and "README.md" in history and "All [b]good[/b]" in history
    (listing,) = project.cli("sessions", "--json").json
    assert (listing["kind"], listing["status"], listing["tokens"]) == ("run", "completed", 30)


def test_time_suspended_does_not_count_against_a_timeout(project, server):
    release = threading.Event()
    server.script = lambda request: Reply("Done", hold=release) if request.step else call("ls")
    process = project.start("run", project.plan({"tasks": [{"id": "a", "prompt": "Go", "timeoutMs": 9_000}]}), "--json")
    server.wait_for(lambda request: request.step)
    process.send_signal(signal.SIGSTOP)
    time.sleep(9)
    process.send_signal(signal.SIGCONT)
    release.set()
    assert project.finish(process).json["status"] == "completed"
