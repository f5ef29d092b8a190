"""Watching and steering a run."""

import pytest

from teams_tui.schema.commands import core, user
from teams_tui.schema.events.agent import Interrupted, WaitBegan
from teams_tui.schema.usage import Usage
from tests.support.rules import Driver
from tests.ui import scenes
from tests.ui.stage import SMALL, RulesClient, console, opened

pytestmark = pytest.mark.anyio


async def test_the_table_shows_the_graph_what_waits_and_what_was_verified():
    async with opened(scenes.review(), SMALL) as me:
        await me.sees("Activity · inspect", "2 working", "2/6 done")
        assert "▌" in me.line("✓ inspect") and "claimed" in me.line("✓ inspect")
        assert "+31 −4  verified" in me.line("├ tests")
        assert "waits for fix" in me.line("│ └ audit +fix")
        assert "waits for audit" in me.line("└ lint")


async def test_x_shows_at_once_and_r_retries():
    driver = scenes.review()
    async with opened(driver) as me:
        await me.press("j", "x")
        assert "cancelling" in me.line("├ fix")
        driver.close("fix")
        await me.sees("not started: fix was cancelled", "r retry")
        await me.press("r")
        assert "try 2" in me.line("├ fix")
        await me.press("r")
        await me.sees("fix has not ended.")


async def test_cancelling_the_whole_run_asks_first():
    driver = scenes.review()
    async with opened(driver) as me:
        await me.press("X")
        await me.sees("Cancel run_1?")
        await me.press("n")
        assert not driver["run_1"].halt
        await me.press("X")
        await me.clicks("cancel it")
        await me.until(lambda: driver["run_1"].halt)


async def test_a_message_is_queued_then_delivered_or_bounced():
    driver = scenes.review()
    async with opened(driver) as me:
        await me.press("G", "i")
        await me.says("Mention the leeway")
        await me.until(lambda: "You → docs" in me.screen and "queued" in me.line("You → docs"))
        assert "Mention the leeway" in driver.next_input("docs")
        await me.until(lambda: "delivered" in me.line("You → docs"))
        await me.says("@audit Look at logout")
        await me.sees("You → audit")
        driver.fail("fix")
        await me.until(lambda: "bounced" in me.line("You → audit"))


async def test_a_refused_message_stays_in_the_prompt_and_the_second_way_interrupts():
    driver = scenes.review()
    async with opened(driver) as me:
        await me.clicks("└ lint")
        await me.press("i")
        await me.says("One more thing")
        await me.sees("cannot read messages", "to lint › One more thing")
        await me.clicks("├ fix")
        await me.press("i", "ctrl+s")
        await me.until(lambda: driver.events(Interrupted))
        assert me.client.sent[-1] == user.Say(to="run_1/fix", text="One more thing", interrupt=True)


async def test_streamed_text_is_replaced_by_the_response_and_taken_back_by_a_reset():
    driver = scenes.review()
    async with opened(driver, SMALL) as me:
        await me.press("j")
        me.client.stream("fix", "A false start")
        await me.until(lambda: me.screen.count("A false start") == 2)
        me.client.stream("fix", "", "reset")
        me.client.stream("fix", "Nearly")
        await me.sees("typing  Nearly")
        assert "A false start" not in me.screen
        driver.respond("fix", "Nearly there")
        await me.sees("Nearly there")
        assert me.screen.count("Nearly") == 1


async def test_the_mouse_selects_opens_and_presses_keys():
    driver = scenes.review()
    async with opened(driver, SMALL) as me:
        await me.clicks("docs")
        await me.sees("Activity · docs")
        await me.clicks("├ fix", times=2)
        await me.sees("Detail · fix", "Apply the findings", "its own worktree")
        await me.clicks("esc close")
        await me.clicks("x cancel")
        await me.sees("cancelling")
        assert driver["fix"].ending.cancelled


async def test_an_unknown_price_is_never_shown_as_free():
    driver = Driver()
    driver.start_run({"id": "a"})
    driver.respond("a", usage=Usage(input_tokens=41_000, requests=1, unpriced_tokens=41_000))
    async with opened(driver) as me:
        assert "41k of 20M tokens, price unknown" in me.lines[0] and "ANTHROPIC_API_KEY" in me.lines[0]
        assert "$" not in me.screen


