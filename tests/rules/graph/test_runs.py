import pytest

from teams_tui.rules.graph.schedule import waits_for
from teams_tui.schema.commands import core
from teams_tui.schema.commands.user import Cancel, Retry, Say
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import NotesBounced
from teams_tui.schema.events.entries import Call
from teams_tui.schema.events.graph import Reported, TaskEnded
from tests.support.rules import Driver


def task(id, *needs, **fields):
    return {"id": id, "depends_on": needs, **fields}


def writer(id, *paths):
    return task(id, access="write", paths=paths)


def outcomes(run):
    return {id: each.outcome for id, each in run.tasks.items()}


def test_the_longest_remaining_chain_starts_first():
    rules = Driver()
    rules.start_run(task("lone"), task("tail", "head"), task("head"), concurrency=1)
    assert rules.working == ["head"]
    assert [waits_for(rules[id], rules.state) for id in ("lone", "tail")] == ["a free slot", "head"]


def test_the_session_cap_spans_runs_and_the_older_run_gets_the_freed_slot():
    rules = Driver(max_agents=2)
    rules.start_run(task("a"), task("b"), task("c"))
    rules.start_run(task("d"))
    rules.complete("a")
    assert rules.working == ["b", "c"]


def test_a_slot_is_held_until_the_child_has_closed():
    rules = Driver()
    rules.start_run(task("a"), task("b"), concurrency=1)
    rules.respond("a", "done", final=True)
    assert rules.working == ["a"]


def test_a_task_that_the_user_writes_to_may_pass_the_cap_by_one():
    rules = Driver(max_agents=1)
    rules.start_run(task("a"), task("b"), task("c"), task("d"))
    rules.send(Say(to="c", text="You first"))
    rules.send(Say(to="d", text="You too"))
    assert rules.working == ["a", "c"]


def test_overlapping_writers_take_turns_across_runs_and_others_overtake():
    rules = Driver()
    rules.start_run(writer("a", "src"))
    rules.start_run(writer("b", "auth"), cwd="/shop/src")
    rules.start_run(writer("c", "src2"), task("reader", paths=["src"]))
    rules.start_run(writer("apart", "."), worktree=True)
    assert rules.working == ["a", "c", "reader", "apart"]
    assert waits_for(rules["b"], rules.state) == "run_1/a, which writes the same paths"
    rules.complete("a")
    assert "b" in rules.working


def test_only_direct_dependencies_are_handed_on_and_only_ancestors_can_be_read():
    rules = Driver()
    rules.start_run(task("a"), task("b", "a"), task("c", "b"), task("other"))
    for id in ("a", "b", "other"):
        rules.complete(id, f"result of {id}")
    prompt = rules.next_input("c")
    assert prompt.endswith("=== UPSTREAM HANDOFF ===\n--- b (worker, completed) ---\nresult of b")
    assert rules.call("c", "teammate_result", nodeId="a").text == "result of a"
    assert not rules.call("c", "teammate_result", nodeId="other").ok


def test_short_results_stay_whole_beside_a_huge_one():
    rules = Driver()
    rules.start_run(task("huge"), task("small"), task("both", "huge", "small"))
    rules.complete("huge", "é" * 500_000)
    rules.complete("small", "the one finding")
    handoff = rules.next_input("both").partition("=== UPSTREAM HANDOFF ===\n")[2]
    assert 65_000 < len(handoff.encode()) <= 65_536 and handoff.endswith("the one finding")


def test_a_failure_cancels_descendants_and_other_branches_go_on():
    rules = Driver()
    run = rules.start_run(task("a"), task("b", "a"), task("c", "b"), task("d"))
    rules.fail("a")
    assert (outcomes(run), run.outcome) == ({"a": "failed", "b": "cancelled", "c": "cancelled", "d": None}, None)
    rules.complete("d")
    assert (run.outcome, rules["c"].error) == ("failed", "not started: a failed")


def test_a_partly_cancelled_run_is_cancelled_and_a_cancel_outranks_a_completion():
    rules = Driver()
    run = rules.start_run(task("a"), task("b"))
    rules.complete("a")
    rules.respond("b", "nearly", final=True)
    rules.send(Cancel(target="b"))
    rules.close("b")
    assert (run.outcome, rules["b"].outcome, rules["b"].result) == ("cancelled", "cancelled", "nearly")
    with pytest.raises(UserError, match="already ended"):
        rules.send(Cancel(target="b"))


def test_the_summary_sees_every_task_even_after_a_failure():
    rules = Driver()
    run = rules.start_run(task("a"), task("b", "a"), task("c"), summarize=True)
    rules.complete("a", "inner result")
    rules.complete("b", "leaf result")
    rules.fail("c", "the disk broke")
    prompt = rules.complete("__summary")
    assert all(words in prompt for words in ("inner result", "leaf result", "the disk broke"))
    assert run.outcome == "failed"


def test_there_is_no_summary_when_nothing_completed_or_the_run_was_cancelled():
    rules = Driver()
    failed = rules.start_run(task("a"), summarize=True)
    rules.fail("a")
    cancelled = rules.start_run(task("b"), task("c", "b"), summarize=True)
    rules.complete("b")
    rules.send(Cancel(target="run_2"))
    rules.close("c")
    assert (failed.outcome, cancelled.outcome, rules.working) == ("failed", "cancelled", [])


