import pytest

from teams_tui.rules.agent_kinds import why_not_write
from tests.support.teams import FINISH, WAIT, Table, bodies, claim, group, kinds, say, tool


def test_a_claim_has_one_owner_and_ends_the_turn_with_the_answer():
    table = Table.busy()
    assert len(table.reply("ada", claim("db"), say("I own it"))) == 1
    table.reply("bo", claim("db"))
    assert kinds(table.next_input("ada")) == ["CLAIM_ACQUIRED"]
    prompt = table.next_input("bo")
    assert (kinds(prompt), bodies(prompt)) == (["CLAIM_REJECTED"], ["'db' is owned by ada."])
    table.own("ada", "db")
    table.own("bo", "DB")


def test_only_the_owner_releases_and_that_wakes_nobody():
    table = Table.busy()
    table.own("ada", "db")
    table.reply("cy", WAIT)
    assert "no claim on 'db'" in table.rejected("bo", tool("release", resource="db"))
    table.reply("ada", tool("release", resource="db"))
    assert table.awake == ["ada", "bo"]
    table.reply("bo", claim("db"))
    assert "has since released it" in table.next_input("bo")
    table.own("bo", "db")
    assert "ada no longer owns 'db' (released-by-owner)" in table.rest()["cy"]


@pytest.mark.parametrize("reason", ["member-finished", "member-errored"])
def test_a_member_that_stops_loses_all_its_claims(reason):
    table = Table.busy()
    table.own("ada", "db")
    table.own("ada", "ui")
    table.reply("ada", FINISH) if reason == "member-finished" else table.fail("ada")
    assert table.rest()["bo"].count(reason) == 2 and not table.team.claims


@pytest.mark.parametrize("resource", ["path:src/db", "path:./src/db/", "path: src/db/**"])
def test_a_path_claim_stops_other_members_writing_there(resource):
    table = Table.busy()
    table.own("ada", resource)
    assert "ada has claimed" in why_not_write(table["bo"], "src/db/schema.sql")
    assert why_not_write(table["bo"], "src/db")
    assert why_not_write(table["bo"], "src/dbx/a.py") is None
    assert why_not_write(table["ada"], "src/db/schema.sql") is None
    table.reply("ada", FINISH)
    assert why_not_write(table["bo"], "src/db/schema.sql") is None


@pytest.mark.parametrize("resource", ["path:src", "path:src/db/a.sql", "path:.", "path:./src/db"])
def test_overlapping_paths_cannot_have_two_owners(resource):
    table = Table.busy()
    table.own("ada", "path:src/db")
    table.reply("bo", claim(resource))
    assert bodies(table.next_input("bo")) == ["'path:src/db' is owned by ada."]


@pytest.mark.parametrize("resource", ["path:/shop/src", "path:../src", "path:src/*.py"])
def test_a_path_claim_that_would_protect_nothing_bounces(resource):
    assert "relative to your working directory" in Table.busy().rejected("ada", claim(resource))


def opening(*members, **fields):
    table = Table(*members, **fields)
    for id in table.awake:
        table.next_input(id)
    return table


def test_peers_of_one_wake_that_make_different_things_are_held_once_and_wake_in_turn():
    table = opening("ada", "bo", "cy", "di")
    table.reply("ada", claim("poll-db"))
    table.reply("bo", claim("db-vote"))
    table.reply("cy", group("voters", "di"), say("not run"))
    table.reply("di", claim("poll-db"))
    assert list(table.team.claims) == ["poll-db"] and not table.team.channels
    assert table.awake == ["ada", "bo", "di"] and kinds(table.next_input("di")) == ["CLAIM_REJECTED"]
    prompt = table.next_input("bo")
    assert kinds(prompt) == ["COMMAND_HELD"] and "Claim 'poll-db': ada" in prompt
    table.reply("bo", group("backstage", "cy"))
    assert "cy" not in table.awake
    table.next_input("bo")
    assert "backstage" in table.turn("cy", group("voters", "di"))
    assert list(table.team.channels) == ["backstage", "voters"]


def test_the_next_held_member_wakes_when_the_one_before_is_cancelled():
    table = opening()
    for id in ("ada", "bo", "cy"):
        table.reply(id, claim(f"{id}-poll"))
    table.cancel("bo")
    table.close("bo")
    assert "COMMAND_HELD" in kinds(table.next_input("cy"))


def test_nothing_is_held_for_a_path_an_unseeable_group_or_what_the_member_has_seen():
    table = Table("ada", "bo", "cy", "di")
    table.next_input("bo")
    table.next_input("cy")
    table.turn("ada", group("den", "di"))
    table.own("bo", "db")
    table.own("cy", "path:src")
    table.next_input("di")
    table.own("di", "ui")
    assert not table.notices("COMMAND_HELD")


def test_members_woken_by_different_envelopes_are_not_held():
    table = Table.busy()
    table.own("ada", "db")
    table.own("bo", "ui")
    assert not table.notices("COMMAND_HELD")
