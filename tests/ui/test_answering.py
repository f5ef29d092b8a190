"""Whoever needs the user, and what the user types that only looks like a command."""

import pytest

from teams_tui.schema.commands.user import ListEngines, ListModels, MoveOn, Say
from teams_tui.schema.events.entries import ToolEnded
from tests.support.rules import Driver
from tests.ui import scenes
from tests.ui.stage import SMALL, opened

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("elsewhere", ["", "t", "l"])
async def test_one_key_leads_to_a_question_from_anywhere_and_a_number_answers_it(elsewhere):
    driver = scenes.asking()
    async with opened(driver, SMALL) as me:
        await me.press(*elsewhere, "ctrl+r")
        await me.sees("docs of run_1 asks", "2  Sphinx")
        await me.press("y", "7", "2")
        await me.loses("Needs you")
        assert driver.events(ToolEnded)[-1].text == "The user answered: Sphinx"


async def test_free_text_may_hold_any_key_and_the_next_request_follows():
    driver = scenes.asking()
    driver.call("fix", "ask_user", question="How much skew?")
    async with opened(driver, SMALL) as me:
        await me.press("a", "i", *"1 qy", "enter")
        await me.sees("fix of run_1 asks")
        assert driver.events(ToolEnded)[-1].text == "The user answered: 1 qy"


async def test_the_prompt_turns_to_a_member_that_asks_and_back_but_never_under_a_draft():
    table = scenes.busy()
    async with opened(table) as me:
        await me.sees("to Cy › Your answer")
        await me.says("Yes")
        await me.sees("to leader ›", "The whole team can read that answer")
        await me.types("For the leader")
        table.turn("cy", scenes.teams.BLOCK)
        await me.sees("1 needs you")
        assert "to leader › For the leader" in me.screen


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("/checkout returns 500", None),
        ("@types/node is missing", None),
        ("/comit now", "Did you mean /commit?"),
        ("/clear returns 500", "takes nothing"),
        ("@leadr hello", "Nobody is called"),
    ],
)
async def test_what_is_no_command_is_a_message_and_a_near_miss_is_caught_once(text, doubt):
    async with opened(scenes.appoint(Driver(kind="leader"))) as me:
        await me.says(text)
        if doubt:
            await me.sees(doubt)
            assert not me.client.sent
            await me.press("enter")
        await me.until(lambda: me.client.sent == [Say(to="leader", text=text)])


async def test_a_running_agent_shows_its_context_its_edit_and_its_commands_last_lines():
    driver = scenes.review()
    async with opened(driver) as me:
        await me.press("j")
        await me.sees("− if request.path in REDIRECTS:", "+ if not token")
        assert "ctx 16%" in me.line("▌ ◐ ") and "sonnet-4-5" in me.line("inspect")
        scenes.use(driver, "fix", "bash", command="make")
        me.client.stream("fix", "compiling auth.c", "output")
        await me.sees("│ compiling auth.c")


@pytest.mark.parametrize(("has_clipboard", "said"), [(True, "Copied 1 line"), (False, "terminal's clipboard")])
async def test_copied_is_said_only_when_the_system_has_the_text(has_clipboard, said):
    copied = []
    async with opened(scenes.review(), copy=lambda text: copied.append(text) or has_clipboard) as me:
        await me.press("y")
        await me.sees(said)
        assert "inspect" in copied[0]


async def test_a_spent_quota_is_one_request_and_leads_to_a_choice_of_models_and_engines():
    replies = {ListModels: "openai/m\nopenai/spare", ListEngines: "codex"}
    async with opened(scenes.spent(), SMALL, replies) as me:
        await me.sees("1 needs you")
        await me.press("ctrl+r")
        await me.sees("paused for 2 h", "weekly limit")
        await me.press("2")
        await me.sees("openai/spare", "codex")
        await me.press("enter")
        await me.until(lambda: MoveOn(agent="run_1/api", model="openai/spare") in me.client.sent)


@pytest.mark.parametrize(
    ("typed", "choice"), [("gpt-5", {"model": "gpt-5"}), ("claude opus", {"engine": "claude", "model": "opus"})]
)
async def test_a_typed_name_is_a_models_unless_an_engine_has_it(typed, choice):
    async with opened(scenes.spent(), SMALL) as me:
        await me.press("ctrl+r")
        await me.sees("weekly limit", "Try again")
        await me.press("2")
        await me.sees("Another, by name")
        await me.press("enter")
        await me.sees("PROVIDER/NAME")
        await me.press(*typed, "enter")
        await me.until(lambda: MoveOn(agent="run_1/api", **choice) in me.client.sent)


async def test_the_time_to_a_quotas_reset_counts_down_while_nothing_happens(monkeypatch):
    monkeypatch.setattr("teams_tui.ui.following._COUNTDOWN_SECONDS", 0.5)
    async with opened(driver := scenes.spent(), SMALL) as me:
        await me.sees("paused for 2 h")
        await me.pilot.pause(0.3)
        driver.now += 3600
        await me.sees("paused for 1 h")
