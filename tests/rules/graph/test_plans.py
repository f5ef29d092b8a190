"""Conditions, items, gates, reviews, races and amendments."""

import pytest

from teams_tui.rules.graph.checks import checks_of
from teams_tui.rules.graph.decisions import check_given_answer
from teams_tui.rules.session_result import result, waits_for_user
from teams_tui.schema.commands.core import AmendRun
from teams_tui.schema.commands.user import Answer, Cancel, DropTask, Pick, Retry, Say
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.session import Launched, ModelChosen, Stopped
from tests.support.rules import Driver, resolved_run

LIST = {"id": "find", "output": {"type": "array"}}
EACH = {"id": "each", "depends_on": "find", "for_each": "tasks.find.data", "prompt": "Do ${{ item }}"}
BLOCKING = {"findings": [{"severity": "blocking", "path": "a.py", "line": 3, "text": "Off by one"}]}
MINOR = {"findings": [{"severity": "minor", "text": "A long name"}]}


@pytest.fixture
def rules():
    return Driver()


def statuses(rules):
    return {id: task["status"] for id, task in result(rules.state)["tasks"].items()}


def test_a_false_condition_skips_what_depends_on_it_and_not_what_comes_after(rules):
    conditional = {"id": "b", "depends_on": "find", "when": "size(tasks.find.data) > 0"}
    run = rules.start_run(LIST, conditional, {"id": "c", "depends_on": "b"}, {"id": "d", "after": "c"})
    rules.play("find", data=[])
    rules.play("d")
    assert (run.outcome, *statuses(rules).values()) == ("completed", "completed", "skipped", "skipped", "completed")

    rules.send(Say(to="find", text="Look again"))
    rules.play("find", data=["x"])
    assert rules.working == ["b"]


@pytest.mark.parametrize(
    ("when", "words"), [("tasks.find.data[3] == 1", "tasks.find.data[3]"), ("tasks.find.data", "not true")]
)
def test_a_condition_that_cannot_be_evaluated_fails_its_task(rules, when, words):
    run = rules.start_run(LIST, {"id": "b", "depends_on": "find", "when": when})
    rules.play("find", data=[])
    assert run.outcome == "failed" and words in rules["b"].error


def test_a_mismatch_goes_back_three_times_and_the_text_is_kept(rules):
    rules.start_run(LIST)
    prompts = rules.play("find", "There are none")
    assert len(prompts) == 4 and "does not match" in prompts[-1]
    assert (rules["find"].outcome, rules["find"].result) == ("failed", "There are none")


def test_items_run_in_a_window_stay_text_and_are_handed_on_in_order(rules):
    rules.start_run(LIST, EACH, {"id": "last", "depends_on": "each"}, concurrency=2)
    rules.play("find", data=["${{ 1 + 1 }}", {"n": 2}, "c"])
    assert rules.working == ["each.1", "each.2"]
    assert 'Do {"n": 2}' in rules.play("each.2", "second")[0]
    rules.play("each.3", "third")
    assert "Do ${{ 1 + 1 }}" in rules.play("each.1", "first")[0]
    (prompt,) = rules.play("last")
    assert prompt.index("first") < prompt.index("second") < prompt.index("third")


def test_an_items_failure_fails_the_whole_and_only_it_is_retried(rules):
    run = rules.start_run(LIST, EACH, {"id": "last", "depends_on": "each"})
    rules.play("find", data=["a", "b", "../c"])
    rules.fail("each.1")
    rules.send(Cancel(target="each.3"))
    rules.close("each.3")
    rules.play("each.2")
    assert run.outcome == "failed" and "1 of 3 items failed: each.1 (a)" in rules["each"].error
    rules.send(Retry(target="run_1"))
    assert rules.working == ["each.1", "each.3"]


def test_a_follow_up_that_lengthens_the_list_adds_items_and_pays_for_no_other(rules):
    run = rules.start_run(LIST, EACH)
    rules.play("find", data=["a"])
    rules.play("each.1")
    rules.send(Say(to="find", text="You missed one"))
    rules.play("find", data=["b", "a"])
    assert rules.play("each.1") == [] and "Do b" in rules.play("each.2")[0] and run.outcome == "completed"


@pytest.mark.parametrize(
    ("items", "fields", "outcome", "words"),
    [
        ([], {}, "completed", "empty"),
        (list(range(1999)), {}, "failed", "2,001 tasks"),
        (list(range(700)), {"best_of": 2}, "failed", "2,102 tasks"),
        (["../up"], {"paths": "${{ item }}"}, "failed", "`..`"),
        (["a"], {"when": "item != 'a'"}, "completed", "each.1"),
    ],
)
def test_lists_for_which_no_agent_starts(rules, items, fields, outcome, words):
    rules.start_run(LIST, EACH | fields)
    rules.play("find", data=items)
    assert rules["each"].outcome == outcome and words in (rules["each"].error or rules["each"].result)


