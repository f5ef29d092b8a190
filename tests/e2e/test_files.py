"""`check`, `agents`, `schema` and `doctor`, and the plans and schemas that the project ships."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.support.model_server import call

CHECKOUT = Path(__file__).parents[2]
EXAMPLES = sorted((CHECKOUT / "examples").glob("*.yaml"))


def schema(kind):
    return json.loads((CHECKOUT / f"schemas/{kind}.schema.json").read_text())


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_fits_its_schema_and_runs(project, server, example):
    plan = yaml.safe_load(example.read_text())
    jsonschema.validate(plan, schema("run" if "tasks" in plan else "team"))
    project.commit({"src/shop.py": "", "tests/test_shop.py": "def test_sum():\n    assert 1 + 1 == 2\n"})
    server.script = lambda request: (
        call("team_finish", summary="Done") if "team_finish" in request.tools and not request.step else "Done"
    )
    ran = project.cli("run", example, "--json")
    assert ran.code == 0, ran.err
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("kind", ["run", "team"])
def test_the_shipped_schema_is_current(project, kind):
    assert project.cli("schema", kind).json == schema(kind), (
        f"Run: teams-tui schema {kind} > schemas/{kind}.schema.json"
    )


def test_the_schema_takes_loose_spellings_and_no_unknown_key():
    jsonschema.validate({"tasks": [{"id": 1, "run": "true", "depends_on": "a", "paths": "src"}]}, schema("run"))
    with pytest.raises(jsonschema.ValidationError, match="promt"):
        jsonschema.validate({"tasks": [{"id": "a", "promt": "Go"}]}, schema("run"))


def test_check_needs_no_key_and_prints_a_plan_with_its_defaults_that_checks_again(project):
    del project.environ["TEAMS_TUI_MODEL"]
    printed = project.cli("check", project.plan("tasks:\n- {id: 1, prompt: Go}\n- {id: 2, run: ls, depends_on: 1}")).out
    first, second = yaml.safe_load(printed)["tasks"]
    assert (first["agent"], first["paths"], second["dependsOn"]) == ("worker", ["."], ["1"])
    assert project.cli("check", project.plan(printed)).out == printed


def test_check_gives_every_problem_with_its_line(project):
    plan = project.plan("tasks:\n- {id: a, prompt: Go, dependOn: b}\n- {id: b, prompt: Go, agent: nobody}\n")
    ran = project.cli("check", plan, "--json")
    assert (ran.code, [problem["line"] for problem in ran.json["problems"]]) == (2, [2, 3])
    assert f"{plan}:2" in ran.err and "`dependsOn`" in ran.err


def test_agents_lists_each_with_its_source_and_each_files_problems(project):
    project.write({".claude/agents/scout.md": "---\ndescription: Use when: lost\ntools: Read, TodoWrite\n---\nScout."})
    listed = project.cli("agents", "--json").json
    scout = next(agent for agent in listed["agents"] if agent["name"] == "scout")
    assert (scout["description"], scout["tools"], scout["scope"]) == ("Use when: lost", ["read"], "project")
    assert "TodoWrite" in listed["problems"][0]["message"] and "TodoWrite" in project.cli("agents").out


def test_the_one_usable_model_is_taken_and_several_or_none_are_explained(project, server):
    for name in ("TEAMS_TUI_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        del project.environ[name]
    plan = {"tasks": [{"id": "a", "prompt": "Go"}]}
    assert "teams-tui demo" in project.run(plan).err and "set ANTHROPIC_API_KEY" in project.cli("doctor").out
    project.environ |= server.environ("anthropic")
    assert "payer: ANTHROPIC_API_KEY" in project.run(plan).err and "✓ anthropic" in project.cli("doctor").out
    project.environ |= server.environ("gemini")
    several = project.run(plan)
    assert several.code == 2 and "anthropic/" in several.err and "google/" in several.err


@pytest.mark.parametrize(
    "words",
    [["run", "missing.yaml"], ["show"], ["show", "nope"], ["ask", " "], ["ask", "Go", "--max-agents", "257"], []],
    ids=" ".join,
)
def test_bad_input_exits_2_with_a_message(project, words):
    ran = project.cli(*words)
    assert (ran.code, ran.out) == (2, "") and ran.err


def test_a_misplaced_option_or_a_bare_goal_gets_a_hint(project):
    assert "options follow the command" in project.cli("--model", "openai/m", "run", "plan.yaml").err
    assert "teams-tui ask 'fix the bug'" in project.cli("fix the bug").err
