"""What `check` finds in a plan's inputs, expressions and newer fields."""

import pytest

import teams_tui
from tests.support.project import Project

FIND = {"id": "find", "prompt": "Go", "output": {"type": "object", "properties": {"files": {"type": "array"}}}}
TEAM = {"objective": "Talk", "members": [{"id": "a"}, {"id": "b"}]}


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("plans"))

    def check(task, **fields):
        tasks = [FIND, {"id": "other", "run": "true"}, {"id": "t", "prompt": "Go", "dependsOn": "find", **task}]
        return teams_tui.Project(project.root, env=project.environ).check({"tasks": tasks, **fields}).plan["tasks"][-1]

    return check


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ({"when": "tasks.fnd.status == 'completed'"}, "`find`"),
        ({"when": "tasks.other.status == 'completed'"}, "does not come before it"),
        ({"when": "tasks.find.output == 1"}, "Unknown field"),
        ({"when": "size(tasks['find'].data.file) > 0"}, "`files`"),
        ({"when": "length(tasks.find.result) > 0"}, "no function `length`"),
        ({"when": "item == 1"}, "Unknown name"),
        ({"when": "1 +"}, "not a CEL expression"),
        ({"prompt": "${{ inputs.apj }}"}, "`api`"),
        ({"prompt": "${{ inputs.api"}, "never closed"),
        ({"verify": "echo ${{ inputs.api }}"}, "$INPUT_NAME"),
        ({"forEach": {"a": 1}}, "must be a list"),
        ({"forEach": list(range(1998))}, "2,001 tasks"),
        ({"id": "find.1"}, None),
        ({"bestOf": 9}, "2 to 8"),
        ({"bestOf": 2, "access": "write"}, "worktree: true"),
        ({"judge": "user"}, "only with `bestOf`"),
        ({"bestOf": 2, "crossTests": "test_*"}, "`verify`"),
        ({"review": {"round": 1}}, "not a known key"),
        ({"review": {"agent": "reviwer"}}, "`reviewer`"),
        ({"gate": "Sure?"}, "both"),
        ({"options": ["a"]}, "only with `gate`"),
        ({"output": {"type": "list"}}, "not a JSON Schema"),
        ({"output": {"$schema": []}}, "not a URL"),
        ({"paths": "../${{ inputs.api }}", "access": "write"}, "`..`"),
        ({"paths": "/etc/${{ inputs.api }}", "access": "write"}, "absolute"),
        ({"after": "t"}, "cycle"),
        ({"prompt": None, "team": TEAM | {"worktree": True}}, "takes no `worktree`"),
        ({"prompt": None, "team": TEAM | {"reporterId": "c"}}, "reporterId"),
        ({"when": "${{ tasks.find.data.files.exists(f, f.endsWith('tasks.x')) }}"}, None),
        ({"prompt": "${{ '${{' }} secrets.TOKEN }} and ${{ inputs.api }}"}, None),
    ],
)
def test_a_mistake_is_found_before_anything_runs(check, task, words):
    if words is None:
        assert check(task, inputs={"api": None})["prompt"] == task.get("prompt", "Go")
        return
    with pytest.raises(teams_tui.PlanError) as refused:
        check(task, inputs={"api": None})
    assert words in str(refused.value) and len(refused.value.problems) == 1


def test_a_tasks_access_bounds_its_members(check):
    assert {member["access"] for member in check({"prompt": None, "team": TEAM})["team"]["members"]} == {"read"}
