import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from teams_tui.schema.errors import UserError
from teams_tui.workspace.git.refs import ref_name
from teams_tui.workspace.store import scan
from teams_tui.workspace.worktrees.worktree import Worktree
from tests.support.git import commit_all, files_in, git, make_repository, put

REF = ref_name("saved")


def save(tree):
    return tree.save(REF, "Work", tree.survey())


def saved_paths(repo, tree):
    return {change.path for change in repo.changes(tree.start.commit, save(tree))}


def add_submodule(root, source, path):
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", source, path)
    git(root, "-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init", "--recursive")
    commit_all(root)


def test_a_new_worktree_is_clean_has_the_users_history_and_leaves_no_trace(root, base, worktree):
    git(root, "tag", "v1")
    tree = worktree(base)
    assert files_in(tree.path) == files_in(root)
    assert git(tree.path, "status", "--short") == "" == git(tree.path, "diff", "main")
    assert git(tree.path, "describe", "--tags") == "v1"
    assert save(tree) == base
    tree.remove()
    tree.remove()
    assert list(tree.path.parent.iterdir()) == [] and len(git(root, "worktree", "list").splitlines()) == 1


def test_an_edit_that_keeps_size_and_time_is_saved(repo, tree):
    times = (tree.path / "b.txt").stat()
    put(tree.path, {"b.txt": "BEE\n"})
    os.utime(tree.path / "b.txt", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert saved_paths(repo, tree) == {"b.txt"}
    assert save(tree) == save(tree)


def test_work_is_saved_whatever_the_agent_did_with_git(repo, root, tree):
    git(tree.path, "switch", "-qc", "agents-own")
    put(tree.path, {"committed.txt": "1"})
    commit_all(tree.path)
    git(tree.path, "update-index", "--assume-unchanged", "b.txt")
    put(tree.path, {"b.txt": "hidden", "loose.txt": "2", "build/out": "ignored", "git~1": "a name that git refuses"})
    (tree.git_dir.folder / "index.lock").touch()
    assert saved_paths(repo, tree) == {"committed.txt", "b.txt", "loose.txt", "git~1"}
    assert git(root, "branch", "--list") == "* main"


def test_the_files_of_nested_repositories_are_saved(repo, tree):
    (tree.path / "b.txt").unlink()
    make_repository(tree.path / "b.txt", {"was-a-file": "1"})
    make_repository(tree.path / "lib", {"lib.py": "2"})
    put(make_repository(tree.path / "lib/inner", {}), {"new.py": "3"})
    make_repository(tree.path / "empty", {})
    assert saved_paths(repo, tree) == {"b.txt", "b.txt/was-a-file", "lib/lib.py", "lib/inner/new.py"}


def test_saving_runs_nothing_that_the_agent_wrote(repo, root, tree, worktree, tmp_path):
    for key, value in {"clean": "sh tidy.sh", "smudge": "sh tidy.sh", "required": "true"}.items():
        git(root, "config", f"filter.tidy.{key}", value)
    script = f"touch '{tmp_path}/ran'; cat"
    own = make_repository(tree.path / "own", {"file": "1"})
    git(own, "config", "core.fsmonitor", script)
    git(own, "config", "filter.own.clean", script)
    put(tree.path, {".git": f"gitdir: {own}/.git\n", "tidy.sh": script, ".gitattributes": "* filter=tidy\n"})
    put(own, {".gitattributes": "* filter=own\n", "file": "2"})
    assert {"tidy.sh", "own/file"} <= saved_paths(repo, tree)
    worktree(save(tree), "next")
    tree.remove()
    assert not (tmp_path / "ran").exists() and not tree.path.exists()


def test_small_ignored_files_are_there_unless_they_are_secret_or_built_and_are_never_saved(repo, root, base, worktree):
    put(root, {".git/info/exclude": "CLAUDE.md\n.claude/\n_version.py\n*.pyc\nMakefile\n"})
    given = {"CLAUDE.md": "rules", ".claude/skills/a/SKILL.md": "steps", "src/_version.py": "1"}
    put(root, given | {".env": "KEY=1", ".claude/.env": "KEY=2", "build/out": "", "src/c.pyc": "", "Makefile": ""})
    tree = worktree(base)
    assert files_in(root).keys() - files_in(tree.path).keys() == {".env", ".claude/.env", "build/out", "src/c.pyc"}
    assert git(tree.path, "status", "--short") == ""
    put(tree.path, {".gitignore": None, "CLAUDE.md": "changed"})
    assert saved_paths(repo, tree) == {".gitignore"} and tree.survey().aside == ["CLAUDE.md"]


def test_further_ignored_files_can_be_named(repo, root, base, worktree):
    put(root, {".env": "KEY=1", "src/.env": "KEY=2", "build/deep/x": "x", "build/link": Path("deep")})
    make_repository(root / "build/clone", {"y": "y"})
    tree = worktree(base, globs=[".env*", "bui*/", "absent"])
    assert files_in(root).keys() - files_in(tree.path).keys() == {"src/.env"}
    put(tree.path, {".gitignore": None, ".env": "KEY=3"})
    assert saved_paths(repo, tree) == {".gitignore"}


def test_a_large_untracked_file_is_there_but_in_no_commit(repo, root, snapshot, worktree, monkeypatch):
    monkeypatch.setattr(scan, "_THRIFT", ((0, 1000),))
    put(root, {"tracked.bin": "t" * 2000})
    commit_all(root)
    put(root, {"data/big.bin": "x" * 2000})
    tree = worktree(base := snapshot())
    assert files_in(tree.path) == files_in(root) and save(tree) == base
    assert [name for name in repo.git.names("ls-tree", "-rz", "--name-only", base) if ".bin" in name] == [
        "logo.bin",
        "tracked.bin",
    ]


def test_a_rule_that_the_agent_adds_hides_no_work_but_one_that_it_drops_shows_some(repo, tree):
    put(tree.path, {".gitignore": "src/\ndist/\n", "src/new.txt": "", "build/x": "", ".env": "", "dist/made.js": ""})
    put(tree.path, {"Makefile": "", "test/fixtures/node_modules/a": ""})
    assert saved_paths(repo, tree) == {".gitignore", "src/new.txt", ".env", "Makefile", "test/fixtures/node_modules/a"}


def test_ignored_files_are_not_copied_through_a_link(root, base, task, worktree, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    linked = task(base, {"build": tmp_path / "elsewhere"})
    put(root, {"build/x": "x"})
    worktree(linked, globs=["build"])
    assert files_in(tmp_path / "elsewhere") == {}


def test_submodules_are_usable_offline_and_edits_in_them_are_saved(repo, root, snapshot, worktree, tmp_path):
    library = make_repository(tmp_path / "sources/library", {"lib.py": "old\n", "build/tracked": "kept"})
    add_submodule(library, make_repository(tmp_path / "sources/inner", {"inner.py": "old\n"}), "inner")
    add_submodule(root, library, "vendor/lib")
    shutil.rmtree(tmp_path / "sources")
    put(root, {"vendor/lib/mine.py": "uncommitted"})
    tree = worktree(snapshot())
    assert files_in(tree.path) == files_in(root)
    put(tree.path, {"vendor/lib/lib.py": "new\n", "vendor/lib/inner/inner.py": "new\n"})
    assert saved_paths(repo, tree) == {"vendor/lib/inner/inner.py", "vendor/lib/lib.py"}


def test_files_put_in_a_submodule_that_is_not_checked_out_are_saved(repo, root, snapshot, task, tmp_path):
    add_submodule(root, make_repository(tmp_path / "library", {"lib.py": "old\n"}), "lib")
    git(root, "submodule", "deinit", "-q", "lib")
    assert task(base := snapshot(), {}) == base
    assert [change.path for change in repo.changes(base, task(base, {"lib/new.py": "new"}))] == ["lib/new.py"]


def test_unsaved_work_is_noticed_and_never_replaced(repo, base, tree, worktree):
    put(tree.path, {"build/out": "ignored"})
    assert not tree.has_unsaved()
    put(tree.path, {"b.txt": "half done"})
    with pytest.raises(UserError, match="not saved"):
        worktree(base)
    save(tree)
    assert not tree.has_unsaved()
    repo.refs.delete(REF)
    assert tree.has_unsaved()
    assert (worktree(save(tree)).path / "b.txt").read_text() == "half done"


def test_a_half_removed_worktree_is_replaced_and_never_saved(root, base, tree, worktree):
    put(tree.record, {"start.json": None})
    put(tree.path, {"a.txt": None})
    with pytest.raises(UserError, match="never fully made"):
        save(tree)
    assert files_in(worktree(base).path) == files_in(root)


def test_a_worktree_that_the_user_deleted_can_be_made_again(root, base, tree, worktree):
    shutil.rmtree(tree.path)
    assert files_in(worktree(base).path) == files_in(root)


def test_a_folder_that_is_not_ours_is_left_alone(repo, base, worktree, tmp_path):
    put(tmp_path, {"trees/other/notes.txt": "mine"})
    with pytest.raises(UserError, match="not saved"):
        worktree(base, "other")
    with pytest.raises(UserError, match="left alone"):
        Worktree(repo, tmp_path / "trees/other").remove()
    assert (tmp_path / "trees/other/notes.txt").read_text() == "mine"


@pytest.mark.skipif(os.geteuid() == 0, reason="permissions do not bind root")
def test_an_unreadable_folder_fails_the_save_but_can_be_removed(tree):
    put(tree.path, {"closed/work.txt": "work"})
    (tree.path / "closed").chmod(0)
    with pytest.raises(UserError, match="closed"):
        save(tree)
    tree.remove()
    assert not tree.path.exists()


def test_many_tasks_work_on_one_repository_at_once(repo, base, task):
    with ThreadPoolExecutor(12) as pool:
        commits = list(pool.map(lambda number: task(base, {f"{number}.txt": str(number)}), range(12)))
    assert {change.path for change in repo.changes(base, repo.merge(commits).commit)} == {f"{n}.txt" for n in range(12)}


def test_members_that_amend_its_record_at_once_lose_nothing(tree):
    names = [f"file{number}" for number in range(200)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(tree.save_too, names))
    assert set(tree.start.named) == set(names)
