import os
import shutil
from pathlib import Path

import anyio
import pytest

from teams_tui.schema.errors import Lost, Skipped
from teams_tui.workspace import folder_kinds
from teams_tui.workspace.store import cover, index, scan
from tests.support.git import git, put
from tests.support.project import eventually
from tests.support.work import Work, exactly

KEY = "made-up-Zq8x7w6v5"


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(scan, "_THRIFT", ((0, 1000),))
    monkeypatch.setattr(cover, "IGNORED_DATA", (3, 10**6))


@pytest.mark.parametrize("is_repository", [True, False])
def test_small_ignored_files_modes_and_empty_folders_come_back(root, is_repository):
    if not is_repository:
        shutil.rmtree(root / ".git")
    put(root, {".env": f"API_KEY={KEY}\n", "private/key": "k", "link": Path("a.txt")})
    (root / "private/empty").mkdir()
    for name, mode in {"private": 0o700, ".env": 0o600}.items():
        (root / name).chmod(mode)
    before, work = exactly(root), Work(root)

    def destroy(root):
        shutil.rmtree(root / "private")
        put(root, {".env": "DEBUG=1\n", "link": None, "new/deep/file": ""})
        (root / "b.txt").chmod(0o640)

    work.task(destroy)
    assert work.changed() == {".env", "private/key", "link", "new/deep/file", "b.txt"}
    assert b"+DEBUG=1" in work.diff() and KEY.encode() not in work.diff()
    work.undo()
    assert exactly(root) == before


def test_ignore_rules_do_not_change_what_counts_as_changed(root):
    put(root, {".env": "A=1", "data/x.csv": "mine"})
    work = Work(root)
    work.task({".gitignore": "data/\ndist/\n", "dist/made.js": "1"})
    assert work.changed() == {".gitignore", "dist/made.js"}


def test_what_tools_make_is_in_no_diff_and_its_removal_is_named(root, small_limits):
    put(
        root,
        {".git/info/exclude": "data/\n*.pyc\n", "node_modules/a/index.js": "", "build/out": "", "big.bin": "x" * 2000},
    )
    put(root, {f"data/raw/{number}": "" for number in range(5)} | {"src/__pycache__/c.pyc": "", "Makefile": ""})
    work = Work(root)

    async def play():
        async with work.turns() as agent:
            assert (
                await agent.does({"node_modules/b/index.js": "", "build/more": "", "c.pyc": "", "data/raw/5": ""}) == ""
            )

            def clean(root):
                for name in ("node_modules", "src/__pycache__"):
                    shutil.rmtree(root / name)
                put(root, {"big.bin": None, "data/raw/1": None, "b.txt": None})

            return await agent.does(clean)

    named = "big.bin, data/raw/, node_modules/"
    assert named in anyio.run(play) and named in work.notices
    assert work.changed() == {"big.bin", "b.txt"}
    with pytest.raises(Lost, match=r"Restored 1 file.*no copy of big.bin, data/, node_modules/"):
        work.undo()


def test_an_overwrite_in_large_data_is_named_but_not_the_users_own(root, small_limits):
    put(root, {".gitignore": "data/\n", **{f"data/raw/{number}": "" for number in range(5)}})
    work = Work(root, "a", "b")

    async def play():
        async with work.turns("a", finish=False) as agent:
            await agent.does({})
            await anyio.sleep(0.02)  # A file's times lag the clock by a tick.
            put(root, {"data/raw/1": "the user's"})

    anyio.run(play)
    assert "data/" not in work.notices
    work.task({"data/raw/2": "overwritten"}, "b")
    assert "no copy: data/" in work.notices
    with pytest.raises(Lost, match="no copy of data/"):
        work.undo()


def test_a_large_file_that_the_agent_made_is_removed_and_redone_whole(root, small_limits):
    work = Work(root)
    work.task({"big.bin": "x" * 2000})
    for _ in range(2):
        work.undo()
        assert not (root / "big.bin").exists()
        work.redo()
        assert (root / "big.bin").read_text() == "x" * 2000


