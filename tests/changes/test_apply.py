import errno
import itertools
import os
import shutil
import sys
from pathlib import Path

import pytest

from teams_tui.schema.errors import Conflicting, InTheWay, Skipped, UserError
from teams_tui.workspace.store import replacing
from tests.support.git import commit_all, files_in, git, make_repository, put
from tests.support.work import Work, exactly


def every_kind(tree):
    shutil.rmtree(tree / "src")
    (tree / "a.txt").rename(tree / "renamed à.txt")
    put(tree, {"b.txt": None, "b.txt/now a folder": "x\n", "src": "now a file", "logo.bin": b"\0\xff\n"})
    put(tree, {"link": Path("logo.bin"), "deep/er/crlf.txt": "a\r\n", ':odd "*\n': "y", "-empty": ""})
    (tree / "logo.bin").chmod(0o755)


def done(root, change):
    work = Work(root, worktree=True)
    work.task(change)
    return work


@pytest.fixture
def wanted(root, tmp_path):
    every_kind(copy := Path(shutil.copytree(root, tmp_path / "copy")))
    return files_in(copy)


def test_every_kind_of_change_is_applied_once_undone_and_redone(root, wanted):
    original, work = exactly(root), done(root, every_kind)
    assert "Applied 11 files" in work.apply() and files_in(root) == wanted
    assert "already applied" in work.apply()
    git(root, "gc", "--quiet", "--prune=now")
    assert "Restored 11 files" in work.undo() and exactly(root) == original
    assert "Nothing to undo" in work.undo()
    assert "Restored 11 files" in work.redo() and files_in(root) == wanted
    assert "Nothing to redo" in work.redo()
    work.undo()
    assert "Applied 11 files" in work.apply()


def test_git_applies_the_patch_whatever_the_users_diff_settings(root, wanted):
    settings = {"diff.noprefix": "true", "diff.external": "false", "color.ui": "always", "diff.x.textconv": "rev"}
    for key, value in {**settings, "diff.context": "0"}.items():
        git(root, "config", key, value)
    put(root, {".git/info/attributes": "* diff=x\n"})
    git(root, "apply", stdin=done(root, every_kind).diff())
    assert files_in(root) == wanted


def test_the_users_edits_commits_permissions_and_index_are_kept(root):
    work = done(root, {"a.txt": "ONE\ntwo\nthree\nfour\nfive\n"})
    put(root, {"a.txt": "one\ntwo\nTHREE\nfour\nfive\n"})
    commit_all(root)
    put(root, {"b.txt": "staged\n"})
    git(root, "add", "b.txt")
    put(root, {"a.txt": "one\ntwo\nTHREE\nfour\nFIVE\n"})
    (root / "a.txt").chmod(0o600)
    assert "1 file (a.txt)" in work.apply()
    assert exactly(root)["a.txt"] == (0o100600, b"ONE\ntwo\nTHREE\nfour\nFIVE\n")
    assert git(root, "status", "--short") == " M a.txt\nM  b.txt"


def test_a_change_follows_a_file_that_the_user_has_renamed(root):
    work = done(root, {"a.txt": "ONE\ntwo\nthree\nfour\nfive\n"})
    (root / "a.txt").rename(root / "moved.txt")
    work.apply()
    assert (root / "moved.txt").read_text().startswith("ONE") and not (root / "a.txt").exists()


@pytest.mark.parametrize(
    ("users", "agents", "named", "refusal"),
    [
        ({"b.txt": "mine\n"}, {"b.txt": "theirs\n"}, "b.txt", Conflicting),
        ({"b.txt": "mine\n"}, {"b.txt": None}, "b.txt", Conflicting),
        ({"logo.bin": b"\0mine"}, {"logo.bin": b"\0theirs"}, "logo.bin", Conflicting),
        ({"new.txt": "untracked"}, {"new.txt": "theirs"}, "new.txt", Conflicting),
        ({"new/untracked.txt": "mine"}, {"new": "a file"}, "new", Conflicting),
        ({".env": "KEY=1"}, {".gitignore": "", ".env": "theirs"}, ".env", InTheWay),
        ({"build/out": "ignored"}, {"build": "a file"}, "build", InTheWay),
        ({".env": Path("src")}, {".gitignore": "", ".env/inside": "theirs"}, ".env/inside", InTheWay),
    ],
)
def test_a_conflict_names_the_file_and_changes_nothing(root, users, agents, named, refusal):
    work = done(root, {"a.txt": "harmless\n", **agents})
    put(root, users)
    before = exactly(root)
    with pytest.raises(refusal, match=f": {named}. Nothing was changed"):
        work.apply()
    assert exactly(root) == before
    if refusal is InTheWay:
        assert f"to keep yours: {named}" in work.apply(keep_mine=True)
        assert (root / "a.txt").read_text() == "harmless\n" and all(
            exactly(root)[name] == before[name] for name in users
        )


