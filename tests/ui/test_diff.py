"""Reviewing changes."""

import subprocess

import anyio
import pytest

from teams_tui.schema.commands import user
from teams_tui.schema.errors import Conflicting, InTheWay, Skipped, UntrustedDefaults
from teams_tui.ui.draw.text import plain
from teams_tui.ui.view.patch import parse
from teams_tui.ui.view.patch_rows import PatchRows, Remarks
from tests.ui import scenes
from tests.ui.stage import SMALL, opened


@pytest.mark.anyio
async def test_a_slow_diff_leaves_the_console_alive_and_is_applied_and_undone():
    ready = anyio.Event()

    async def slowly(command):
        await ready.wait()
        return scenes.PATCH

    async with opened(scenes.review(), SMALL, {user.ReadDiff: slowly, user.Apply: "Applied 2 files."}) as me:
        await me.press("j", "j", "d")
        await me.sees("Reading the changes")
        me.client.driver.fail("docs")
        await me.sees("1 working")
        ready.set()
        await me.sees("45 +", "2 files +6 −2")
        await me.press("right")
        await me.sees("def test_logout_ends_the_session")
        await me.press("a")
        await me.sees("Applied 2 files.")
        await me.press("w", "u")
        await me.sees("Undone.")
        assert me.client.sent[1:] == [
            user.Apply(target="run_1/tests"),
            user.ReadDiff(target="run_1", abridged=True),
            user.Undo(target="run_1"),
        ]


@pytest.mark.anyio
async def test_a_search_goes_through_every_file_both_ways():
    async with opened(scenes.review(), SMALL, {user.ReadDiff: scenes.PATCH}) as me:
        await me.press("j", "j", "d")
        await me.sees("45 +")
        await me.press("/")
        await me.says("logout")
        await me.sees("def test_logout_ends_the_session")
        await me.press("/")
        await me.says("cookies")
        for keys, text in (("n", "request.cookies"), ("n", ").cookies"), ("N", "request.cookies"), ("N", ").cookies")):
            await me.press(keys)
            await me.sees(text)
        await me.press("/")
        await me.says("nowhere")
        await me.sees("is not in this pane")


@pytest.mark.anyio
async def test_a_conflict_offers_a_merge_and_work_can_be_sent_back():
    driver = scenes.review()
    replies = {user.ReadDiff: scenes.PATCH, user.Apply: Conflicting("Conflict in src/auth/middleware.py")}
    async with opened(driver, SMALL, replies) as me:
        await me.press("j", "j", "d", "a")
        await me.sees("Conflict in src/auth/middleware.py")
        await me.press("y")
        await me.sees("Nodes")
        assert me.client.sent[-1] == user.StartMerge(target="run_1/tests")
        await me.press("j", "k", "d", "s")
        await me.sees("Send tests back")
        await me.says("Cover expiry too")
        await me.sees("1 follow-up")
        assert "Cover expiry too" in driver.next_input("tests")


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("key", "refusal", "again"),
    [
        ("a", InTheWay, user.Apply(target="run_1/tests", keep_mine=True)),
        ("u", Skipped, user.Undo(target="run_1/tests", force=True)),
        ("U", Skipped, user.Redo(force=True)),
    ],
)
async def test_a_refusal_offers_the_way_on(key, refusal, again):
    def reply(command):
        if command != again:
            raise refusal("It is about notes.txt")
        return "All of it is done."

    async with opened(scenes.review(), SMALL, {user.ReadDiff: scenes.PATCH, type(again): reply}) as me:
        await me.press("j", "j", "d", key)
        await me.sees("It is about notes.txt")
        assert again not in me.client.sent
        await me.press("y")
        await me.sees("All of it is done.")


@pytest.mark.anyio
@pytest.mark.parametrize("answer", ["y", "n"])
async def test_a_projects_defaults_are_shown_before_they_are_trusted(answer):
    def start(command):
        if len(me.client.sent) == 1:
            raise UntrustedDefaults("It runs `make setup`")
        return "run_1"

    async with opened(scenes.review(), SMALL, {user.StartPlan: start}) as me:
        await me.press("i")
        await me.says("/task Fix it")
        await me.sees("make setup")
        await me.press(answer)
        await me.loses("make setup")
        after = [user.TrustProject, user.StartPlan] if answer == "y" else []
        await me.until(lambda: list(map(type, me.client.sent)) == [user.StartPlan, *after])


def test_what_git_writes_is_read_by_file(tmp_path):
    def git(*words):
        command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *words]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    git("init", "-q")
    (tmp_path / "old name").write_text("same\n")
    (tmp_path / "a b.sql").write_text("-- comment\nkeep\n")
    git("add", "-A")
    git("commit", "-qm", "Start")
    (tmp_path / "old name").rename(tmp_path / "new näme")
    (tmp_path / "a b.sql").write_text("keep\n++ \u202ehidden")
    (tmp_path / "logo é.png").write_bytes(b"\0\1\2")
    git("add", "-A")
    text, image, moved = parse(git("diff", "--cached", "--binary", "-M"))
    assert (text.change.path, text.change.added, text.change.removed) == ("a b.sql", 1, 1)
    assert (image.change.path, image.notes) == ("logo é.png", ["new file", "binary file"])
    assert (moved.change.path, moved.notes) == ("new näme", ["rename from old name"])
    rows = PatchRows(text, Remarks(lambda _: [], lambda _: None), side_by_side=False)
    lines = [plain(line).strip() for block in rows for line in block.draw(60, False)]
    assert lines[2:] == ["1 - -- comment", "1   keep", r"2 + ++ \u202ehidden", "No newline at end of file"]
