from teams_tui.workspace.git.history import FileChange, Merge
from tests.support.git import files_in, put


def test_the_end_of_a_diamond_sees_both_branches_and_the_users_uncommitted_file(repo, root, task, snapshot, worktree):
    put(root, {"mine.txt": "mine"})
    untouched = files_in(root)
    top = task(snapshot(), {"top.txt": "top"})
    left = task(top, {"a.txt": "ONE\ntwo\nthree\nfour\nfive\n"})
    right = task(top, {"a.txt": "one\ntwo\nthree\nfour\nFIVE\n"})
    merged = repo.merge([top, left, right])
    assert merged.conflicts == ()
    last = worktree(merged.commit).path
    seen = [(last / name).read_text() for name in ("mine.txt", "top.txt", "a.txt")]
    assert seen == ["mine", "top", "ONE\ntwo\nthree\nfour\nFIVE\n"]
    assert files_in(root) == untouched


def test_a_later_snapshot_merges_with_work_on_an_earlier_one(repo, root, task, snapshot):
    put(root, {"draft.txt": "first\n"})
    work = task(snapshot(), {"b.txt": "work\n"})
    put(root, {"draft.txt": "second\n"})
    merged = repo.merge([snapshot(), work])
    assert merged.conflicts == ()
    assert repo.git.text("show", f"{merged.commit}:draft.txt", f"{merged.commit}:b.txt") == "second\nwork"


def test_conflicts_are_marked_until_an_agent_resolves_them(repo, root, base, task):
    left, right = (task(base, {"b.txt": side, "né w.md": side}) for side in ("left\n", "right\n"))
    merged = repo.merge([left, right, task(base, {"other.txt": "x"})])
    assert merged.conflicts == ("b.txt", "né w.md")
    assert repo.git.text("show", f"{merged.commit}:b.txt") == f"<<<<<<< {left}\nleft\n=======\nright\n>>>>>>> {right}"
    partly = task(merged.commit, {"né w.md": "A conflict looks like this:\n<<<<<<< HEAD\n"})
    assert repo.unresolved(partly, merged.conflicts) == ["b.txt"]
    resolved = task(partly, {"b.txt": "both\n"})
    assert repo.unresolved(resolved, merged.conflicts) == []
    assert repo.merge([left, right, resolved, resolved]) == Merge(resolved)


def test_conflicts_that_have_no_markers_are_described(repo, root, base, task):
    left = task(base, {"logo.bin": b"\0left", "b.txt": None})
    right = task(base, {"logo.bin": b"\0right", "b.txt": "changed\n"})
    merged = repo.merge([left, right])
    assert merged.conflicts == ("b.txt", "logo.bin")
    assert any("b.txt deleted in" in line for line in merged.details)
    assert any("binary files: logo.bin" in line and right in line for line in merged.details)
    assert repo.git.text("show", f"{merged.commit}:b.txt") == "changed"


def test_changes_count_lines_and_name_renames_and_binary_files(repo, root, base, task):
    files = {"a.txt": None, "mov\téd.txt": (root / "a.txt").read_text(), "b.txt": "1\n2\n", "logo.bin": b"\0"}
    assert repo.changes(base, task(base, files)) == [
        FileChange("b.txt", 2, 1, False),
        FileChange("logo.bin", 0, 0, True),
        FileChange("mov\téd.txt", 0, 0, False, renamed_from="a.txt"),
    ]


def test_a_file_set_aside_for_a_folder_is_unresolved_until_it_is_moved(repo, base, task):
    merged = repo.merge([task(base, {"new": "a file"}), task(base, {"new/inside": "in a folder"})])
    (aside,) = repo.unresolved(merged.commit, merged.conflicts)
    assert aside.startswith("new~")
    assert repo.unresolved(task(merged.commit, {aside: None, "new/moved": "a file"}), merged.conflicts) == []