@pytest.mark.anyio
async def test_a_file_tool_saves_its_one_file_even_among_dependencies(root):
    put(root, {"node_modules/a/index.js": "original", "other.txt": "only a scan would copy this"})
    work = Work(root)
    async with work.turns() as agent:
        await agent.writes("node_modules/a/index.js", "patched")
        objects = work.context.home.store(root) / "undo"
        assert "only a scan" not in git(objects, "--git-dir=.", "cat-file", "--batch", "--batch-all-objects")
        await agent.does({})
    await anyio.to_thread.run_sync(work.undo)
    assert (root / "node_modules/a/index.js").read_text() == "original"


@pytest.mark.anyio
async def test_what_appears_during_a_check_stays_unless_the_agent_wrote_it_or_git_ignores_it(root):
    put(root, {".git/info/exclude": "report.xml\n"})
    work = Work(root)
    async with work.turns() as agent:
        await agent.writes("a.txt", "agent")
        await agent.does({"a.txt": "formatted", "notes.md": "mine", "b.txt": "mine", "report.xml": ""}, "check")
    with pytest.raises(Skipped, match=r"Restored 2 files \(a.txt, report.xml\).*Skipped 2 files \(b.txt, notes.md\)"):
        await anyio.to_thread.run_sync(work.undo)
    assert (root / "notes.md").read_text() == (root / "b.txt").read_text() == "mine"


@pytest.mark.anyio
async def test_another_sessions_work_is_not_undone(root):
    first, second = Work(root), Work(root)
    async with first.turns() as one, second.turns() as other:
        await one.tracker.begin("command", sandboxed=False)
        put(root, {"first": "1"})
        await other.writes("by a tool", "2")
        await other.does({"by a command": "2"})
    with pytest.raises(Skipped, match=r"Restored 1 file \(first\).*Skipped 1 file \(by a command\)"):
        await anyio.to_thread.run_sync(first.undo)
    assert (root / "by a tool").exists() and (root / "by a command").exists()


@pytest.mark.anyio
async def test_the_commands_of_tasks_that_overlap_are_told_apart_by_paths_and_all_undone_with_the_run(root):
    before, work = exactly(root), Work(root, {"id": "a", "paths": ["src"]}, {"id": "b", "paths": ["docs"]})
    async with work.turns("a", "b") as (a, b):
        await a.tracker.begin("command", sandboxed=False)
        await b.does({"src/c.txt": "a's", "docs/d.md": "b's", "b.txt": "whose?"})
    assert (work.changed("a"), work.changed("b")) == ({"src/c.txt", "b.txt"}, {"docs/d.md", "b.txt"})
    with pytest.raises(Skipped, match=r"Restored 1 file \(docs/d.md\).*Skipped 1 file \(b.txt\)"):
        await anyio.to_thread.run_sync(work.undo, "b")
    await anyio.to_thread.run_sync(work.undo)
    assert exactly(root) == before


def test_work_after_an_undo_and_an_edit_is_undone_to_that_edit(root):
    work = Work(root)

    async def attempt(text):
        async with work.turns(finish=False) as agent:
            await agent.does({"b.txt": text})

    anyio.run(attempt, "first")
    work.undo()
    put(root, {"b.txt": "mine"})
    anyio.run(attempt, "second")
    work.undo()
    assert (root / "b.txt").read_text() == "mine"


