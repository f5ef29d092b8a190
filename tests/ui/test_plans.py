"""Items, rivals, gates and the leader's plans, in the console."""

import json

import pytest

from teams_tui.schema.commands import core, user
from tests.support.rules import Driver
from tests.ui import scenes
from tests.ui.stage import SMALL, opened

pytestmark = pytest.mark.anyio


async def test_items_are_folded_but_for_those_that_need_a_look():
    async with opened(scenes.migrating()) as me:
        await me.sees("5/12 items · 1 failed", "3 billing/m3.py", "skipped: not size(")
        assert "12 billing/m12.py" not in me.screen
        await me.press("j", "j", "o", "z")
        await me.sees("12 billing/m12.py")
        await me.press("o")
        await me.loses("12 billing/m12.py")


async def test_a_pending_task_is_edited_and_dropped():
    async with opened(driver := scenes.migrating(), replies={user.ReadTask: "id: docs\n"}) as me:
        me.app.select(driver["docs"])
        await me.press("E")
        await me.sees("Task docs")
        await me.press("#", "ctrl+s")
        await me.until(lambda: user.EditTask(target="run_1/docs", text="#id: docs\n") in me.client.sent)
        await me.press("D")
        await me.sees("Drop docs?")
        await me.press("y")
        await me.sees("dropped by the user")


async def test_a_race_shows_its_matrix_and_two_diffs_and_can_be_overruled():
    async with opened(driver := scenes.raced(), replies={user.ReadDiff: scenes.PATCH}) as me:
        await me.press("R")
        await me.sees("★ winner", "prove nothing")
        await me.until(lambda: me.screen.count("leeway") >= 2)
        await me.press("right", "w", "up", "enter")
        await me.sees("★ your pick")
        assert driver["fix"].winner is driver["fix.a"]


async def test_a_plan_asks_for_its_inputs():
    plans = json.dumps([["fix", "bundled", "Fix it", {"issue": "The issue's text"}, {"base": ""}, "fix.yaml"]])
    async with opened(Driver(kind="leader"), SMALL, {user.ListPlans: plans}) as me:
        await me.says("/plans")
        await me.sees("Fix it")
        await me.press("enter")
        await me.sees("The issue's text")
        await me.press("x", "enter")
        await me.sees("fix: base")
        await me.press("enter")
        await me.until(lambda: user.StartFile(path="fix", inputs={"issue": "x"}) in me.client.sent)


@pytest.mark.parametrize(
    ("keys", "refusal", "edited"),
    [("y", None, ""), ("e # ctrl+s", None, "#tasks: []"), ("n 8 enter", "The user refused. 8", "")],
)
async def test_the_leaders_plan_is_accepted_edited_or_refused(keys, refusal, edited):
    driver = scenes.appoint(Driver(kind="leader"))
    driver.send(user.Say(to="leader", text="Go"))
    driver.act("leader", core.Ask, kind="plan", subject="9 agents", reason="tasks: []")
    async with opened(driver, SMALL) as me:
        await me.press("ctrl+r")
        await me.sees("wants to start this", "9 agents")
        await me.press(*keys.split())
        await me.until(lambda: not driver.state.approvals)
    assert (driver["leader"].refusal, driver["leader"].edited_plan) == (refusal, edited)
