"""What earlier releases stored must open, whole. The files in `stored/` never change; a new format adds its own."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

from teams_tui.config.home import Home
from teams_tui.journal import database
from teams_tui.journal.codec import UPGRADES
from teams_tui.journal.journal import Journal
from teams_tui.rules.team.audit import verify_audit
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.stored import EVENT_TYPES, STORED_NAMES
from teams_tui.schema.events.team import Posted
from tests.support.model_server import ModelServer
from tests.support.project import Project

STORED = Path(__file__).with_name("stored")
RESULT = json.loads((STORED / "format-1.result.json").read_text())


def stored_fields():
    """For every event, by its stored name, and every type inside one: its fields, and whether each is required."""
    found, kinds = {}, list(EVENT_TYPES.values())
    while kinds:
        kind = kinds.pop()
        if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
            kinds += get_args(kind)
        elif (name := STORED_NAMES.get(kind, kind.__name__)) not in found:
            found[name] = {field: about.is_required() for field, about in kind.model_fields.items()}
            kinds += [field.annotation for field in kind.model_fields.values()]
    return found


def descendants(kind):
    return {below for child in kind.__subclasses__() for below in (child, *descendants(child))}


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.fixture
def project(tmp_path):
    with ModelServer(lambda request: request.text) as server, closing(Project(tmp_path, server)) as project:
        project.session = Home.locate(project.environ).sessions(project.root) / RESULT["session"]
        project.session.mkdir()
        with closing(sqlite3.connect(project.session / database.FILE)) as journal, journal:
            journal.executescript((STORED / "format-1.sql").read_text())
            # A team's events are under its hash chain, so they keep the old path.
            move = "UPDATE events SET data = replace(data, '/tmp/stored/shop', ?) WHERE type != 'TeamStarted'"
            journal.execute(move, (str(project.root),))
        yield project


def test_a_session_of_format_1_is_listed_shown_audited_and_resumed(project):
    assert project.cli("sessions", "--json").json[0]["title"] == "Write the three files"
    assert holds(project.cli("show", "--json").json, RESULT)
    assert "ball 6!" in project.cli("show", "--markdown").out
    assert "intact" in project.cli("audit").out

    resumed = project.cli("resume", "--json").json

    assert all(said in resumed["runs"][1]["tasks"]["later"]["result"] for said in ("Reading it.", "# shop"))
    assert all(said in resumed["answer"] for said in ("I will start both.", "run_2 is completed"))


def test_the_audit_of_format_1_gives_the_same_head_whatever_the_defaults_have_become(project, monkeypatch):
    monkeypatch.setattr(Posted.model_fields["passive"], "default", True)
    Posted.model_rebuild(force=True)
    try:
        with closing(Journal(project.session)) as journal:
            (chain,) = verify_audit(journal.events(), journal.rows())
    finally:
        monkeypatch.undo()
        Posted.model_rebuild(force=True)
    assert (chain.problem, chain.head) == (None, RESULT["teams"][0]["auditHead"])


def test_a_change_to_a_stored_row_of_format_1_is_found(project):
    with closing(sqlite3.connect(project.session / database.FILE)) as journal, journal:
        journal.execute("UPDATE events SET data = replace(data, 'ball 3', 'ball 9') WHERE type = 'Posted'")
    audit = project.cli("audit")
    assert audit.code == 1 and "(Posted) was changed" in audit.out


def test_a_journal_is_read_with_nothing_else_imported(project):
    code = (
        "import sys, pathlib, teams_tui.journal.journal as j; print(len(j.Journal(pathlib.Path(sys.argv[1])).events()))"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code, project.session])) > 100


def test_every_event_has_a_stored_name():
    assert {kind for kind in descendants(Event) if not kind.__subclasses__()} == set(STORED_NAMES)


def test_a_stored_type_keeps_its_fields_or_has_an_upgrader_and_new_fields_have_defaults():
    now, abstract = stored_fields(), {kind.__name__ for kind in descendants(Event) if kind.__subclasses__()}
    for kind, fields in json.loads((STORED / "format-1.fields.json").read_text()).items():
        if kind not in UPGRADES and kind not in abstract:
            assert set(fields) <= set(now[kind]), f"{kind} needs a new name and an upgrader"
            assert not [name for name, required in now[kind].items() if required and name not in fields]


def test_a_migration_runs_once_and_one_that_fails_changes_nothing(project, monkeypatch):
    released, change = database.MIGRATIONS, "UPDATE listing SET title = title || '!';"

    def title():
        with closing(sqlite3.connect(project.session / database.FILE)) as journal:
            return journal.execute("SELECT title FROM listing").fetchone()[0]

    monkeypatch.setattr(database, "MIGRATIONS", (*released, f"{change} NOT SQL;"))
    with pytest.raises(database.JournalError):
        Journal(project.session)
    assert title() == "Write the three files"
    monkeypatch.setattr(database, "MIGRATIONS", (*released, change))
    for _ in range(2):
        Journal(project.session).close()
    assert title() == "Write the three files!"
