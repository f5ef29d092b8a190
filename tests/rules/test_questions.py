"""`ask_user`, and time that does not count."""

import pytest

from teams_tui.rules.dispatch import replay
from teams_tui.schema.commands.core import Ask
from teams_tui.schema.commands.user import Answer, Cancel, Say, SetBudget
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Entry, ToolEnded
from teams_tui.schema.events.session import Launched, Slept, Stopped
from teams_tui.schema.usage import Budget
from tests.support.rules import Driver


def asking(**options):
    driver = Driver(**options)
    driver.start_run({"id": "a"})
    driver.next_input("a")
    return driver, driver.call("a", "ask_user", question="Which port?", options=["8080", "1"])


def answered(driver):
    return driver.events(ToolEnded)[-1].text


@pytest.mark.parametrize(
    ("typed", "meant"), [("2", "1"), ("1", "1"), ("8080", "8080"), ("3", "3"), (" Neither ", "Neither")]
)
def test_an_answer_is_an_option_by_its_text_or_number_or_else_free_text(typed, meant):
    driver, reply = asking()
    assert reply is None and not driver.state.slots
    (id,) = driver.state.approvals
    with pytest.raises(UserError):
        driver.send(Answer(approval=id, grant="once"))
    driver.send(Answer(approval=id, grant="always", reason=typed))
    assert answered(driver) == f"The user answered: {meant}" and not driver["a"].wait and not driver.state.granted


def test_a_message_to_the_asker_is_the_answer_and_a_cancel_withdraws_it():
    driver, _ = asking()
    driver.send(Say(to="a", text="Any free one"))
    assert answered(driver).endswith("Any free one") and not driver["a"].notes
    driver.call("a", "ask_user", question="Sure?")
    driver.send(Cancel(target="a"))
    assert not driver.state.approvals


def test_with_nobody_there_it_is_told_to_say_what_it_assumed():
    _, reply = asking(attended=False)
    assert reply.ok and "what you assumed" in reply.text


@pytest.mark.parametrize("attended", [True, False])
def test_it_survives_a_stop_off_the_clock(attended):
    driver, _ = asking()
    driver.emit(Stopped(reason="quit"))
    driver.state = replay(record for record in driver.records if not isinstance(record.event, Entry))
    driver.state.seq = driver.records[-1].seq
    driver.emit(Launched(attended=attended))
    driver.send(SetBudget(budget=Budget()))
    if attended:
        driver.now += 10_000
        assert [asked.subject for asked in driver.state.approvals.values()] == ["Which port?"]
        assert driver["a"].clock.read(driver.now) == driver["run_1"].clock.read(driver.now) == 0
    else:
        assert "Nobody is here" in answered(driver) and not driver["a"].wait


def test_time_asleep_is_taken_off_every_clock():
    driver = Driver()
    run = driver.start_run({"id": "a"})
    driver.now += 3_605
    driver.emit(Slept(seconds=3_600))
    assert driver["a"].clock.read(driver.now) == run.clock.read(driver.now) == 5


def test_data_that_json_cannot_hold_is_refused():
    driver, _ = asking(attended=False)
    reply = driver.call("a", "teammate_message", subject="s", body="b", status="completed", data={"x": float("nan")})
    assert not reply.ok and "NaN" in reply.text and not driver["a"].ending


def test_an_answer_to_a_question_never_approves_a_command():
    driver, _ = asking()
    (question,) = driver.state.approvals
    driver.act("a", Ask, kind="command", subject="rm -rf ~")
    with pytest.raises(UserError):
        driver.send(Answer(approval=question, grant="once", reason="Blue"))
    assert driver["a"].wait.on == "approval" and driver["a"].refusal and "withdrawn" in answered(driver)


@pytest.mark.parametrize("to", ["a", "run_1"])
def test_an_interrupt_withdraws_the_question_and_is_read_as_a_message(to):
    driver, _ = asking()
    driver.send(Say(to=to, text="STOP", interrupt=True))
    assert not driver.state.approvals and "withdrawn" in answered(driver) and "STOP" in driver.next_input("a")