def test_a_link_to_the_users_environment_is_no_change(root):
    put(root, {".venv/pyvenv.cfg": "", ".git/info/exclude": ".venv/\n"})

    def link(tree):
        shutil.rmtree(tree / ".venv")
        put(tree, {".venv": root / ".venv", "b.txt": "new\n"})

    assert "1 file (b.txt)" in done(root, link).apply() and not (root / ".venv").is_symlink()


@pytest.mark.parametrize("failing", [1, 4, 7])
def test_a_write_that_fails_midway_is_rolled_back(root, monkeypatch, failing):
    before, work, write, calls = exactly(root), done(root, every_kind), os.replace, itertools.count(1)

    def write_until_full(*paths, **folders):
        if folders and next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*paths, **folders)

    monkeypatch.setattr(os, "replace", write_until_full)
    with pytest.raises(UserError, match="No space left"):
        work.apply()
    assert exactly(root) == before
    assert "Applied" in work.apply()


@pytest.mark.parametrize("moment", ["plan", "_write_draft"])
@pytest.mark.parametrize("name", ["b.txt", "new.txt"])
def test_an_edit_made_during_apply_is_kept(root, monkeypatch, moment, name):
    work = done(root, {"a.txt": "theirs\n", name: "theirs\n"})
    original, carry_on = files_in(root), getattr(replacing, moment)

    def edit_meanwhile(*arguments):
        monkeypatch.undo()
        result = carry_on(*arguments)
        put(root, {name: "just typed\n"})
        return result

    monkeypatch.setattr(replacing, moment, edit_meanwhile)
    with pytest.raises(UserError, match=f"{name} was being edited just now"):
        work.apply()
    assert files_in(root) == {**original, name: (b"just typed\n", False)}


@pytest.mark.parametrize("autocrlf", ["true", "input", "false"])
@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_the_users_line_ends_survive_apply_and_undo(root, autocrlf, end):
    git(root, "config", "core.autocrlf", autocrlf)
    git(root, "config", "core.safecrlf", "true")
    put(root, {"text.txt": b"one" + end + b"two" + end})
    work = done(root, lambda tree: put(tree, {"text.txt": (tree / "text.txt").read_bytes().replace(b"two", b"2")}))
    assert [(change.added, change.removed) for change in work.state.changes["run_1/a"].files] == [(1, 1)]
    work.apply()
    assert (root / "text.txt").read_bytes() == b"one" + end + b"2" + end
    work.undo()
    assert (root / "text.txt").read_bytes() == b"one" + end + b"two" + end


def test_what_a_filter_strips_survives_and_reaches_no_ref(root):
    put(root, {".gitattributes": "*.ipynb filter=strip\n", "n.ipynb": "rate=1\n"})
    git(root, "config", "filter.strip.clean", "sed /^OUTPUT/d")
    commit_all(root)
    put(root, {"n.ipynb": "rate=1\nOUTPUT\n", "notes.txt": "untracked"})
    work = done(
        root, lambda tree: put(tree, {"n.ipynb": (tree / "n.ipynb").read_text().replace("1", "2"), "b.txt": "2"})
    )
    work.apply()
    assert (root / "n.ipynb").read_text() == "rate=2\nOUTPUT\n"
    assert git(root, "diff", "--name-only", "HEAD", work.state.changes["run_1/a"].ref) == "b.txt"


def test_the_ref_holds_a_tasks_own_changes_on_top_of_what_it_built_on(root):
    put(root, {"b.txt": "uncommitted\n"})
    work = Work(root, "a", {"id": "b", "dependsOn": ["a"]}, worktree=True)
    work.task({"first": "1"})
    work.task({"b.txt": "uncommitted\nmore\n"}, "b")
    ref = work.state.changes["run_1/b"].ref
    assert git(root, "show", "--format=", "--numstat", ref) == "1\t0\tb.txt"
    assert git(root, "show", f"{ref}:first") == "1" and git(root, "rev-parse", f"{ref}~2") == git(
        root, "rev-parse", "HEAD"
    )


