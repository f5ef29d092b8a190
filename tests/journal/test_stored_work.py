"""Work that format 1 kept in the user's repository can still be shown, applied, undone and resumed."""

import hashlib
import json
import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from teams_tui.config.home import Home
from tests.support.git import git, put

STORED = Path(__file__).with_name("stored") / "format-1-work"
# As the five sessions left them. Git stores `run.bat` with other line ends.
FILES = {
    "a.txt": "applied\n",
    "new.txt": "new\n",
    "b.txt": "in place\n",
    "run.bat": "ONE\r\ntwo\r\n",
    "c.txt": "killed\n",
}


@pytest.fixture
def session(project):
    """Puts a stored session into a project like the one that it ran in, and gives its id."""
    shutil.rmtree(project.root)
    git(project.scratch, "init", "-q", "-b", "main", project.root)
    git(project.root, "fast-import", "--quiet", stdin=(STORED / "repository.export").read_bytes())
    git(project.root, "reset", "-q", "--hard")
    put(project.root, FILES)

    def restore(name):
        dump = (STORED / f"{name}.sql").read_text().replace("/tmp/stored", str(project.scratch))
        id = re.search(r"""'SessionOpened','{"id":"([\w-]+)""", dump)[1]
        (folder := Home.locate(project.environ).sessions(project.root) / id).mkdir()
        with closing(sqlite3.connect(folder / "journal.db")) as journal:
            journal.executescript(dump)
        return id

    return restore


def test_an_apply_is_undone_and_redone(project, session):
    session("applied")
    assert "+applied" in project.cli("diff").out
    assert project.cli("undo").code == 0
    assert project.read("a.txt") == "a\n" and not (project.root / "new.txt").exists()
    project.cli("redo")
    assert (project.read("a.txt"), project.read("new.txt")) == ("applied\n", "new\n")


def test_work_in_place_is_shown_and_undone_with_its_line_ends_and_modes(project, session):
    session("in-place")
    (project.root / "b.txt").chmod(0o600)
    assert "+in place" in project.cli("diff").out
    assert project.cli("undo").code == 0
    assert (project.root / "run.bat").read_bytes() == b"one\r\ntwo\r\n"
    assert (project.read("b.txt"), (project.root / "b.txt").stat().st_mode & 0o777) == ("b\n", 0o600)


def test_work_that_was_never_applied_is_applied_even_after_a_rename(project, session):
    session("unapplied")
    project.root = project.root.rename(project.scratch / "renamed")
    assert project.cli("apply").code == 0
    assert (project.root / "run.bat").read_bytes() == b"ONE\r\ntwo\r\nthree\r\n"
    assert project.read("waiting.txt") == "waiting\n"
    project.cli("undo")
    assert (project.root / "run.bat").read_bytes() == b"ONE\r\ntwo\r\n"


def test_a_write_that_a_kill_left_open_is_shown_and_in_doubt(project, session):
    session("killed")
    assert re.findall(r"^\+\+\+ b/(.*)", project.cli("diff").out, re.MULTILINE) == ["c.txt"]
    assert project.cli("undo").code == 1 and project.read("c.txt") == "killed\n"
    assert project.cli("undo", "--force").code == 0 and project.read("c.txt") == "c\n"


def test_a_linked_worktree_is_resumed_in_with_its_unsaved_files(project, session):
    id = session("in-worktree")
    tree = Path(project.cli("show", "--json").json["tasks"]["a"]["worktree"])
    start = git(project.root, "rev-parse", f"refs/teams-tui/{id}/files")
    git(project.root, "worktree", "add", "-q", "--detach", tree, start)
    record = project.root / ".git/teams-tui" / hashlib.sha256(os.fsencode(tree)).hexdigest()[:32]
    record.mkdir(parents=True)
    shutil.copy2(project.root / ".git/worktrees" / tree.name / "index", record)
    put(tree, {"made.txt": "made\n"})
    git(tree, "add", "made.txt")
    put(record, {"start.json": json.dumps({"commit": start, "copied": [], "disowned": git(tree, "write-tree")})})
    put(tree, {"half.txt": "half\n"})

    assert project.cli("resume", "--json").json["tasks"]["a"]["changed"] == ["half.txt", "whole.txt"]

    assert "2 files" in project.cli("apply").out
    assert len(git(project.root, "worktree", "list").splitlines()) == 1 and not record.parent.exists()
