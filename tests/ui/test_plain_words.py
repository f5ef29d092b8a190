"""The screen says how things stand now, in words that a newcomer can read."""

import pytest

from teams_tui.schema.commands import core, user
from teams_tui.schema.events.agent import WaitBegan
from teams_tui.schema.events.changes import Change, ChangesApplied, ChangesSaved
from teams_tui.schema.events.session import ModelChosen
from teams_tui.schema.usage import Usage
from tests.support import teams
from tests.support.rules import Driver
from tests.ui import scenes
from tests.ui.stage import SMALL, opened

pytestmark = pytest.mark.anyio
DIFF = {user.ReadDiff: scenes.PATCH}


def applied(owner):
    return ChangesApplied(owner=owner, source="tip", write="a", files=("a.py",))


def chain():
    """A run that has ended, whose last task builds on the first through one that changed nothing."""
    driver = Driver()
    links = [{"id": "a"}, {"id": "b", "dependsOn": ["a"]}, {"id": "c", "dependsOn": ["b"]}]
    driver.start_run(*({**task, "access": "write"} for task in links), worktree=True)
    for id in "abc":
        if id != "b":
            scenes.saved(driver, f"run_1/{id}", (f"{id}.py", 1, 0))
        driver.complete(id)
    return driver


async def test_a_wait_for_a_provider_counts_down():
    driver = scenes.review()
    async with opened(driver) as me:
        driver.emit(WaitBegan(agent="run_1/docs", on="provider", detail="overloaded", until=driver.now + 8))
        await me.sees("retry in 8 s: overloaded")
        driver.now += 5.5
        await me.sees("retry in 3 s: overloaded")
        driver.now += 5
        await me.sees("retrying: overloaded")


async def test_a_diff_is_no_longer_called_applied_once_the_task_has_new_changes():
    driver = chain()
    driver.emit(applied("run_1/a"))
    async with opened(driver, SMALL, DIFF) as me:
        await me.press("j", "k", "d")
        await me.sees("a · applied")
        assert "built on" not in me.screen
        driver.emit(ChangesSaved(owner="run_1/a", ref="refs/a", commit="newer", changes=[Change(path="a.py", added=2)]))
        await me.sees("a · not applied")


async def test_a_diff_names_the_upstream_changes_that_applying_brings_in():
    async with opened(chain(), replies=DIFF) as me:
        await me.press("j", "j", "d")
        await me.sees("Applying also brings in what it built on: a.")
        await me.press("w")
        await me.loses("built on")


async def test_the_chat_points_to_changes_until_they_are_applied():
    driver = chain()
    async with opened(driver, replies=DIFF, keys={"diff": "D"}) as me:
        await me.clicks("run_1 left changes to review: D shows them, to commit or apply.")
        await me.sees("run_1 · not applied")
        await me.press("escape", "l")
        await me.sees("esc D shows")
        driver.emit(applied("run_1"))
        await me.loses("left changes")


async def test_an_empty_diff_has_no_list_of_files():
    async with opened(chain(), SMALL) as me:
        await me.press("d")
        await me.sees("Nothing has changed.", "Diff · run_1")
        assert me.screen.count("╭") == 1 and "apply" not in me.lines[-1]


async def test_tokens_without_a_price_are_shown_once_in_the_timeline():
    table = teams.Table()
    table.respond("ada", usage=Usage(input_tokens=6_600, requests=1, unpriced_tokens=6_600))
    async with opened(table, SMALL) as me:
        await me.press("t")
        await me.sees("tokens used")
        assert me.line("■■").count("6.6k") == 1


@pytest.mark.parametrize(
    ("payer", "words"),
    [("ANTHROPIC_API_KEY", "paid by ANTHROPIC_API_KEY"), ("nobody", "free"), ("local", "runs locally")],
)
async def test_a_narrow_header_keeps_the_model_and_who_pays(payer, words):
    driver = scenes.review()
    driver.emit(ModelChosen(model="anthropic/claude-sonnet-4-5", payer=payer))
    async with opened(driver, SMALL, model=None) as me:
        await me.sees("2 working", f"claude-sonnet-4-5 · {words} · $0.30")


async def test_a_command_that_began_before_the_console_opened_is_shown():
    driver = Driver()
    driver.start_run({"id": "a"}, {"id": "b"})
    scenes.use(driver, "a", "bash", command="sleep 300")
    driver.fail("a")
    driver.send(user.Retry(target="a"))
    scenes.use(driver, "b", "bash", command="sleep 301")
    async with opened(driver, SMALL) as me:
        await me.sees("bash sleep 301")
        assert "working" in me.line("try 2")


async def test_a_cancelled_command_loses_its_mark_of_progress():
    table = teams.Table.busy()
    scenes.use(table, "ada", "bash", command="sleep 301")
    async with opened(table) as me:
        await me.sees("▹ bash sleep 301")
        table.send(user.Cancel(target="ada"))
        table.close("ada")
        await me.sees("⊘ bash sleep 301")
    async with opened(table) as me:
        await me.sees("⊘ bash sleep 301")


async def test_a_new_error_replaces_the_last_and_leaves_the_prompt_whole():
    async with opened(scenes.review(), (100, 32)) as me:
        await me.press("i")
        await me.says("@zed hello")
        await me.sees("Nobody is called 'zed'")
        await me.press("ctrl+u")
        await me.says("@yan one\ntwo\nthree")
        await me.sees("Nobody is called 'yan'", "three")
        await me.loses("'zed'")
        _, y = me.find("@yan one")
        assert me.lines[y - 1] == f"╭{'─' * 98}╮"


async def test_prompts_are_shown_from_the_task_on_and_without_their_markers():
    driver = Driver()
    driver.start_run({"id": "a", "prompt": "Mend the fence", "access": "write", "verify": "pytest"})
    driver.next_input("a")
    driver.respond("a", "Done", final=True)
    driver.act("a", core.FinishCommand, purpose="verify", command="pytest", exit_code=1, output="1 failed")
    async with opened(driver) as me:
        await me.sees("› Mend the fence", "a was told: Verify failed: `pytest` exited")
        assert "===" not in me.screen and "You are task" not in me.screen
        await me.press("tab", "e")
        await me.sees("You are task")


async def test_a_page_says_which_of_its_lines_are_in_sight():
    driver = Driver()
    driver.start_run({"id": "a", "prompt": "\n".join(f"step {number}." for number in range(60))})
    async with opened(driver, SMALL) as me:
        await me.press("enter")
        await me.sees("lines 1–20 of ")
        total = int(me.line("lines 1–20").split(" of ")[1].split()[0])
        await me.press("j")
        await me.sees("lines 2–21 of ")
        await me.press("G")
        await me.sees(f"lines {total - 19}–{total} of {total}")
