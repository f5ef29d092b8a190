"""From a run's whole diff to comments, edits, commits and a pull request."""

from contextlib import nullcontext

import pytest

from teams_tui.schema.commands import user
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.branches import Committed
from teams_tui.schema.events.changes import Change, ChangesBased, ChangesSaved
from teams_tui.schema.review import Authors, CommitDraft, DraftedCommit, OpenedWork
from tests.support.rules import Driver
from tests.ui.stage import LARGE, SMALL, opened

pytestmark = pytest.mark.anyio

PATCH = """\
diff --git a/menu.py b/menu.py
--- a/menu.py
+++ b/menu.py
@@ -1,3 +1,3 @@
 soup = 1
-tea = 2
+tea = 3
 cake = 4
@@ -50,1 +50,61 @@ def prices():
 jam = 5
"""
PATCH += "".join(f"+pie_{number} = 6\n" for number in range(60))
PATCH += "diff --git a/notes.md b/notes.md\n--- a/notes.md\n+++ b/notes.md\n@@ -0,0 +1 @@\n+Pies are new.\n"
AUTHORS = Authors(added={2: "run_1/tea"} | dict.fromkeys(range(51, 111), "run_1/pie"), removed={2: "run_1/tea"})
DRAFT = CommitDraft(
    branch="teams-tui/menu",
    commits=[DraftedCommit(author=id, files=["menu.py"], message=f"Offer {id}") for id in ("tea", "pie")],
    fingerprint="f",
)
REPLIES = {
    user.ReadDiff: PATCH,
    user.ReadAuthors: AUTHORS.model_dump_json(),
    user.DraftCommits: DRAFT.model_dump_json(),
}


def finished():
    driver = Driver(kind="leader")
    driver.start_run(
        {"id": "tea", "access": "write"}, {"id": "pie", "access": "write", "depends_on": "tea"}, worktree=True
    )
    for id, files in (("tea", ["menu.py"]), ("pie", ["menu.py", "notes.md"])):
        changes = [Change(path=path, added=1) for path in files]
        driver.emit(ChangesBased(owner=f"run_1/{id}", commit="base"))
        driver.emit(ChangesSaved(owner=f"run_1/{id}", ref=f"refs/{id}", commit=id, changes=changes))
        driver.play(id)
    return driver


async def in_diff(me):
    await me.press("escape", "d")
    await me.until(lambda: "line 50" in me.screen and me.line("line 50").strip("│┃ ").endswith("pie"))


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_each_hunk_names_its_task_and_comments_go_to_their_authors_in_one_batch(size):
    driver = finished()
    async with opened(driver, size, REPLIES) as me:
        await in_diff(me)
        assert me.line("line 1 ").strip("│┃ ").endswith("tea")
        assert ("tea = 3" in me.line("tea = 2")) == (size == LARGE)
        await me.press("c")
        await me.says("Too dear")
        await me.sees("to tea: Too dear")
        await me.press("G")
        await me.sees("pie_59")
        await me.press("k", "c")
        await me.sees("Comment on menu.py:109")
        await me.says("Too many")
        await me.press("escape", "q")
        await me.sees("comments on the changes have not been sent")
        await me.press("n", "d")
        await me.sees("2✎")
        await me.press("s")
        await me.until(lambda: driver.working == ["tea"])
    (to_tea,), (to_pie,) = driver.play("tea"), driver.play("pie")
    assert "menu.py:2" in to_tea and "Too dear" in to_tea and "Too many" not in to_tea
    assert "menu.py:109\n    +pie_58 = 6\nToo many" in to_pie


async def test_the_cursor_walks_every_line_and_stays_in_sight():
    async with opened(finished(), SMALL, REPLIES) as me:
        await in_diff(me)
        await me.press(*"j" * 24)
        await me.until(lambda: "▌" in me.screen and "pie_20 " in me.screen and "▌" in me.line("pie_20 "))
        await me.press("v")
        await me.until(lambda: me.line("pie_20 ").count("│") > 1 and "▌" in me.line("pie_20 "))
        await me.press(*"k" * 30)
        await me.sees("line 1 ")


async def test_marked_files_are_applied_alone_and_the_rest_can_be_discarded():
    async with opened(finished(), SMALL, REPLIES) as me:
        await in_diff(me)
        await me.press("right", "m")
        await me.sees("● notes.md", "1 marked of 2 files")
        await me.press("a", "D")
        await me.sees("Discard the changes of run_1?")
        await me.press("y")
        await me.sees("Discarded the changes")
        assert user.Apply(target="run_1", paths=["notes.md"]) in me.client.sent and "left changes" not in me.screen


async def test_messages_are_edited_first_and_a_refusal_keeps_what_was_typed():
    driver = finished()

    def commit(command):
        if sum(isinstance(each, user.Commit) for each in me.client.sent) == 1:
            raise UserError("You have that branch already.")
        subjects = [each.message for each in command.draft.commits]
        driver.emit(
            Committed(job="run_1", branch="teams-tui/menu", tip="t", subjects=subjects, source="s", is_new=True)
        )
        return "Made 2 commits."

    async with opened(driver, SMALL, REPLIES | {user.Commit: commit}) as me:
        await me.says("/pr --watch")
        await me.sees("=== 2. pie: menu.py ===")
        await me.press("s", "ctrl+s")
        await me.sees("that branch already", "Offer teas")
        await me.press("ctrl+s")
        await me.sees("teams-tui/menu  2 commits", "Offer teas")
        await me.until(
            lambda: me.client.sent[-2:] == [user.OpenPullRequest(target="run_1"), user.WatchPullRequest(target="run_1")]
        )


async def test_the_editor_is_opened_on_the_file_and_the_work_is_closed_even_if_it_fails():
    opened_on = []

    def editor(folder, file):
        opened_on.append(str(file))
        raise UserError("There is no editor")

    work = OpenedWork(folder="/work", task="run_1/__integration").model_dump_json()
    async with opened(finished(), SMALL, REPLIES | {user.OpenWork: work}, open_editor=editor) as me:
        me.app.suspend = nullcontext
        await in_diff(me)
        await me.press("o")
        await me.sees("There is no editor")
        assert opened_on == ["/work/menu.py"] and me.client.sent[-1] == user.CloseWork(target="run_1/__integration")


async def test_a_command_a_path_and_an_agent_are_told_apart_in_the_prompt(tmp_path):
    driver = finished()
    driver.state.cwd = str(tmp_path)
    for name in ("app.py", "tea"):
        (tmp_path / name).touch()
    async with opened(driver, SMALL, {user.Say: ""}) as me:
        for text in ("!git status", "@app.py explain this", "@tea and sugar"):
            await me.says(text)
        await me.until(lambda: len(me.client.sent) == 3)
        said = [user.Say(to="leader", text="@app.py explain this"), user.Say(to="tea", text="and sugar")]
        assert me.client.sent == [user.RunShell(command="git status"), *said]