def test_once_git_watches_the_quiet_files_every_change_to_them_is_still_found(root, monkeypatch):
    monkeypatch.setattr(index, "WORTH_WRITING", 3)
    put(root, {"git~1": "git cannot take this name", "deep/a/b": "1", "swap/x": "1", "other/x": "2", "same": "one"})
    before, work = exactly(root), Work(root)

    def is_indexed():
        Work(root).task({})
        file = work.context.home.store(root) / "undo.index"
        return file.exists() and b"same" in file.read_bytes()

    eventually(is_indexed)

    def change(root):
        times = (root / "same").stat()
        put(root, {"same": "two", "git~1": "", "a.txt": None, "a.txt/inside": ""})
        os.utime(root / "same", ns=(times.st_atime_ns, times.st_mtime_ns))
        (root / "b.txt").chmod(0o600)
        (root / "swap").rename(root / "swapped")
        (root / "other").rename(root / "swap")
        shutil.rmtree(root / "deep")
        (root / "deep").symlink_to("swap")

    work.task(change)
    work.undo()
    assert exactly(root) == before


def test_a_link_that_replaces_a_folder_is_not_followed(root, tmp_path):
    put(tmp_path, {"elsewhere/c.txt": "not the project's"})
    work = Work(root)

    def swap(root):
        shutil.rmtree(root / "src")
        (root / "src").symlink_to(tmp_path / "elsewhere")

    work.task(swap)
    assert b"not the project" not in work.diff()
    work.undo()
    assert (tmp_path / "elsewhere/c.txt").read_text() == "not the project's"
    assert (root / "src/c.txt").read_text() == "sea\n"


@pytest.mark.parametrize("name", ["build", "dist", "vendor"])
def test_a_folder_of_sources_is_covered_whatever_it_is_called(root, name):
    put(root, {".gitignore": "", f"src/{name}/code.py": "mine"})
    work = Work(root)
    work.task({f"src/{name}/code.py": "agent"})
    assert work.changed() == {f"src/{name}/code.py"} and not folder_kinds.made_for(root / "src" / name, ignored=False)


def test_a_file_too_large_to_copy_that_was_only_moved_is_brought_back(root, small_limits):
    put(root, {"model.bin": "x" * 2000})
    before, work = exactly(root), Work(root)
    work.task(lambda root: os.renames(root / "model.bin", root / "models/model.bin"))
    after = exactly(root)
    work.undo()
    assert exactly(root) == before
    work.redo()
    assert exactly(root) == after


def test_data_that_was_only_moved_stays_where_it_is(root, small_limits):
    put(root, {".gitignore": "data/\n", **{f"data/part/{number}": "" for number in range(5)}})
    work = Work(root)
    work.task(lambda root: (root / "data").rename(root / "datasets"))
    with pytest.raises(Lost, match="data/ is now datasets/"):
        work.undo(force=True)
    assert len(list((root / "datasets/part").iterdir())) == 5


def test_a_file_that_a_program_is_writing_to_is_not_replaced(root):
    work = Work(root)
    work.task({"a.txt": "one row", "b.txt": "changed"})
    with (
        (root / "a.txt").open("a"),
        pytest.raises(Skipped, match=r"Restored 1 file \(b.txt\).*Skipped 1 file \(a.txt\)"),
    ):
        work.undo()
    assert (root / "a.txt").read_text() == "one row"


def test_small_ignored_files_come_back_beside_large_ones_which_are_named(root, monkeypatch):
    monkeypatch.setattr(folder_kinds, "_IGNORED_BYTES", 150_000)
    put(root, {".gitignore": "data/*\n", "data/a": "a" * 10**5, "data/b": "b" * 10**5, "data/labels": "mine"})
    before, work = exactly(root), Work(root)
    assert "no copy: data/b." in work.task({"data/a": "", "data/b": "", "data/labels": ""})
    with pytest.raises(Lost):
        work.undo()
    assert {path for path, now in exactly(root).items() if now != before[path]} == {"data/b"}


def test_what_a_nested_repository_tracks_is_covered_whatever_the_project_ignores(root):
    put(root, {".gitignore": "build/\n", "lib/Makefile": "", "lib/build/rules": "mine"})
    git(root / "lib", "init", "-q")
    git(root / "lib", "add", ".")
    work = Work(root)
    work.task({"lib/build/rules": "agent"})
    work.undo()
    assert (root / "lib/build/rules").read_text() == "mine"