def test_marks_are_plain_text_in_a_plan_without_inputs(rules):
    rules.start_run({"id": "a", "prompt": "Use ${{ secrets.TOKEN }}"})
    assert "Use ${{ secrets.TOKEN }}" in rules.next_input("a")


def test_a_gate_stops_the_clock_outlasts_a_stop_and_takes_no_objection_for_a_yes(rules):
    run = rules.start_run({"id": "ok", "gate": "Go?"}, {"id": "b", "depends_on": "ok"})
    rules.emit(Stopped(reason="quit"))
    rules.emit(Launched(attended=False))
    assert waits_for_user(rules.state) and run.clock.read(rules.now + 999) == 0 and statuses(rules)["ok"] == "waiting"
    for objection in ("yes, but not the API", "wait", "not yet", "y"):
        with pytest.raises(UserError, match="yes, no"):
            rules.send(Say(to="ok", text=objection))
    rules.send(Say(to="ok", text="No, the API is frozen"))
    assert run.outcome == "cancelled" and not rules["b"].attempts
    rules.send(Retry(target="ok"))
    rules.send(Answer(approval=rules["ok"].question, grant="once", reason="1"))
    assert rules.working == ["b"]


def test_a_gate_asks_again_about_work_that_has_changed(rules):
    rules.start_run({"id": "a"}, {"id": "ok", "gate": "Go?", "depends_on": "a"})
    rules.play("a", "The first plan")
    rules.send(Say(to="a", text="Think again"))
    assert not rules.state.approvals
    rules.play("a", "The second plan")
    assert "The second plan" in rules.state.approvals[rules["ok"].question].reason


def blocked_twice(rules):
    rules.start_run({"id": "a", "review": {"rounds": 1}}, {"id": "b", "depends_on": "a"})
    rules.play("a")
    rules.play("a.review1", data=BLOCKING)
    assert "a.py:3: Off by one" in rules.play("a", "Mended")[0]
    (later,) = rules.play("a.review2", data=BLOCKING)
    assert all(words in later for words in ("Do not start over", "Off by one", "Mended", "SINCE THAT REVIEW"))


def test_when_the_rounds_are_spent_the_user_decides(rules):
    blocked_twice(rules)
    assert statuses(rules) == {"a": "waiting", "b": "pending"}
    rules.send(Say(to="a", text="Use a range"))
    assert "The user adds: Use a range" in rules.play("a")[0]
    rules.play("a.review3", data=BLOCKING)
    rules.send(Say(to="a", text="1"))
    assert rules.working == ["b"] and len(result(rules.state)["tasks"]["a"]["reviews"]) == 3


def test_with_nobody_to_decide_it_fails_with_the_open_findings():
    blocked_twice(rules := Driver(attended=False))
    assert (rules["a"].outcome, rules["a"].result) == ("failed", "Mended") and "Off by one" in rules["a"].error


def test_a_reviewer_that_fails_has_not_approved_and_a_retry_pays_only_for_a_review(rules):
    rules.start_run({"id": "a", "review": {}})
    rules.play("a")
    rules.play("a.review1", "Looks good to me")
    assert "review did not complete" in rules["a"].error
    rules.send(Say(to="a", text="Anything else?"))
    rules.fail("a")
    assert rules["a"].outcome == "failed"
    rules.send(Retry(target="a"))
    rules.play("a")
    rules.play("a.review2", data=MINOR)
    assert rules["a"].outcome == "completed"


def test_a_later_reviewer_follows_the_session_to_its_new_model(rules):
    rules.emit(ModelChosen(engine="builtin", model="openai/m"))
    rules.start_run({"id": "a", "review": {}})
    rules.emit(ModelChosen(engine="builtin", model="openai/other"))
    rules.play("a")
    assert rules["a.review1"].profile.choice.model == "openai/other"


def test_the_only_rival_to_pass_wins_unjudged(rules):
    rules.start_run({"id": "r", "best_of": 2, "verify": "check", "cross_tests": "test_*"})
    rules.play("r.a", exit_code=1)
    rules.play("r.b", "Mine")
    race = result(rules.state)["tasks"]["r"]
    assert (race["status"], race["winner"], race["result"], race["judge"]) == ("completed", 1, "Mine", None)


