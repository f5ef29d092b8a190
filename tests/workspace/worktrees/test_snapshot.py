from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teams_tui.schema.errors import UserError
from teams_tui.workspace.git.checkout import Checkout
from teams_tui.workspace.git.refs import ref_name
from tests.support.git import commit_all, git, put

REF = ref_name("base")


def names(repo, commit):
    return set(repo.git.names("ls-tree", "-r", "-z", "--name-only", commit))


def test_a_repository_is_found_from_any_of_its_folders(root, tmp_path):
    assert Checkout.find(root / "src").root == root
    assert Checkout.find(tmp_path) is None


def test_a_snapshot_holds_the_files_as_they_are_despite_a_stale_lock(repo, root, snapshot):
    put(root, {"b.txt": "staged\n"})
    git(root, "add", "b.txt")
    put(root, {"b.txt": "edited\n", "né w.txt": "new", ".env": "KEY=1", "a.txt": None, ".git/index.lock": ""})
    put(root, {"node_modules/not-ignored/index.js": ""})
    put(repo.objects.folder, {f"{REF}.lock": ""})
    assert names(repo, snapshot()) == {".gitignore", "b.txt", "né w.txt", "src/c.txt", "logo.bin"}
    assert repo.git.text("show", f"{REF}:b.txt") == "edited"
    assert (root / ".git/index.lock").exists()


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_edits_that_the_user_hides_from_git_are_seen(repo, root, snapshot, flag):
    git(root, "update-index", flag, "b.txt")
    put(root, {"b.txt": "local\n"})
    assert repo.git.text("show", f"{snapshot()}:b.txt") == "local"


def test_a_snapshot_works_in_the_middle_of_the_users_merge(repo, root, snapshot):
    git(root, "switch", "-qc", "other")
    put(root, {"b.txt": "other\n"})
    commit_all(root)
    git(root, "switch", "-q", "main")
    put(root, {"b.txt": "main\n"})
    commit_all(root)
    with pytest.raises(AssertionError):
        git(root, "merge", "other")
    put(root, {"b.txt": "both\n"})
    assert repo.git.text("show", f"{snapshot()}:b.txt") == "both"
    assert git(root, "status", "--short") == "UU b.txt"


def test_snapshots_on_one_ref_all_outlast_the_collection_of_garbage(repo, root, snapshot):
    def edit_and_snapshot(number):
        put(root, {f"{number}.txt": "new"})
        return snapshot()

    with ThreadPoolExecutor(6) as pool:
        commits = set(pool.map(edit_and_snapshot, range(6)))
    repo.drop_unused()
    assert commits <= set(repo.git.text("rev-list", REF).split())
    assert snapshot() == snapshot()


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


def test_refs_are_listed_and_deleted_by_whole_parts_despite_a_stale_lock(repo, base):
    for parts in (("s1", "a"), ("s1", "b"), ("s10", "a")):
        repo.hold(ref_name(*parts), base)
    assert set(repo.refs.under(ref_name("s1"))) == {ref_name("s1", "a"), ref_name("s1", "b")}
    put(repo.objects.folder, {"packed-refs.lock": ""})
    repo.refs.delete(ref_name("s1"))
    assert set(repo.refs.under(ref_name())) == {REF, ref_name("s10", "a")}
    with pytest.raises(ValueError, match="refs/heads"):
        repo.refs.delete("refs/heads")


def test_a_failure_is_told_in_gits_words(repo, base):
    with pytest.raises(UserError, match="bad object"):
        repo.changes(base, "1" * 40)