def test_undo_skips_what_the_user_changed_since_and_force_can_be_redone(root):
    work = done(root, {"a.txt": "agent\n", "b.txt": "agent\n", "new.txt": "agent\n", "logo.bin": None})
    work.apply()
    put(root, {"b.txt": "user\n", "logo.bin/user.txt": "user\n", "src/c.txt": "user\n"})
    with pytest.raises(Skipped, match=r"Restored 2 files \(a.txt, new.txt\).*Skipped 2 files \(b.txt, logo.bin\)"):
        work.undo()
    assert [(root / name).read_text() for name in ("b.txt", "logo.bin/user.txt", "src/c.txt")] == ["user\n"] * 3
    with pytest.raises(Skipped, match=r"Restored 1 file \(b.txt\).*Skipped 1 file \(logo.bin\)"):
        work.undo(force=True)
    work.redo()
    assert (root / "b.txt").read_text() == "user\n"


def test_applying_twice_among_repeated_lines_adds_nothing(root):
    put(root, {"a.txt": "a\nb\na\na\na\nb\n"})
    work = done(root, {"a.txt": "a\nb\nb\na\na\na\nb\n", "logo.bin": None})
    put(root, {"a.txt": "b\na\na\na\nb\n"})
    work.apply()
    put(root, {"b.txt": "edited since\n"})
    assert "already applied" in work.apply()
    assert (root / "a.txt").read_text() == "b\nb\na\na\na\nb\n"


@pytest.mark.parametrize("kind", ["no commits", "linked worktree", "sha256", "split index", "shallow", "sparse"])
def test_work_makes_the_round_trip_in_a_project_with(kind, root, tmp_path):
    project = tmp_path / "project"
    if kind == "linked worktree":
        git(root, "worktree", "add", "-q", project)
    elif kind == "sha256":
        git(tmp_path, "init", "-q", "--object-format=sha256", project)
    elif kind == "split index":
        git(make_repository(project, {"x": "x"}), "update-index", "--split-index")
    elif kind in ("shallow", "sparse"):
        commit_all(root)
        git(tmp_path, "clone", "-q", "--depth=1" if kind == "shallow" else "--sparse", root.as_uri(), project)
    else:
        make_repository(project, {})
    put(project, {"mine.txt": "mine\n"})
    before = files_in(project)

    def change(tree):
        assert git(tree, "status", "--short") == "" and git(tree, "log", "--oneline")
        put(tree, {"mine.txt": (tree / "mine.txt").read_text() + "more\n"})

    work = done(project, change)
    work.apply()
    assert files_in(project) == before | {"mine.txt": (b"mine\nmore\n", False)}
    assert git(project, "show", f"{work.state.changes['run_1/a'].ref}:mine.txt") == "mine\nmore"
    assert not (root / "mine.txt").exists()


@pytest.mark.parametrize("worktree", [True, False])
def test_nothing_of_the_projects_runs_and_only_objects_and_our_refs_are_written(root, tmp_path, monkeypatch, worktree):
    script = f"touch '{tmp_path}/ran'"
    for hook in ("post-checkout", "post-index-change", "reference-transaction", "pre-commit", "monitor"):
        put(root, {f".git/hooks/{hook}": f"#!/bin/sh\n{script}\n"})
        (root / ".git/hooks" / hook).chmod(0o755)
    settings = {"core.fsmonitor": ".git/hooks/monitor", "commit.gpgSign": "true", "filter.x.clean": script}
    settings |= {"hook.a=b.command": script, "hook.a=b.event": "reference-transaction", "merge.x.driver": script}
    for key, value in settings.items():
        git(root, "config", key, value)
    put(root, {".gitattributes": "a.txt filter=x merge=x\n"})
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "inherited"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "inherited"))

    def users_own():
        return {k: v for k, v in files_in(root / ".git").items() if not k.startswith(("objects/", "refs/teams-tui/"))}

    before, work = users_own(), Work(root, worktree=worktree)
    work.task({"a.txt": "ONE\ntwo\nthree\nfour\nfive\n", "b.txt": "new\n"})
    if worktree:
        put(root, {"a.txt": "one\ntwo\nthree\nfour\nFIVE\n"})
    work.apply()
    assert "Restored 2 files" in work.undo()
    assert users_own() == before
    assert not (tmp_path / "ran").exists() and not (tmp_path / "inherited").exists()


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS refuses such names")
@pytest.mark.parametrize("worktree", [True, False])
def test_a_name_that_is_not_utf8_is_reported_as_printable_text(root, worktree):
    name, work = os.fsdecode(b"caf\xe9.txt"), Work(root, worktree=worktree)
    work.task({name: "x"})
    work.apply()
    assert (root / name).read_text() == "x"
    assert "caf\\xe9.txt" in work.undo() and not (root / name).exists()
    assert "caf\\xe9.txt" in work.redo()
