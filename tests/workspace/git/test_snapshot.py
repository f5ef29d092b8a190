import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teams_tui.schema.base import UserError
from teams_tui.workspace.git import Repository, ref_name
from tests.support.git import commit_all, files_in, git, make_repository, put

REF = ref_name("snapshot")


def names(root, commit):
    return set(git(root, "ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1])


def test_a_repository_is_found_from_any_of_its_folders(root, tmp_path):
    assert Repository.find(root / "src").root == root
    assert Repository.find(tmp_path) is None


def test_a_snapshot_holds_the_files_as_they_are_despite_a_stale_lock(repo, root):
    put(root, {"b.txt": "staged\n"})
    git(root, "add", "b.txt")
    put(root, {"b.txt": "edited\n", "né w.txt": "new", ".env": "KEY=1", "a.txt": None, ".git/index.lock": ""})
    put(root, {f".git/{REF}.lock": ""})
    commit = repo.snapshot(REF)
    assert names(root, commit) == {".gitignore", "b.txt", "né w.txt", "src/c.txt", "logo.bin"}
    assert git(root, "show", f"{REF}:b.txt") == "edited"
    assert (root / ".git/index.lock").exists()


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_edits_that_the_user_hides_from_git_are_seen(repo, root, flag):
    git(root, "update-index", flag, "b.txt")
    put(root, {"b.txt": "local\n"})
    assert git(root, "show", f"{repo.snapshot(REF)}:b.txt") == "local"


def test_files_outside_a_sparse_checkout_are_not_taken_for_deleted(repo, root, tmp_path):
    git(root, "sparse-checkout", "set", "--sparse-index", "docs")
    assert not (root / "src").exists()
    repo.add_worktree(tmp_path / "tree", repo.snapshot(REF))
    assert (tmp_path / "tree/src/c.txt").read_text() == "sea\n"


def test_a_snapshot_works_in_the_middle_of_the_users_merge(repo, root):
    git(root, "switch", "-qc", "other")
    put(root, {"b.txt": "other\n"})
    commit_all(root)
    git(root, "switch", "-q", "main")
    put(root, {"b.txt": "main\n"})
    commit_all(root)
    with pytest.raises(AssertionError):
        git(root, "merge", "other")
    put(root, {"b.txt": "both\n"})
    assert git(root, "show", f"{repo.snapshot(REF)}:b.txt") == "both"
    assert git(root, "status", "--short") == "UU b.txt"


def test_snapshots_on_one_ref_all_stay_reachable(repo, root):
    def edit_and_snapshot(number):
        put(root, {f"{number}.txt": "new"})
        return repo.snapshot(REF)

    with ThreadPoolExecutor(6) as pool:
        commits = set(pool.map(edit_and_snapshot, range(6)))
    assert commits <= set(git(root, "rev-list", REF).split())
    assert repo.snapshot(REF) == repo.snapshot(REF)


@pytest.mark.parametrize("kind", ["no commits", "linked worktree", "sha256", "split index"])
def test_work_makes_the_round_trip_in_a_project_with(kind, root, tmp_path):
    project = tmp_path / "project"
    if kind == "linked worktree":
        git(root, "worktree", "add", "-q", project)
    elif kind == "sha256":
        git(tmp_path, "init", "-q", "--object-format=sha256", project)
    elif kind == "split index":
        git(make_repository(project, {"x": "x"}), "update-index", "--split-index")
    else:
        make_repository(project, {})
    put(project, {"mine.txt": "mine\n"})
    repo, tree = Repository.find(project), tmp_path / "tree"
    base = repo.snapshot(REF)
    repo.add_worktree(tree, base)
    put(tree, {"mine.txt": (tree / "mine.txt").read_text() + "more\n"})
    repo.apply(base, repo.save(tree, ref_name("task"), "Add"), ref_name("applied"))
    assert files_in(project) == files_in(tree)
    assert (project / "mine.txt").read_text() == "mine\nmore\n"
    assert not (root / "mine.txt").exists()


def test_no_hook_runs_and_only_objects_and_our_refs_are_written(repo, root, task, tmp_path, monkeypatch):
    for hook in ("post-checkout", "post-index-change", "reference-transaction", "pre-commit", "monitor"):
        put(root, {f".git/hooks/{hook}": f"#!/bin/sh\ntouch '{tmp_path}/ran'\n"})
        (root / ".git/hooks" / hook).chmod(0o755)
    for key, value in {"core.fsmonitor": ".git/hooks/monitor", "commit.gpgSign": "true"}.items():
        git(root, "config", key, value)
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "inherited"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "inherited"))

    def users_own():
        return {k: v for k, v in files_in(root / ".git").items() if not k.startswith(("objects/", "refs/teams-tui/"))}

    before = users_own()
    base = repo.snapshot(REF)
    applied = repo.apply(base, task(base, {"b.txt": "new\n"}), ref_name("applied"))
    assert repo.undo(applied.before, applied.after, ref_name("undone")).restored == ("b.txt",)
    assert users_own() == before
    assert not (tmp_path / "ran").exists() and not (tmp_path / "inherited").exists()


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.text() | st.sampled_from(["", "..", "a.lock", "@{", "A", "a", "%41", "a/b", "é" * 300]), unique=True)
)
def test_any_ids_give_valid_and_distinct_refs(ids):
    refs = [ref_name("session", one) for one in ids]
    assert len({ref.lower() for ref in refs}) == len(ids)
    for ref in refs:
        assert ref.count("/") == 3 and len(ref) < 200
        git("/", "check-ref-format", ref)


def test_refs_are_listed_and_deleted_by_whole_parts(repo, base):
    for parts in (("s1", "a"), ("s1", "b"), ("s10", "a")):
        commit = repo.snapshot(ref_name(*parts))
    assert set(repo.refs(ref_name("s1"))) == {ref_name("s1", "a"), ref_name("s1", "b")}
    repo.delete_refs(ref_name("s1"))
    assert repo.refs() == {ref_name("base"): base, ref_name("s10", "a"): commit}
    with pytest.raises(ValueError, match="refs/heads"):
        repo.delete_refs("refs/heads")


def test_a_failure_is_told_in_gits_words(repo, base):
    with pytest.raises(UserError, match="bad object"):
        repo.diff(base, "1" * 40)


@pytest.mark.parametrize(
    ("program", "words"),
    [
        (None, "git was not found. Install git 2.38 or newer."),
        ('[ "$1" = version ] && echo git version 2.34.1 || exit 129', "This is git 2.34.1; install 2.38 or newer."),
    ],
)
def test_a_missing_or_old_git_is_named_as_the_cause(root, tmp_path, program, words):
    if program:
        put(tmp_path, {"bin/git": f"#!/bin/sh\n{program}\n"})
        (tmp_path / "bin/git").chmod(0o755)
    code = "import pathlib, teams_tui.workspace.git as g; g.Repository.find(pathlib.Path())"
    env = {"PATH": str(tmp_path / "bin")}
    done = subprocess.run([sys.executable, "-c", code], cwd=root, env=env, capture_output=True, text=True)
    assert done.stderr.strip().endswith(words)


def test_a_name_that_is_not_utf8_is_reported_as_printable_text(repo, root, base, task):
    if sys.platform == "darwin":
        pytest.skip("macOS refuses such names")
    name = os.fsdecode(b"caf\xe9.txt")
    assert repo.apply(base, task(base, {name: "x"}), ref_name("applied")).files == ("caf\\xe9.txt",)
    assert (root / name).read_text() == "x"
