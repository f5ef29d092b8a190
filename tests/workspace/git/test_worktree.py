import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from teams_tui.schema.base import UserError
from teams_tui.workspace.git import ref_name
from teams_tui.workspace.git.worktree import size
from tests.support.git import commit_all, files_in, git, make_repository, put

REF = ref_name("saved")


def saved_paths(repo, base, tree):
    return {change.path for change in repo.changes(base, repo.save(tree, REF, "Work"))}


def add_submodule(root, source, path):
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", source, path)
    git(root, "-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init", "--recursive")
    commit_all(root)


def test_a_new_worktree_is_clean_and_leaves_no_trace(repo, root, base, tree):
    assert files_in(tree) == files_in(root)
    assert git(tree, "status", "--short") == ""
    assert size(tree) >= sum(len(content) for content, _ in files_in(root).values())
    assert repo.save(tree, REF, "Nothing") == base
    repo.remove_worktree(tree)
    repo.remove_worktree(tree)
    assert not tree.exists() and not (root / ".git/teams-tui").exists()
    assert len(git(root, "worktree", "list").splitlines()) == 1


def test_an_edit_that_keeps_size_and_time_is_saved(repo, base, tree):
    times = (tree / "b.txt").stat()
    put(tree, {"b.txt": "BEE\n"})
    os.utime(tree / "b.txt", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert saved_paths(repo, base, tree) == {"b.txt"}


def test_work_is_saved_whatever_the_agent_did_with_git(repo, root, base, tree):
    git(tree, "switch", "-qc", "agents-own")
    put(tree, {"committed.txt": "1"})
    commit_all(tree)
    git(tree, "update-index", "--assume-unchanged", "b.txt")
    put(tree, {"b.txt": "hidden", "loose.txt": "2", "build/out": "ignored"})
    Path(git(tree, "rev-parse", "--absolute-git-dir"), "index.lock").touch()
    assert saved_paths(repo, base, tree) == {"committed.txt", "b.txt", "loose.txt"}
    assert git(root, "rev-parse", f"{REF}^@") == base


def test_the_files_of_nested_repositories_are_saved(repo, base, tree):
    (tree / "b.txt").unlink()
    make_repository(tree / "b.txt", {"was-a-file": "1"})
    make_repository(tree / "lib", {"lib.py": "2", ".gitignore": "*.o\n"})
    put(make_repository(tree / "lib/inner", {}), {"new.py": "3", "new.o": "ignored"})
    make_repository(tree / "empty", {})
    expected = {"b.txt", "b.txt/was-a-file", "lib/lib.py", "lib/.gitignore", "lib/inner/new.py"}
    assert saved_paths(repo, base, tree) == expected


def test_saving_runs_nothing_that_the_agent_wrote(repo, root, base, tree, tmp_path):
    git(root, "config", "filter.tidy.clean", "sh tidy.sh")
    git(root, "config", "filter.tidy.smudge", "sh tidy.sh")
    git(root, "config", "filter.tidy.required", "true")
    script = f"touch '{tmp_path}/ran'; cat"
    own = make_repository(tree / "own", {"file": "1"})
    git(own, "config", "core.fsmonitor", script)
    git(own, "config", "filter.own.clean", script)
    put(tree, {".git": f"gitdir: {own}/.git\n", "tidy.sh": script, ".gitattributes": "* filter=tidy\n"})
    put(own, {".gitattributes": "* filter=own\n", "file": "2"})
    assert {"tidy.sh", "own/file"} <= saved_paths(repo, base, tree)
    repo.add_worktree(tmp_path / "next", repo.refs(REF)[REF])
    repo.remove_worktree(tree)
    assert not (tmp_path / "ran").exists() and not tree.exists()


def test_copied_ignored_files_are_there_but_never_saved(repo, root, base, tmp_path):
    put(root, {".env": "KEY=1", "src/.env": "KEY=2", "build/deep/x": "x", "build/link": Path("deep")})
    make_repository(root / "build/clone", {"y": "y"})
    tree = tmp_path / "tree"
    repo.add_worktree(tree, base, copy_ignored=[".env*", "bui*/", "absent"])
    assert files_in(root).keys() - files_in(tree).keys() == {"src/.env"}
    put(tree, {".gitignore": None, ".env": "KEY=3"})
    assert saved_paths(repo, base, tree) == {".gitignore"}


def test_ignored_files_are_not_copied_through_a_link(repo, root, base, task, tmp_path):
    put(root, {"build/x": "x"})
    (tmp_path / "elsewhere").mkdir()
    repo.add_worktree(tmp_path / "tree", task(base, {"build": tmp_path / "elsewhere"}), copy_ignored=["build"])
    assert files_in(tmp_path / "elsewhere") == {}


def test_submodules_are_usable_offline_and_edits_in_them_come_back(repo, root, tmp_path):
    library = make_repository(tmp_path / "sources/library", {"lib.py": "old\n", "build/tracked": "kept"})
    add_submodule(library, make_repository(tmp_path / "sources/inner", {"inner.py": "old\n"}), "inner")
    add_submodule(root, library, "vendor/lib")
    shutil.rmtree(tmp_path / "sources")
    put(root, {"vendor/lib/mine.py": "uncommitted"})
    base, tree = repo.snapshot(ref_name("base")), tmp_path / "tree"
    repo.add_worktree(tree, base)
    assert files_in(tree) == files_in(root)

    put(tree, {"vendor/lib/lib.py": "new\n", "vendor/lib/inner/inner.py": "new\n"})
    commit = repo.save(tree, REF, "Edit")
    git(root, "apply", "--check", stdin=repo.diff(base, commit))
    assert repo.apply(base, commit, ref_name("applied")).files == ("vendor/lib/inner/inner.py", "vendor/lib/lib.py")
    assert git(root / "vendor/lib/inner", "status", "--short") == " M inner.py"


def test_files_put_in_a_submodule_that_is_not_checked_out_are_saved(repo, root, task, tmp_path):
    add_submodule(root, make_repository(tmp_path / "library", {"lib.py": "old\n"}), "lib")
    git(root, "submodule", "deinit", "-q", "lib")
    base = repo.snapshot(ref_name("base"))
    assert task(base, {}) == base
    assert repo.apply(base, task(base, {"lib/new.py": "new"}), ref_name("applied")).files == ("lib/new.py",)


def test_unsaved_work_is_noticed_and_never_replaced(repo, base, tree):
    put(tree, {"build/out": "ignored"})
    assert not repo.has_unsaved(tree)
    put(tree, {"b.txt": "half done"})
    with pytest.raises(UserError, match="not saved"):
        repo.add_worktree(tree, base)
    repo.save(tree, REF, "Work")
    assert not repo.has_unsaved(tree)
    repo.delete_refs(REF)
    assert repo.has_unsaved(tree)
    repo.add_worktree(tree, repo.save(tree, REF, "Work"))
    assert (tree / "b.txt").read_text() == "half done"


def test_a_half_made_worktree_is_replaced_and_never_saved(repo, root, base, tmp_path):
    tree = tmp_path / "tree"
    with pytest.raises(UserError, match="outside repository"):
        repo.add_worktree(tree, base, copy_ignored=["../x"])
    put(tree, {"a.txt": None})
    with pytest.raises(UserError, match="never fully made"):
        repo.save(tree, REF, "Work")
    repo.add_worktree(tree, base)
    assert files_in(tree) == files_in(root)


def test_a_worktree_that_the_user_deleted_can_be_made_again(repo, root, base, tree):
    shutil.rmtree(tree.parent)
    repo.add_worktree(tree, base)
    assert files_in(tree) == files_in(root)
    assert len(git(root, "worktree", "list").splitlines()) == 2


def test_a_folder_that_is_not_ours_is_left_alone(repo, base, tmp_path):
    put(tmp_path, {"other/notes.txt": "mine"})
    with pytest.raises(UserError, match="not saved"):
        repo.add_worktree(tmp_path / "other", base)
    with pytest.raises(UserError, match="left alone"):
        repo.remove_worktree(tmp_path / "other")
    assert (tmp_path / "other/notes.txt").read_text() == "mine"


def test_a_file_that_git_cannot_store_fails_the_save(repo, tree):
    put(tree, {"git~1/work.txt": "work"})
    with pytest.raises(UserError, match=r"git~1/work\.txt"):
        repo.save(tree, REF, "Work")


@pytest.mark.skipif(os.geteuid() == 0, reason="permissions do not bind root")
def test_an_unreadable_folder_fails_the_save_but_can_be_removed(repo, tree):
    put(tree, {"closed/work.txt": "work"})
    (tree / "closed").chmod(0)
    with pytest.raises(UserError, match="closed"):
        repo.save(tree, REF, "Work")
    repo.remove_worktree(tree)
    assert not tree.exists()


def test_many_tasks_work_on_one_repository_at_once(repo, root, base, task):
    with ThreadPoolExecutor(12) as pool:
        commits = list(pool.map(lambda number: task(base, {f"{number}.txt": str(number)}), range(12)))
    assert {change.path for change in repo.changes(base, repo.merge(commits).commit)} == {f"{n}.txt" for n in range(12)}
    assert len(git(root, "worktree", "list").splitlines()) == 1
