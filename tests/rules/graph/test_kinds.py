"""What holds for every kind of task."""

import pytest

from teams_tui.rules.dispatch import replay
from teams_tui.rules.graph.kinds.table import TASK_KINDS, next_step
from teams_tui.rules.session_result import result
from teams_tui.schema.commands.user import Cancel, Retry, Say
from teams_tui.schema.errors import UserError
from tests.support.rules import Driver

RACE = {"id": "t", "best_of": 2, "verify": "true", "cross_tests": "test_*"}
# For each kind, the task of a run that holds one, and its id.
EXAMPLES = {
    "agent": ({"id": "t", "verify": "true"}, "t"),
    "command": ({"id": "t", "run": "true"}, "t"),
    "each": ({"id": "t", "for_each": ["x", "y"]}, "t"),
    "gate": ({"id": "t", "gate": "Go on?"}, "t"),
    "race": (RACE, "t"),
    "tests": (RACE, "t.tests-a-1"),
    "judge": (RACE, "t.judge1"),
    "review": ({"id": "t", "review": {}}, "t.review1"),
    "team": ({"id": "t", "team": {}}, "t"),
    "integration": ({"id": "t"}, "__integration"),
    "summary": ({"id": "t"}, "__summary"),
}


def go_on(rules):
    if rules.working:
        rules.play(rules.working[0], data={"findings": [], "winner": "a"})
    else:
        rules.send(Say(to="t", text="yes"))


def finish(rules):
    while rules.state.active:
        go_on(rules)


@pytest.fixture(params=TASK_KINDS)
def started(request):
    rules, (task, id) = Driver(), EXAMPLES[request.param]
    run = rules.start_run(task, summarize=id == "__summary", integrate=id == "__integration", verify="true")
    while not (run.task(id) and run.task(id).attempts):
        go_on(rules)
    assert rules[id].kind == request.param
    return rules, rules[id]


def test_it_comes_to_a_result_which_a_replay_has_too(started):
    rules, task = started
    finish(rules)
    assert (task.outcome, task.job.outcome) == ("completed", "completed") and task.result
    assert result(replay(rules.records)) == result(rules.state)


def test_a_cancel_leaves_it_no_step_and_a_retry_finishes_the_run(started):
    rules, task = started
    whole = task.parent or task
    rules.send(Cancel(target=whole.id))
    assert next_step(task) is None
    for id in rules.working:
        rules.close(id)
    assert (task.outcome, task.job.outcome) == ("cancelled", "completed" if task.kind == "summary" else "cancelled")
    rules.send(Retry(target=whole.id))
    finish(rules)
    assert (whole.outcome, task.job.outcome, len(whole.attempts)) == ("completed", "completed", 2)


def test_it_reads_a_message_or_refuses_it(started):
    rules, task = started
    if task.listens:
        rules.send(Say(to=task.id, text="Mind the gap"))
        assert [note.text for note in task.notes] == ["Mind the gap"]
    else:
        with pytest.raises(UserError, match=r"only commands|one of"):
            rules.send(Say(to=task.id, text="Mind the gap"))
