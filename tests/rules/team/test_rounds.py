import json

import pytest

from teams_tui.rules.agent_kinds import job_kind, time_limit
from teams_tui.rules.dispatch import begin
from teams_tui.rules.team.control import prompt_member
from teams_tui.rules.team.results import result, snapshot
from teams_tui.schema.commands.user import Retry
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.entries import Began
from teams_tui.schema.events.session import Launched, Stopped
from teams_tui.schema.events.team import RoundEnded
from tests.support.teams import BLOCK, FINISH, WAIT, Table, bodies, claim, dm, kinds, say, tool


def seen(table):
    return result(table.team, table.state)


def finish_all(table):
    while table.working and not table.team.round.settlement:
        table.turn(table.working[0], FINISH)
    return table


def test_the_reporter_gets_one_more_turn_in_which_team_tools_do_nothing():
    table = finish_all(Table(reporter_id="bo", report_prompt="In French", max_turns=3))
    assert seen(table)["status"] == "running" and time_limit(table["bo"]) == 300
    prompt = table.next_input("bo")
    assert "completed (all-members-finished)" in prompt and prompt.endswith("In French")
    assert "TEAM_SETTLED" in table.reply("bo", dm("ada"))[0].text
    with pytest.raises(UserError, match="writing its report"):
        table.tell("ada")
    table.reply("bo", text=" Postgres\n")
    assert isinstance(table.records[-1].event, RoundEnded)
    expected = {"status": "settled", "report": " Postgres\n", "reportError": None, "objectiveStatus": "unverified"}
    assert seen(table).items() >= expected.items()
    assert seen(table)["members"]["bo"].items() >= {"turns": 1, "sessionRef": "team_1/bo", "summary": "done"}.items()


@pytest.mark.parametrize(("how", "error"), [("blank", "blank"), ("fails", "it broke"), ("cancelled", "cancelled")])
def test_a_report_that_is_not_written_is_an_error(how, error):
    table = finish_all(Table(reporter_id="bo"))
    if how == "cancelled":
        table.cancel("bo")
    table.turn("bo", text=" ") if how == "blank" else table.fail("bo")
    assert seen(table)["report"] is None and error in seen(table)["reportError"]
    assert seen(table)["settlement"] == "completed"


def test_an_errored_reporter_is_not_woken():
    table = Table(reporter_id="bo")
    table.fail("bo")
    assert seen(finish_all(table))["reportError"] == "the reporter, bo, errored: it broke"


@pytest.mark.parametrize(
    ("then", "reporter"), [("finishes", "ada"), ("releases", None), ("errors", None), ("bo", "bo")]
)
def test_the_latest_holder_of_the_claim_reports(then, reporter):
    table = Table.busy()
    table.own("ada", "reporter")
    if then == "releases":
        table.reply("ada", tool("release", resource="reporter"))
    table.fail("ada") if then == "errors" else table.reply("ada", FINISH)
    if then == "bo":
        table.reply("bo", claim("reporter"))
        table.next_input("bo")
        table.own("bo", "reporter")
    assert finish_all(table).awake == ([reporter] if reporter else [])
    assert ("no reporter" in snapshot(table.team, table.state).get("note", "")) == (reporter is None)


def test_a_message_after_settlement_starts_a_clean_round_over_the_same_histories():
    table = Table.busy()
    table.own("bo", "db")
    table.rest()
    table.tell("ada", "Now pick a cache")
    prompt = table.next_input("ada")
    assert "=== OBJECTIVE ===\nNow pick a cache" in prompt and "'db'" not in prompt
    assert seen(table).items() >= {"roundIndex": 2, "userInterventions": 1, "reporterId": "ada"}.items()
    assert [member["state"] for member in seen(table)["members"].values()] == ["running", "idle", "idle"]
    assert len(table.events(Began)) == 3


def test_a_cancelled_round_ends_once_its_turns_have_stopped_and_its_unread_mail_is_carried():
    table = Table.busy("ada", "bo", reporter_id="ada")
    table.reply("ada", dm("bo", "unread"))
    table.cancel("team_1")
    table.cancel("team_1")
    table.close("ada")
    assert seen(table)["status"] == "cancelling"
    with pytest.raises(UserError, match="still stopping"):
        table.tell("ada")
    table.close("bo")
    assert seen(table)["status"] == "cancelled" and not table.awake and len(table.events(RoundEnded)) == 1
    table.tell("ada", "Again")
    prompt = table.rest()["bo"]
    assert (kinds(prompt), bodies(prompt)) == (["direct, from an earlier round"], ["unread"])


def test_a_settled_round_cannot_be_cancelled():
    with pytest.raises(UserError, match="already settled"):
        finish_all(Table()).cancel("team_1")


