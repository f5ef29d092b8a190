"""What holds for every kind of task, and a new kind that makes the graph grow."""

import pytest

from teams_tui.rules.dispatch import replay
from teams_tui.rules.graph.kinds.command import CommandTask
from teams_tui.rules.graph.kinds.table import TASK_KINDS, next_step
from teams_tui.rules.session_result import result
from teams_tui.schema.commands.user import Cancel, Retry, Say
from teams_tui.schema.errors import UserError
from teams_tui.schema.plan import TaskPlan
from tests.support.rules import Driver

# For each kind, the tasks of a run that holds one, and its id.
EXAMPLES = {
    "agent": ([{"id": "t", "verify": "true"}], "t"),
    "command": ([{"id": "t", "run": "true"}], "t"),
    "integration": ([{"id": "first"}], "__integration"),
    "summary": ([{"id": "first"}], "__summary"),
}
RESULTS = {"integration": "Passed: `true`."}


@pytest.fixture(params=TASK_KINDS)
def started(request):
    rules, (tasks, id) = Driver(), EXAMPLES[request.param]
    rules.start_run(*tasks, summarize=id == "__summary", integrate=id == "__integration", verify="true")
    while id not in rules.working:
        rules.play(rules.working[0])
    assert rules[id].kind == request.param
    return rules, rules[id]


def test_its_steps_lead_to_a_result_which_a_replay_has_too(started):
    rules, task = started
    rules.play(task.id)
    assert (task.outcome, task.result, task.job.outcome) == ("completed", RESULTS.get(task.kind, "done"), "completed")
    assert result(replay(rules.records)) == result(rules.state)


def test_a_cancel_leaves_it_no_step_and_a_retry_starts_it_over(started):
    rules, task = started
    first = next_step(task)
    rules.send(Cancel(target=task.id))
    assert next_step(task) is None
    rules.close(task.id)
    assert (task.outcome, task.job.outcome) == ("cancelled", "completed" if task.kind == "summary" else "cancelled")
    rules.send(Retry(target=task.id))
    assert next_step(task) == first and len(task.attempts) == 2


def test_it_reads_a_message_or_refuses_it(started):
    rules, task = started
    if task.has_agent:
        rules.send(Say(to=task.id, text="Mind the gap"))
        assert "Mind the gap" in rules.next_input(task.id)
    else:
        with pytest.raises(UserError, match="only commands"):
            rules.send(Say(to=task.id, text="Mind the gap"))


class Spread(CommandTask):
    """Each line of its output is a new task: an id, then what that depends on."""

    def new_tasks(self, task):
        lines = [line.split() for line in task.ending.text.splitlines()]
        return [TaskPlan(id=id, prompt="Do it", depends_on=needs) for id, *needs in lines]


@pytest.fixture
def spreading(monkeypatch):
    monkeypatch.setitem(TASK_KINDS, "command", Spread())
    rules = Driver()
    return rules, rules.start_run({"id": "list", "run": "ls"}, {"id": "other"}, summarize=True)


def test_added_tasks_run_in_order_and_the_summary_waits_for_them(spreading):
    rules, run = spreading
    rules.play("other")
    rules.play("list", "a list\nb a other")
    assert rules.working == ["a"]
    rules.play("a", "from a")
    assert "from a" in rules.complete("b", "from b")
    assert "from b" in rules.complete("__summary")
    assert run.outcome == "completed" and list(result(rules.state)["tasks"]) == ["list", "other", "a", "b"]
    assert result(replay(rules.records)) == result(rules.state)


def test_an_added_task_whose_dependency_has_failed_is_not_left_waiting(spreading):
    rules, run = spreading
    rules.fail("other")
    rules.play("list", "a other\nb a")
    rules.complete("__summary")
    assert (run.outcome, rules["b"].outcome, rules["a"].error) == ("failed", "cancelled", "not started: other failed")


@pytest.mark.parametrize(
    ("lines", "problem"),
    [("other", "already"), ("a b\nb a", "come before it"), ("\n".join(f"t{n}" for n in range(1999)), "2,000")],
    ids=["repeated id", "cycle", "too many"],
)
def test_tasks_that_cannot_be_added_fail_the_one_that_asked(spreading, lines, problem):
    rules, run = spreading
    rules.play("list", lines)
    assert problem in rules["list"].error and len(run.tasks) == 2


def test_a_summary_under_way_starts_over_when_a_task_does(spreading):
    rules, run = spreading
    rules.play("list", "")
    rules.fail("other")
    rules.send(Retry(target="other"))
    rules.play("other", "mended")
    assert rules["summary"].ending.cancelled
    rules.close("__summary")
    assert "mended" in rules.complete("__summary", "All is well")
    assert (run.outcome, result(rules.state)["summary"]) == ("completed", "All is well")
