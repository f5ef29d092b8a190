import errno
import shutil
from pathlib import Path

import pytest

from teams_tui.schema.base import UserError
from teams_tui.workspace.git import Conflict, Undone, ref_name, writing
from tests.support.git import commit_all, files_in, git, put

APPLIED, UNDONE = ref_name("applied"), ref_name("undone")


@pytest.fixture
def every_kind(repo, tree):
    """A commit with every kind of change. Its worktree stays, to compare with."""
    shutil.rmtree(tree / "src")
    (tree / "a.txt").rename(tree / "renamed à.txt")
    put(tree, {"b.txt": None, "b.txt/now a folder": "x\n", "src": "now a file", "logo.bin": b"\0\xff\n"})
    put(tree, {"link": Path("logo.bin"), "deep/er/crlf.txt": "a\r\n", ':odd "*\n': "y", "-empty": ""})
    (tree / "logo.bin").chmod(0o755)
    return repo.save(tree, ref_name("task"), "Everything")


def test_every_kind_of_change_is_applied_once_and_undone(repo, root, base, tree, every_kind):
    original = files_in(root)
    assert not repo.is_applied(base, every_kind)
    applied = repo.apply(base, every_kind, APPLIED)
    assert files_in(root) == files_in(tree)
    assert repo.is_applied(base, every_kind)
    assert repo.apply(base, every_kind, APPLIED).files == repo.apply(base, every_kind, ref_name("other")).files == ()
    git(root, "gc", "--quiet", "--prune=now")
    assert repo.undo(applied.before, applied.after, UNDONE) == Undone(applied.files, ())
    assert files_in(root) == original and not (root / "deep").exists()
    assert repo.undo(applied.before, applied.after, UNDONE) == Undone((), ())
    assert repo.apply(base, every_kind, APPLIED).files == applied.files


def test_git_applies_the_patch_whatever_the_users_diff_settings(repo, root, base, tree, every_kind):
    settings = {"diff.noprefix": "true", "diff.external": "false", "color.ui": "always", "diff.x.textconv": "rev"}
    for key, value in {**settings, "diff.context": "0"}.items():
        git(root, "config", key, value)
    put(root, {".git/info/attributes": "* diff=x\n"})
    git(root, "apply", stdin=repo.diff(base, every_kind))
    assert files_in(root) == files_in(tree)


def test_the_users_edits_commits_and_index_are_kept(repo, root, base, task):
    commit = task(base, {"a.txt": "ONE\ntwo\nthree\nfour\nfive\n"})
    put(root, {"a.txt": "one\ntwo\nTHREE\nfour\nfive\n"})
    commit_all(root)
    put(root, {"b.txt": "staged\n"})
    git(root, "add", "b.txt")
    put(root, {"a.txt": "one\ntwo\nTHREE\nfour\nFIVE\n"})
    (root / "a.txt").chmod(0o600)
    assert repo.apply(base, commit, APPLIED).files == ("a.txt",)
    assert (root / "a.txt").read_text() == "ONE\ntwo\nTHREE\nfour\nFIVE\n"
    assert (root / "a.txt").stat().st_mode & 0o777 == 0o600
    assert git(root, "status", "--short") == " M a.txt\nM  b.txt"


@pytest.mark.parametrize(
    ("users", "agents", "named"),
    [
        ({"b.txt": "mine\n"}, {"b.txt": "theirs\n"}, "b.txt"),
        ({"b.txt": "mine\n"}, {"b.txt": None}, "b.txt"),
        ({"logo.bin": b"\0mine"}, {"logo.bin": b"\0theirs"}, "logo.bin"),
        ({"new.txt": "untracked"}, {"new.txt": "theirs"}, "new.txt"),
        ({"new/untracked.txt": "mine"}, {"new": "a file"}, "new"),
        ({".env": "KEY=1"}, {".gitignore": "", ".env": "theirs"}, ".env"),
        ({"build/out": "ignored"}, {"build": "a file"}, "build"),
        ({".env": Path("src")}, {".gitignore": "", ".env/inside": "theirs"}, ".env/inside"),
    ],
)
def test_a_conflict_names_the_file_and_changes_nothing(repo, root, base, task, users, agents, named):
    commit = task(base, {"a.txt": "harmless\n", **agents})
    put(root, users)
    before = files_in(root)
    with pytest.raises(Conflict, match="Nothing was changed") as raised:
        repo.apply(base, commit, APPLIED)
    assert raised.value.files == (named,)
    assert files_in(root) == before
    assert not repo.is_applied(base, commit)


