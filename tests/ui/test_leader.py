"""The first minute, the prompt and its commands."""

import shlex

import pytest
from textual import events

from teams_tui.schema.commands import user
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import NoteSent
from teams_tui.schema.listing import Listing
from teams_tui.ui.options import Switch
from tests.support.rules import Driver
from tests.ui import scenes
from tests.ui.stage import SMALL, THEMES, opened

pytestmark = pytest.mark.anyio


def empty():
    return scenes.appoint(Driver(kind="leader"))


def burst(app, text):
    """Keys that arrive in one read, as over a slow link."""
    names = {"\r": "enter", "\x7f": "backspace", " ": "space"}
    for character in text:
        app.post_message(events.Key(names.get(character, character), character))


async def test_the_leader_is_written_to_streams_its_answer_and_can_be_stopped():
    driver = empty()
    async with opened(driver, SMALL) as me:
        await me.sees("What shall we work on?", "to leader ›")
        await me.press("a", "ctrl+j", "b", "enter")
        await me.until(lambda: driver.working)
        assert driver.next_input("leader") == "a\nb"
        me.client.stream("leader", "On **it**")
        await me.sees("▎ On it")
        driver.respond("leader", "On **it** now")
        driver.emit(NoteSent(agent="leader", sender="runtime", text="A digest\n" * 500))
        await me.sees("▎ On it now", "A digest")
        assert me.screen.count("On it") == 1 and sum("A digest" in line for line in me.lines) == 1
        await me.press("ctrl+x")
        await me.sees("You stopped the leader")
        await me.press("c", "up")
        assert me.app.main.prompt.text == "a\nb"
        await me.press("down")
        assert me.app.main.prompt.text == "c"


async def test_keys_that_arrive_together_keep_their_order():
    async with opened(scenes.review(), SMALL) as me:
        burst(me.app, "jiquit x\x7fnow\rnext")
        await me.sees("to fix › next", "You → fix")
        assert me.client.sent == [user.Say(to="run_1/fix", text="quit now")]
        await me.press("escape")
        burst(me.app, "qy")
        await me.until(lambda: me.app.return_code == 0)


async def test_unsent_text_is_not_lost_to_one_key():
    async with opened(empty(), SMALL) as me:
        await me.press("h", "ctrl+c")
        await me.sees("has not been sent")
        await me.press("ctrl+c")
        assert me.app.return_code == 0


async def test_a_paste_is_sent_whole_and_one_past_the_limit_is_refused():
    driver = empty()
    async with opened(driver, SMALL) as me:
        me.app.post_message(events.Paste("x" * 2_000_000))
        await me.sees("more than the 1 MB")
        me.app.post_message(events.Paste("\tline\r\n" * 5_000 + "end"))
        await me.sees("[paste 1: 30,003 characters]")
        await me.press("enter")
        await me.until(lambda: driver.working)
        assert driver.next_input("leader") == "\tline\n" * 5_000 + "end"


async def test_an_image_that_is_dropped_on_the_terminal_is_attached_however_its_path_is_written(tmp_path):
    (shot := tmp_path / "Ada's shot\u202f1.PNG").touch()
    (notes := tmp_path / "notes.txt").touch()
    escaped = str(shot).replace("'", "\\'").replace(" ", "\\ ")
    driver = empty()
    async with opened(driver, SMALL) as me:
        for pasted in (f"{notes}", f"{shot}", f"{escaped} ", shlex.quote(str(shot)), f"{shot.as_uri()}\r\n"):
            me.app.post_message(events.Paste(pasted))
        await me.press("enter")
        await me.until(lambda: driver.working)
        assert driver.next_input("leader") == str(notes) + f' @"{shot}"' * 4


async def test_ids_commands_and_paths_are_completed(tmp_path):
    (tmp_path / "plans").mkdir()
    (tmp_path / "plans" / "review.yaml").touch()
    driver = scenes.review()
    driver.state.cwd = str(tmp_path)
    async with opened(driver, SMALL, {user.StartFile: UserError("review.yaml: no tasks")}) as me:
        await me.press("l", "@", "a", "u", "tab")
        assert me.app.main.prompt.text == "@audit "
        await me.press("ctrl+u", "/", "r", "enter", "p", "tab", "tab", "enter")
        await me.sees("review.yaml: no tasks", "› /run plans/review.yaml")
        assert me.client.sent[-1] == user.StartFile(path="plans/review.yaml")


async def test_commands_reach_the_session_and_mistakes_are_explained():
    async with opened(scenes.review()) as me:
        await me.press("l")
        for line in ("/save 'my plan.yaml'", "/export", "/budget $25", "/task Fix it"):
            await me.says(line)
        await me.until(lambda: len(me.client.sent) == 4)
        save, export, _, task = me.client.sent
        assert save == user.SavePlan(target="run_1", path="my plan.yaml") and export.path == "session-s1.md"
        assert "of $25" in me.lines[0] and task.plan["tasks"][0]["prompt"] == "Fix it"
        await me.says("/budget 1,5")
        await me.sees("'1,5' is not an amount")
        await me.press("ctrl+u")
        await me.says("/modle x")
        await me.sees("Did you mean /model?")


async def test_the_palette_switches_the_theme_live_and_has_it_remembered():
    async with opened(scenes.review(), SMALL) as me:
        await me.press("ctrl+p")
        await me.sees("Commands", "/export")
        await me.types("theme")
        await me.loses("/export")
        await me.sees("/theme")
        await me.press("enter")
        await me.clicks("light")
        await me.until(lambda: me.client.sent == [user.ChooseTheme(theme="light")])
        await me.pilot.pause()
        assert me.app.screen.get_style_at(*me.find("auth review")).bgcolor.triplet.hex == THEMES["light"].background


async def test_no_color_leaves_no_colour(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened(scenes.failed(), SMALL) as me:
        await me.sees("✗ ├ fix", "▌")
        styles = [segment.style for strip in me.app.screen._compositor.render_strips() for segment in strip]
        colours = {colour for style in styles if style for colour in (style.color, style.bgcolor)}
        assert all(colour is None or colour.is_default for colour in colours)


async def test_with_several_models_it_asks_and_with_none_it_offers_the_demo():
    async with opened(empty(), SMALL, {user.ListModels: "openai/a\nollama/b"}, model=None) as me:
        await me.sees("Choose a model")
        await me.press("down", "enter")
        await me.until(lambda: me.client.sent[-1] == user.ChooseModel(model="ollama/b"))
    async with opened(empty(), SMALL, model=None, welcome=lambda: "No Ollama is running") as me:
        await me.sees("ANTHROPIC_API_KEY", "No Ollama is running")
        await me.press("d")
        assert me.app.return_value == Switch(demo=True)


async def test_an_interrupted_session_is_offered_and_others_can_be_browsed():
    driver = Driver(kind="leader")
    past = [
        Listing("s0", "run", "auth review", "interrupted", driver.now - 7200, 9000, 0.3),
        Listing("s9", "team", "database", "completed", driver.now - 90_000, 5000, None),
    ]
    async with opened(driver, SMALL, past=lambda: past) as me:
        await me.sees("Resume the last session?", "2 hours ago")
        await me.press("y")
        await me.until(lambda: me.app.return_value == Switch(session="s0"))
    async with opened(Driver(kind="leader"), SMALL, past=lambda: past[1:]) as me:
        await me.clicks("/sessions")
        await me.sees("1 day ago", "5k tok")
        await me.press("enter")
        await me.until(lambda: me.app.return_value == Switch(session="s9"))