def test_a_judge_that_fails_leaves_it_to_the_user_who_can_also_overrule(rules):
    run = rules.start_run({"id": "r", "best_of": 2}, {"id": "next", "depends_on": "r"})
    rules.play("r.a", "From a")
    rules.play("r.b", "From b")
    rules.fail("r.judge1")
    rules.send(Say(to="r", text="B"))
    with pytest.raises(UserError, match="next is still working"):
        rules.send(Pick(target="r.a"))
    assert "From b" in rules.play("next")[0]
    rules.send(Pick(target="r.a"))
    rules.play("next")
    assert (run.outcome, rules["r"].result) == ("completed", "From a")


def test_a_failed_check_goes_back_to_the_team_and_its_report_is_the_result(rules):
    run = rules.start_run(
        {"id": "a"}, {"id": "t", "team": {}, "depends_on": "a", "verify": "check", "verify_retries": 1}
    )
    rules.play("a", "The facts")
    rules.play("t", "Our report", exit_code=1)
    team = rules["t"].team
    assert "The facts" in team.resolved.plan.initial_message and "VERIFY FAILED" in team.round.objective
    assert (run.outcome, rules["t"].result, result(rules.state)["kind"]) == ("failed", "Our report", "run")
    assert run.usage.requests == rules.state.usage.requests == 3
    with pytest.raises(UserError, match="run_1/t"):
        rules.send(Say(to="ada", text="One more thing"))


def amend(rules, *tasks, ids):
    run = rules["run_1"]
    rules.send(AmendRun(run="run_1", resolved=resolved_run(*tasks), ids=ids, amendments=run.amendments))


def test_tasks_are_added_edited_and_dropped(rules):
    tasks = [{"id": "a"}, {"id": "b", "depends_on": "a"}, {"id": "c", "depends_on": "b"}]
    run = rules.start_run(*tasks, summarize=True)
    with pytest.raises(UserError, match="has started"):
        amend(rules, *tasks, ids=("a",))
    amend(rules, tasks[0], {"id": "b", "prompt": "At once"}, tasks[2], ids=("b",))
    rules.send(DropTask(target="c"))
    assert "At once" in rules.play("b")[0]
    rules.fail("a")
    rules.play("__summary")
    amend(rules, *tasks, {"id": "d", "depends_on": "a"}, {"id": "e", "after": "a"}, ids=("d", "e"))
    rules.play("e", "From e")
    assert "From e" in rules.play("__summary")[0] and run.outcome == "failed"
    assert list(statuses(rules).values()) == ["failed", "completed", "skipped", "cancelled", "completed"]


def test_a_reviewers_last_words_need_a_verdict_of_their_own(rules):
    rules.start_run({"id": "a", "review": {}})
    rules.play("a")
    rules.next_input("a.review1")
    rules.call("a.review1", "teammate_message", subject="So far", body="Fine", status="in_progress", data=MINOR)
    rules.play("a.review1", "No, it loses data")
    assert rules["a"].outcome == "failed"


def test_each_item_is_checked_again_if_the_input_that_is_its_check_names_the_item(rules):
    each = {"id": "each", "for_each": ["a", "b"], "access": "write", "verify": 'sh -c "$INPUT_TEST"'}
    run = rules.start_run(each, inputs={"test": {}}, given={"test": 'lint "$ITEM"'})
    rules.play("each.1")
    rules.play("each.2")
    assert [check.of for check in checks_of(run)] == ["run_1/each.1", "run_1/each.2"]


@pytest.mark.parametrize(
    "when", ["tasks.find.data.a == 1 && !has(tasks.find.data.c)", "tasks.find.data.a + size(tasks.find.data) == 3"]
)
def test_an_expression_sees_all_the_data_that_it_uses(rules, when):
    rules.start_run(LIST | {"output": {"type": "object"}}, {"id": "b", "depends_on": "find", "when": when})
    rules.play("find", data={"a": 1, "b": 2})
    assert rules.working == ["b"]


def test_a_winner_is_named_in_advance_only_by_its_letter():
    (race,) = resolved_run({"id": "r", "best_of": 3, "judge": "user"}).plan.tasks
    check_given_answer("B", race)
    with pytest.raises(UserError, match="a, b, c"):
        check_given_answer("2", race)


def test_a_task_that_is_skipped_later_hands_on_no_data(rules):
    rules.start_run(LIST, LIST | {"id": "b", "depends_on": "find", "when": "size(tasks.find.data) > 0"})
    rules.play("find", data=["x"])
    rules.play("b", data=["old"])
    rules.send(Say(to="find", text="Look again"))
    rules.play("find", data=[])
    assert (rules["b"].outcome, rules["b"].data) == ("skipped", None)