def test_an_answer_after_an_unattended_settlement_takes_the_same_work_up():
    table = Table.busy(attended=False, reporter_id="cy")
    table.own("ada", "db")
    table.reply("bo", FINISH)
    table.reply("ada", BLOCK)
    table.rest()
    table.turn("cy", text="We need to know the cloud")
    assert seen(table)["members"]["ada"]["blockedReason"] == "Which cloud?"
    table.tell("ada", "AWS")
    prompt = table.next_input("ada")
    assert all(part in prompt for part in ("Choose a database", "Claim 'db': ada", "Peer bo: finished", "> AWS"))
    assert seen(table).items() >= {"roundIndex": 2, "reporterId": "cy", "report": None}.items()


def test_a_parked_team_is_interrupted_by_a_stop_and_settles_if_resumed_unattended():
    table = Table("ada", "bo")
    table.turn("ada", BLOCK)
    table.turn("bo", FINISH)
    table.emit(Stopped(reason="quit"))
    assert seen(table)["status"] == "interrupted"
    table.emit(Launched(attended=False))
    job_kind(table.team).advance(table.team, begin(table.state, table.now))
    assert seen(table)["reason"] == "blocked-members-remain"


@pytest.mark.parametrize("working", [True, False])
def test_cancelling_a_member_is_an_error_that_the_others_survive_and_a_retry_undoes(working):
    table = Table.busy()
    table.own("ada", "db")
    if not working:
        table.reply("ada", WAIT)
    table.cancel("ada")
    if working:
        table.close("ada")
    assert kinds(table.next_input("bo")) == ["CLAIM_RELEASED", "MEMBER_ERRORED"]
    assert seen(table)["members"]["ada"]["error"] == "cancelled by the user"
    with pytest.raises(UserError, match="already errored"):
        table.cancel("ada")
    table.send(Retry(target="ada"))
    assert "Go on" in table.next_input("ada") and seen(table)["members"]["ada"]["error"] is None


def test_retrying_an_exhausted_team_gives_it_a_new_budget():
    table = Table(max_turns=2)
    table.rest()
    table.send(Retry(target="team_1"))
    assert len(table.awake) == 3 and "Choose a database" in table.next_input("ada")


@pytest.mark.parametrize("target", ["ada", "team_1"])
def test_a_retry_with_nothing_to_retry_is_refused(target):
    with pytest.raises(UserError, match="write to it"):
        finish_all(Table()).send(Retry(target=target))


def test_the_user_revives_a_finished_member_but_the_leader_cannot():
    table = Table.busy()
    table.reply("ada", FINISH)
    with pytest.raises(UserError, match="ada has finished"):
        prompt_member(table["ada"], begin(table.state, table.now), "More")
    before = seen(table)["userInterventions"]
    table.tell("ada", "More")
    assert bodies(table.next_input("ada")) == ["More"] and seen(table)["userInterventions"] == before + 1


def test_writing_to_all_reaches_everyone_but_the_errored():
    table = Table.busy("ada", "bo", "cy", "di")
    table.reply("ada", FINISH)
    table.reply("bo", BLOCK)
    table.fail("cy")
    table.tell("team_1", "News")
    assert [id for id, told in table.rest().items() if "> News" in told] == ["ada", "bo", "di"]


def test_only_milestones_move_the_leaders_sequence():
    table = Table.busy()
    table.own("ada", "db")
    table.reply("ada", say("chatter"), dm("bo"), WAIT)
    assert table.team.change_seq == 0
    table.reply("cy", BLOCK)
    table.rest()
    events = snapshot(table.team, table.state)["events"]
    assert events == [{"seq": 1, "kind": "blocked", "subject": "cy"}, {"seq": 2, "kind": "parked"}]


def test_the_leaders_snapshot_is_bounded_and_body_free_while_the_result_is_whole():
    big = "x" * 1_000_000
    table = Table(*"abcdefgh", reporter_id="a", objective=big)
    for id in "abcdefgh":
        table.turn(id, say("chatter"), tool("finish", summary=big))
    table.turn("a", text=big)
    shown = json.dumps(snapshot(table.team, table.state), ensure_ascii=False)
    assert len(shown.encode()) < 32 * 1024 and "chatter" not in shown and "[cut]" in shown
    assert seen(table)["report"] == seen(table)["members"]["h"]["summary"] == big


def test_a_follow_up_has_a_higher_sequence_and_is_not_asked_for_the_first_report():
    table = finish_all(Table.busy("ada", "bo", reporter_id="ada", report_prompt="Overwrite report.md"))
    assert "Overwrite report.md" in table.turn("ada", text="Written")
    settled = table.team.change_seq
    table.tell("bo", "How many votes?")
    assert table.team.change_seq > settled
    table.turn("bo", FINISH)
    assert "=== REPORT" in (asked := table.next_input("bo")) and "report.md" not in asked


def test_the_answer_to_a_public_question_is_there_for_all_to_read_and_wakes_only_its_asker():
    table = Table.busy()
    table.reply("bo", WAIT)
    table.reply("ada", tool("block", reason="Which cloud?"))
    table.tell("ada", "Hetzner")
    assert table.awake == ["ada", "cy"] and table.next_input("ada").count("Hetzner") == 1
    assert "had asked 'Which cloud?'. The user answered:\n> Hetzner" in table.rest()["bo"]