@pytest.mark.parametrize("failing", [1, 4, 7, 13])
def test_a_write_that_fails_midway_is_rolled_back(repo, root, base, every_kind, monkeypatch, failing):
    before, folders, move, moves = files_in(root), set(root.iterdir()), shutil.move, []

    def move_until_full(source, target):
        moves.append(target)
        if len(moves) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        move(source, target)

    monkeypatch.setattr(shutil, "move", move_until_full)
    with pytest.raises(UserError, match="No space left"):
        repo.apply(base, every_kind, APPLIED)
    assert (files_in(root), set(root.iterdir())) == (before, folders)
    assert repo.apply(base, every_kind, APPLIED).files


@pytest.mark.parametrize(("module", "moment"), [(writing, "blocked"), (shutil, "move")])
@pytest.mark.parametrize("name", ["b.txt", "new.txt"])
def test_an_edit_made_during_apply_is_kept(repo, root, base, task, monkeypatch, module, moment, name):
    commit = task(base, {"a.txt": "theirs\n", name: "theirs\n"})
    original, carry_on = files_in(root), getattr(module, moment)

    def edit_first(*args):
        result = carry_on(*args)
        put(root, {name: "just typed\n"})
        return result

    monkeypatch.setattr(module, moment, edit_first)
    with pytest.raises(Conflict, match=f"edited just now: {name}"):
        repo.apply(base, commit, APPLIED)
    assert files_in(root) == {**original, name: (b"just typed\n", False)}


@pytest.mark.parametrize("autocrlf", ["true", "input", "false"])
@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_the_users_line_ends_survive_apply_and_undo(repo, root, tmp_path, autocrlf, end):
    git(root, "config", "core.autocrlf", autocrlf)
    git(root, "config", "core.safecrlf", "true")
    put(root, {"text.txt": b"one" + end + b"two" + end})
    base, tree = repo.snapshot(ref_name("base")), tmp_path / "tree"
    repo.add_worktree(tree, base)
    put(tree, {"text.txt": (tree / "text.txt").read_bytes().replace(b"two", b"2")})
    commit = repo.save(tree, ref_name("task"), "Edit")
    assert [(change.added, change.removed) for change in repo.changes(base, commit)] == [(1, 1)]
    applied = repo.apply(base, commit, APPLIED)
    assert (root / "text.txt").read_bytes() == b"one" + end + b"2" + end
    repo.undo(applied.before, applied.after, UNDONE)
    assert (root / "text.txt").read_bytes() == b"one" + end + b"two" + end


def test_undo_skips_what_the_user_changed_since_and_saves_the_rest_first(repo, root, base):
    put(root, {"a.txt": "agent\n", "b.txt": "agent\n", "new.txt": "agent\n", "logo.bin": None})
    after = repo.snapshot(ref_name("after"))
    put(root, {"b.txt": "user\n", "logo.bin/user.txt": "user\n", "src/c.txt": "user\n"})
    assert repo.undo(base, after, UNDONE) == Undone(("a.txt", "new.txt"), ("b.txt", "logo.bin"))
    assert [(root / name).read_text() for name in ("b.txt", "logo.bin/user.txt", "src/c.txt")] == ["user\n"] * 3
    assert (root / "a.txt").read_text().startswith("one") and not (root / "new.txt").exists()
    assert git(root, "show", f"{UNDONE}:new.txt") == "agent"


def test_undo_keeps_the_users_ignored_files_when_an_agent_dropped_the_rule(repo, root):
    put(root, {".env": "KEY=1", "build/out": "built"})
    original, before = files_in(root), repo.snapshot(ref_name("before"))
    put(root, {".gitignore": None, ":new.txt": "agent"})
    undone = repo.undo(before, repo.snapshot(ref_name("after")), UNDONE)
    assert undone == Undone((".gitignore", ":new.txt"), (".env", "build/out"))
    assert files_in(root) == original


def test_applying_twice_among_repeated_lines_adds_nothing(repo, root, task):
    put(root, {"a.txt": "a\nb\na\na\na\nb\n"})
    base = repo.snapshot(ref_name("base"))
    commit = task(base, {"a.txt": "a\nb\nb\na\na\na\nb\n"})
    put(root, {"a.txt": "b\na\na\na\nb\n"})
    repo.apply(base, commit, APPLIED)
    put(root, {"b.txt": "edited since\n"})
    assert repo.apply(base, commit, APPLIED).files == ()
    assert (root / "a.txt").read_text() == "b\nb\na\na\na\nb\n"
