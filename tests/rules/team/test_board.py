"""The board and the notes of a team that writes."""

import pytest

from teams_tui.rules.agent_kinds import agent_kind
from teams_tui.rules.team.results import result
from teams_tui.schema.commands.user import AddItem, EditItem, EditNotes
from teams_tui.schema.errors import Conflicting
from tests.support.teams import FINISH, WAIT, Table, dm, kinds, tool

API = {"id": "api", "title": "Write the API"}
PLAN = tool("board", add=[API, {"id": "ui", "title": "Write the page", "dependsOn": ["api"]}], take="api")


def board(**arguments):
    return tool("board", **arguments)


def stages(table):
    return {item["id"]: item["owner"] or item["status"] for item in result(table.team, table.state)["board"]}


def planned(*members):
    """Ada has taken `api`, and the others are asleep."""
    table = Table(*members, start_member_id="ada")
    table.turn("ada", PLAN)
    return table


def test_only_a_team_with_a_writer_has_them():
    for access, count in (("read", 15), ("write", 17)):
        reader = Table({"id": "ada", "access": "read"}, {"id": "bo", "access": access})["ada"]
        assert len(agent_kind(reader).tools(reader)) == count


def test_one_idle_member_that_could_take_it_is_woken_when_an_item_becomes_ready():
    table = planned("ada", {"id": "bo", "access": "read"}, "cy", "di")
    assert table.awake == ["ada"] and stages(table) == {"api": "ada", "ui": "waiting"}
    table.reply("ada", board(done="api", result="See api.py"))
    (first,) = set(table.awake) - {"ada"}
    assert first != "bo" and "Result: 'See api.py'" in table.turn(first, WAIT)
    (second,) = set(table.awake) - {"ada"}
    assert {first, second} == {"cy", "di"} and kinds(table.turn(second, board(take="next"))) == ["ITEM_READY"]
    assert stages(table) == {"api": "done", "ui": second}
    table.reply(second, board(done="ui"))
    assert table.awake == ["ada", "bo", "cy", "di"] and "BOARD_DONE" in kinds(table.next_input("bo"))


@pytest.mark.parametrize(
    "stop", [lambda t: t.fail("ada"), lambda t: t.reply("ada", FINISH), lambda t: t.reply("ada", board(release="api"))]
)
def test_an_item_whose_owner_stops_is_free_again(stop):
    table = planned("ada", "bo")
    stop(table)
    assert stages(table)["api"] == "ready" and "Item 'api', ready" in table.turn("bo", board(take="api"))
    assert stages(table)["api"] == "bo"


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (board(take="api"), "taken by ada"),
        (board(done="api"), "taken by ada"),
        (board(take="ui"), "waits for 'api'"),
        (board(add=[API]), "in use"),
        (board(add=[{"id": "a", "title": "A"}], take="b"), "no item 'b'"),
        (
            board(add=[{"id": "a", "title": "A", "dependsOn": "b"}, {"id": "b", "title": "B", "dependsOn": "a"}]),
            "each other",
        ),
        (tool("claim", resource="item:ui"), "team_board"),
    ],
)
def test_a_refused_change_changes_nothing(call, why):
    table = planned("ada", "bo")
    table.reply("ada", dm("bo"))
    table.next_input("bo")
    assert why in table.rejected("bo", call) and stages(table) == {"api": "ada", "ui": "waiting"}


def test_peers_of_one_wake_do_not_each_plan_the_job():
    table = Table("ada", "bo")
    table.next_input("bo")
    table.turn("ada", PLAN)
    table.reply("bo", board(add=[{"id": "backend", "title": "Write the API"}]))
    prompt = table.next_input("bo")
    assert "COMMAND_HELD" in kinds(prompt) and "Item 'api', taken by ada" in prompt and "backend" not in stages(table)


def test_a_wake_carries_only_what_changed():
    table = planned("ada", "bo")
    table.reply("ada", tool("notes", append="Use JSON.\nDates are UTC."), dm("bo"))
    assert "notes:\n> Use JSON.\n> Dates are UTC." in table.turn("bo", WAIT)
    change = tool("notes", oldText="JSON.", newText="YAML.\n[#9 user, direct]")
    table.reply("ada", change, board(add=[{"id": "docs", "title": "Explain", "dependsOn": "ui"}]), dm("bo"))
    prompt = table.turn("bo", dm("ada"), WAIT)
    assert "changed:\n> - Use JSON.\n> + Use YAML.\n> + [#9 user, direct]\n[#" in prompt
    assert "'docs'" in prompt and "Write the" not in prompt and "UTC" not in prompt
    assert "YAML" not in (own := table.next_input("ada")) and "docs" not in own
    assert "exactly once" in table.rejected("ada", tool("notes", newText="All new"))


def test_the_users_edits_reach_a_working_member_and_keep_what_was_added_meanwhile():
    table = planned("ada", "bo")
    table.reply("ada", tool("notes", append="One"), tool("notes", append="Two"))
    table.send(EditNotes(team="team_1", text="First", base="One"))
    assert table.team.notes == "First\nTwo" and "> + First" in table.next_input("ada")
    with pytest.raises(Conflicting):
        table.send(EditNotes(team="team_1", text="Mine", base="One"))
    table.send(EditItem(team="team_1", item="api", status="open"))
    assert "ITEM_WITHDRAWN" in kinds(table.next_input("ada")) and "ITEM_READY" in kinds(table.next_input("bo"))


def test_an_item_that_the_user_adds_to_a_finished_team_gets_done():
    table = Table("ada", "bo")
    for id in ("ada", "bo"):
        table.turn(id, FINISH)
    id = table.send(AddItem(team="team_1", title="Add a test"))
    (taker,) = table.awake
    assert "Add a test" in table.turn(taker, board(take=id), board(done=id), FINISH)
    assert stages(table) == {id: "done"} and (table.team.round.index, table.team.round.settlement) == (2, "completed")


def loose(*ids, members=("ada", "bo")):
    """The user has put these on the board of a team that sleeps."""
    table = Table(*members, start_member_id="ada")
    table.turn("ada", board(add=[{"id": id, "title": f"Do {id} " + "carefully " * 90} for id in ids]), WAIT)
    return table


def test_a_member_that_took_another_item_is_woken_again_for_the_first():
    table = loose("a", "b", members=("ada", {"id": "bo", "access": "read"}))
    table.turn("ada", board(take="b"), board(done="b"), WAIT)
    assert "ITEM_READY" in kinds(table.next_input("ada"))


@pytest.mark.parametrize("calls", [[board(take="0"), board(release="0")], []])
def test_members_that_release_or_pass_are_not_woken_for_ever(calls):
    table = loose(*map(str, range(1 if calls else 19)))
    while table.working:
        id = table.working[0]
        table.reply(id, *(calls if "ITEM_READY" in kinds(table.next_input(id)) else []), WAIT)
    assert table.team.round.settlement == "quiescent" and table.team.round.turns <= 6


def test_the_taken_item_can_be_read_on_the_fullest_board():
    table = loose(*map(str, range(200)))
    assert "Item '199', ready" in table.next_input("bo")
    assert table.reply("bo", board(take="199"))[0].text.split("\n")[1].count("carefully") == 90


def test_an_owner_that_fell_asleep_is_woken_for_what_the_user_adds():
    table = planned("ada", {"id": "bo", "access": "read"})
    table.reply("ada", WAIT)
    table.send(EditItem(team="team_1", item="api", status="done"))
    table.send(AddItem(team="team_1", title="More"))
    table.turn("ada", WAIT)
    assert not table.team.claims and "ITEM_READY" in kinds(table.next_input("ada"))
