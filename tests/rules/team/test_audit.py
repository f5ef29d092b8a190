import itertools

import pytest

from teams_tui.rules.team.audit import verify_audit
from teams_tui.rules.team.results import result
from teams_tui.schema.events.entries import Entry
from teams_tui.schema.events.session import SessionOpened
from teams_tui.schema.events.stored import encode
from teams_tui.schema.events.team import Posted, RoundEnded, TeamEvent
from tests.support.teams import BLOCK, FINISH, WAIT, Table, dm, say


@pytest.fixture(scope="module")
def table():
    table = Table("ada", "bo")
    table.turn("ada", say("pg"), dm("bo", "secret"), WAIT)
    table.rest()
    table.tell("ada", "Again")
    table.turn("ada", FINISH)
    table.turn("ada", text="Report")
    return table


def audit(records):
    return verify_audit(records, list(map(encode, records)))


def problems(records):
    return [chain.problem for chain in audit(records) if chain.problem]


def places(records, kind=TeamEvent):
    return [index for index, record in enumerate(records) if isinstance(record.event, kind)]


def test_each_round_has_a_sound_chain_that_survives_storage(table):
    stored = [
        record._replace(event=type(record.event).model_validate_json(record.event.model_dump_json()))
        for record in table.records
        if not isinstance(record.event, Entry)
    ]
    first, second = audit(stored)
    assert (first.round, first.problem, second.round, second.problem) == (1, None, 2, None)
    shown = result(table.team, table.state)
    assert (second.head, second.count) == (shown["auditHead"], shown["counts"]["events"])
    assert "secret" not in repr([first, second])


def test_an_edited_body_or_time_is_found(table):
    for index in places(table.records, Posted):
        record = table.records[index]
        edited = record._replace(event=record.event.model_copy(update={"body": "forged"}))
        for forged in (edited, record._replace(at=record.at + 1)):
            (problem,) = problems([*table.records[:index], forged, *table.records[index + 1 :]])
            assert "Posted" in problem


def test_any_removed_event_is_found(table):
    for index in places(table.records):
        assert problems(table.records[:index] + table.records[index + 1 :]), table.records[index]


def test_any_two_neighbours_that_change_places_are_found(table):
    indexes = places(table.records)
    for one, other in itertools.pairwise(indexes):
        records = list(table.records)
        records[one], records[other] = records[other], records[one]
        assert problems(records)


def test_a_tail_of_any_length_cut_from_an_ended_round_is_found(table):
    indexes = places(table.records)
    first_end = indexes.index(places(table.records, RoundEnded)[0])
    for round in (indexes[: first_end + 1], indexes[first_end + 1 :]):
        for keep in range(len(round)):
            gone = set(round[keep:])
            assert problems([record for index, record in enumerate(table.records) if index not in gone]), keep


def test_the_hashes_depend_on_the_sessions_salt(table):
    (index,) = places(table.records, SessionOpened)
    records = list(table.records)
    records[index] = records[index]._replace(event=records[index].event.model_copy(update={"salt": "other"}))
    assert len(problems(records)) == 2


def test_a_round_that_is_under_way_or_parked_is_sound():
    table = Table("ada", "bo")
    for id in ("ada", "bo"):
        table.turn(id, BLOCK)
        (chain,) = audit(table.records)
        assert (chain.ended, chain.problem) == (False, None)