def test_a_retry_in_a_live_run_keeps_the_earlier_attempt_and_its_usage():
    rules = Driver()
    run = rules.start_run(task("a"), task("b", "a"), task("slow"))
    rules.respond("a")
    rules.fail("a", "out of memory")
    rules.send(Retry(target="a"))
    assert "out of memory" in rules.complete("a")
    assert [attempt.outcome for attempt in rules["a"].attempts] == ["failed", "completed"]
    assert (rules["a"].usage.requests, run.usage.requests, rules.working) == (2, 2, ["slow", "b"])


def test_retrying_one_of_two_failed_dependencies_does_not_leave_the_run_stuck():
    rules = Driver()
    run = rules.start_run(task("a"), task("b"), task("both", "a", "b"))
    rules.fail("a")
    rules.fail("b")
    with pytest.raises(UserError, match="depends on a, which failed"):
        rules.send(Retry(target="both"))
    rules.send(Retry(target="a"))
    rules.complete("a")
    assert (run.outcome, rules["both"].outcome) == ("failed", "cancelled")
    rules.send(Retry(target="run_1"))
    rules.complete("b")
    rules.complete("both")
    assert run.outcome == "completed"


def test_a_completed_task_goes_on_and_what_was_built_on_it_is_only_verified_again():
    rules = Driver()
    run = rules.start_run(task("a"), task("b", "a", verify="check"), summarize=True)
    for id in ("a", "b", "__summary"):
        rules.play(id, "first")
    with pytest.raises(UserError, match="write to it"):
        rules.send(Retry(target="a"))
    rules.send(Retry(target="a", comment="Use a shorter name"))
    (prompt,) = rules.play("a", "second")
    assert "Use a shorter name" in prompt and "=== TASK ===" not in prompt
    assert rules.play("b") == rules.play("__summary") == []
    assert (run.outcome, rules["b"].result, rules["b"].verified) == ("completed", "first", True)


def test_a_dependent_at_work_is_verified_again_once_the_follow_up_has_ended():
    rules = Driver()
    run = rules.start_run(task("a"), task("b", "a", verify="check"), task("c", "b"))
    rules.play("a", "first")
    rules.send(Say(to="a", text="More"))
    rules.play("b")
    assert rules.working == ["a"]
    rules.play("a", "second")
    assert rules.play("b") == [] and rules.play("c") and run.outcome == "completed"


def test_a_message_that_comes_as_a_task_is_put_away_is_not_lost():
    rules = Driver()
    rules.start_run(task("a"))
    rules.next_input("a")
    rules.respond("a", "Done", final=True)
    rules.send(Say(to="a", text="Wait"))
    rules.close("a")
    assert "Wait" in rules.play("a")[0]


def test_a_repeated_report_counts_once_and_a_superseded_attempt_not_at_all():
    rules = Driver()
    rules.start_run(task("a"))
    for _ in range(2):
        rules.call("a", "teammate_message", call_id="same", subject="Half", body="way")
    rules.fail("a")
    rules.send(Retry(target="a"))
    late = Call(id="late", name="teammate_message", arguments='{"subject": "", "body": "old", "status": "completed"}')
    assert not rules.send(core.CallTool(agent="run_1/a", turn=1, call=late)).ok
    rules.send(core.Close(agent="run_1/a", turn=1))
    assert (len(rules.events(Reported)), rules.working) == (1, ["a"])


def test_the_first_final_report_is_the_result():
    rules = Driver()
    rules.start_run(task("a"))
    assert rules.call("a", "teammate_message", subject="", body="first", status="completed").ends_turn
    assert not rules.call("a", "teammate_message", subject="", body="second", status="failed").ok
    rules.close("a")
    assert [(event.outcome, event.result) for event in rules.events(TaskEnded)] == [("completed", "first")]


@pytest.mark.parametrize(
    "fields",
    [{"body": "x" * 1_100_000}, {"body": "x", "data": [[[[[[[[[1]]]]]]]]]}, {"body": "x", "data": "x" * 70_000}],
)
def test_an_oversized_report_is_refused_and_the_task_goes_on(fields):
    rules = Driver()
    rules.start_run(task("a"))
    reply = rules.call("a", "teammate_message", subject="", status="completed", **fields)
    assert (reply.ok, reply.ends_turn) == (False, False) and "at most" in reply.text


def test_a_task_cannot_finish_past_an_unread_message():
    rules = Driver()
    rules.start_run(task("a"))
    rules.next_input("a")
    rules.send(Say(to="a", text="Also cover logout"))
    assert not rules.call("a", "teammate_message", subject="", body="done", status="completed").ends_turn
    rules.respond("a", "done", final=True)
    assert rules.next_input("a") == "=== MESSAGE FROM THE USER ===\nAlso cover logout"


def test_a_message_bounces_if_its_task_dies_and_a_wrong_name_lists_the_right_ones():
    rules = Driver()
    rules.start_run(task("a"), task("b", "a"))
    rules.send(Say(to="b", text="When you start"))
    rules.fail("a")
    assert [event.agent for event in rules.events(NotesBounced)] == ["run_1/b"]
    with pytest.raises(UserError, match="There are: a, b"):
        rules.send(Say(to="z", text="Hello"))


def test_a_timeout_does_not_touch_a_task_that_has_finished():
    rules = Driver()
    rules.start_run(task("a"), task("b"))
    rules.respond("a", "done", final=True)
    for id in "ab":
        rules.act(id, core.Expire)
        rules.close(id)
    assert (rules["a"].outcome, rules["b"].error) == ("completed", "timed out after 1800 s")