async def test_waits_are_explained_and_one_key_raises_a_spent_budget():
    driver = scenes.review()
    async with opened(driver) as me:
        driver.emit(WaitBegan(agent="run_1/docs", on="provider", detail="429", until=driver.now + 8))
        driver.respond("fix", usage=scenes.spend(10))
        driver.next_input("fix")
        await me.sees("retry in 8 s: 429", "paused: the budget of $10.00 is spent", "b raises it")
        await me.press("b")
        await me.loses("paused")
        assert "of $20.6" in me.lines[0]


async def test_the_timeline_marks_the_critical_path():
    driver = Driver()
    driver.start_run({"id": "slow"}, {"id": "quick"}, {"id": "last", "dependsOn": ["quick", "slow"]})
    for id, seconds in (("quick", 5), ("slow", 20), ("last", 10)):
        scenes.finish(driver, id, "done", 0.25, seconds)
    async with opened(driver, SMALL) as me:
        await me.press("t")
        await me.sees("critical path", "$0.75")
        assert [id for id in ("slow", "quick", "last") if "■" in me.line(f"✓ {id}")] == ["slow", "last"]
        assert "0:25    $0.25" in me.line("✓ slow")


async def test_requests_of_unselected_agents_wait_in_one_queue_and_ring():
    driver = scenes.review()
    async with opened(driver, SMALL) as me:
        rung = []
        me.app.bell = lambda: rung.append(True)
        driver.act("docs", core.Ask, kind="command", subject="npm install mkdocs")
        driver.act("fix", core.Ask, kind="command", subject="echo safe\r\x1b[2Krm -rf .")
        await me.sees("2 need you (ctrl+r)", "needs approval: npm install")
        assert rung
        await me.press("a", "s")
        await me.sees("every command that starts with")
        await me.press(*["backspace"] * 7, "enter")
        await me.sees(r"echo safe\r\x1b[2Krm -rf .")
        assert driver.state.prefixes == ["npm install"]
        await me.press("n")
        await me.sees("Deny")
        await me.says("Too risky")
        await me.sees("Nodes")
        assert driver["fix"].refusal == "The user refused. Too risky"


async def test_a_key_meant_for_a_withdrawn_request_does_not_allow_the_next():
    driver = scenes.review()
    for id in ("docs", "fix"):
        driver.act(id, core.Ask, kind="command", subject=f"make {id}")
    async with opened(driver, SMALL) as me:
        await me.press("a")
        await me.sees("docs of run_1 wants to run")
        driver.fail("docs")
        await me.sees("withdrawn")
        await me.press("y")
        assert len(driver.state.approvals) == 1
        await me.press("j", "y")
        await me.until(lambda: not driver.state.approvals)


async def test_quitting_asks_only_if_it_would_stop_work():
    async with opened(scenes.review(), SMALL) as me:
        await me.press("q")
        await me.sees("Quit?")
        assert me.app.return_code is None
        await me.press("y")
        await me.until(lambda: me.app.return_code == 0)
    async with opened(scenes.review(), SMALL, attached=True) as me:
        await me.press("q")
        await me.until(lambda: me.app.return_code == 0)


async def test_a_fault_is_raised_to_the_caller_and_prints_no_traceback(capfd):
    client = RulesClient(scenes.review(), {user.Undo: ZeroDivisionError()})
    app = console(client, shown=lambda: app.command(user.Undo(target="run_1")))
    with pytest.raises(ZeroDivisionError):
        await app.show(headless=True)
    assert "Traceback" not in "".join(capfd.readouterr())


async def test_keys_can_be_changed_and_the_footer_and_help_follow():
    driver = scenes.review()
    async with opened(driver, keys={"cancel": "c", "cancle": "v"}) as me:
        await me.sees("no binding is called 'cancle'")
        await me.press("j", "x")
        assert not driver["fix"].ending and "c cancel" in me.lines[-1]
        await me.press("c", "?")
        await me.sees("Cancel the selected agent")
        assert driver["fix"].ending.cancelled and me.line("Cancel the selected agent").startswith("│ c ")
