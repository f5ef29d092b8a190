"""Against a Chat Completions server that we did not write. A weak model may fail its work, but must end clearly.

TEAMS_TUI_TEST_SERVER=http://127.0.0.1:8912/v1 pytest tests/e2e/test_real_model.py -s
"""

import os
from contextlib import closing

import pytest

from tests.support.project import Project

SERVER = os.environ.get("TEAMS_TUI_TEST_SERVER")
SECONDS = 1500
# The smallest models call no tool unless they are shown how to begin.
CALL = "Your answer must start with <tool_call>."
READ = f"Call the function read with path port.txt. {CALL}"

pytestmark = [
    pytest.mark.skipif(not SERVER, reason="TEAMS_TUI_TEST_SERVER names no model server"),
    pytest.mark.timeout(SECONDS + 60),
]


@pytest.fixture
def project(tmp_path):
    # Few tools, since a small model on a CPU spends most of its time reading their schemas.
    files = {
        "port.txt": "The port is 8417.\n",
        ".teams/agents/reader.md": "---\ntools: read\n---\nRead the file, then answer briefly.\n",
        ".teams/agents/talker.md": "---\ntools: []\n---\nBe brief.\n",
    }
    with closing(Project(tmp_path, files=files)) as project:
        project.environ["OPENAI_BASE_URL"] = SERVER
        project.environ["TEAMS_TUI_MODEL"] = f"openai/{os.environ.get('TEAMS_TUI_TEST_MODEL', 'm')}"
        project.settings(stallSeconds=SECONDS)
        yield project


def ended(project, *words):
    ran = project.finish(project.start(*words, "--json", "--max-tokens", "30000"), timeout=SECONDS)
    print(ran.err, ran.out)
    assert ran.code in (0, 1) and ran.json["usage"]["outputTokens"] > 0
    if ran.json["status"] == "interrupted":
        assert "--max-tokens" in ran.err
    return ran.json


def test_a_task_ends_with_a_result_or_a_cause(project):
    plan = {"tasks": [{"id": "a", "agent": "reader", "prompt": READ, "turnBudget": 4}]}
    task = ended(project, "run", project.plan(plan))["tasks"]["a"]
    assert task["result"] if task["status"] == "completed" else task["error"]


def test_the_leader_ends_with_an_answer_or_a_cause(project):
    result = ended(project, "ask", READ)
    assert result["answer"] or result["error"] or result["status"] == "interrupted"


def test_a_team_settles_for_a_reason(project):
    members = [{"id": id, "agent": "talker", "access": "read"} for id in ("ada", "bo")]
    plan = {"objective": f"Call the function team_say with body hello. {CALL}", "members": members, "maxTurns": 4}
    result = ended(project, "run", project.plan(plan))
    assert result["reason"] or result["status"] == "interrupted"


def test_what_overflows_a_small_context_is_compacted(project):
    """For a server started with a context of 4,096 tokens or less."""
    project.write({"port.txt": "The port is 8417.\n" + "".join(f"Line {n} says nothing new.\n" for n in range(900))})
    members = [{"id": id, "agent": "reader", "access": "read"} for id in ("ada", "bo")]
    task = {"id": "a", "agent": "reader", "prompt": READ, "turnBudget": 4}
    for plan in ({"tasks": [task]}, {"objective": READ, "members": members, "maxTurns": 2}):
        assert "context size" not in str(ended(project, "run", project.plan(plan)))
