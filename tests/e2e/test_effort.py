"""How hard a model thinks, as each provider is told it."""

from tests.support.model_server import Reply
from tests.support.project import task_of


def test_the_nearest_effort_that_was_named_reaches_each_provider_in_its_own_form(project, server):
    project.settings(effort="minimal", providers={"own": {"api": "openai-responses", "baseUrl": f"{server.url}/v1"}})
    project.environ |= server.environ("anthropic") | server.environ("gemini")
    project.write({".teams/agents/deep.md": "---\neffort: High\n---\nYou think."})
    tasks = {
        "option": {},
        "role": {"agent": "deep"},
        "own": {"agent": "deep", "effort": "medium", "model": "own/gpt-5"},
        "claude": {"model": "anthropic/claude-sonnet-4-5"},
        "gemini": {"model": "google/gemini-2.5-pro"},
    }
    plan = {"tasks": [{"id": id, "prompt": "Go", **fields} for id, fields in tasks.items()], "summarize": False}

    ran = project.run(plan, "--effort", "low")

    sent = {task_of(request): request.body for request in server.requests}
    assert (sent["option"]["reasoning_effort"], sent["role"]["reasoning_effort"]) == ("low", "high")
    assert sent["own"]["reasoning"]["effort"] == "medium" and sent["claude"]["thinking"]["type"] == "enabled"
    assert "thinking" in str(sent["gemini"]["generationConfig"]).lower()
    assert ran.code == 0 and "cannot be given" not in ran.err


def test_a_model_that_has_none_works_without_and_the_user_is_told_once(project, server):
    project.environ |= server.environ("anthropic")
    refusal = Reply(status=400, error="Unsupported parameter: 'reasoning_effort' is not supported with this model.")
    too_old = Reply(status=400, error="'claude-3-5-haiku-20241022' does not support thinking.")
    refusals = {"reasoning_effort": refusal, "thinking": too_old}
    server.script = lambda request: next((refusals[key] for key in refusals if key in request.body), "Done")
    models = ["openai/m", "openai/m", "anthropic/claude-3-5-haiku-latest"]
    tasks = [{"id": f"t{n}", "prompt": "Go", "model": model, "effort": "high"} for n, model in enumerate(models)]

    ran = project.run({"tasks": tasks, "summarize": False})

    assert ran.code == 0 and [ran.err.count(f"{model} cannot be given an effort") for model in models] == [1, 1, 1]


def test_an_unknown_level_is_refused_with_the_known_ones(project, server):
    ran = project.run({"tasks": [{"id": "a", "prompt": "Go"}]}, "--effort", "hard")
    assert (ran.code, server.requests) == (2, []) and "xhigh" in ran.json["error"]
