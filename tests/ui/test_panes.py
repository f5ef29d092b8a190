"""Scrolling, searching and copying, with much text and with odd text."""

import anyio
import pytest
from rich.cells import cell_len

from teams_tui.schema.commands import core
from teams_tui.schema.commands.user import Say
from teams_tui.schema.events.entries import Responded
from teams_tui.schema.events.session import Noticed
from teams_tui.ui.view import transcript
from tests.support.rules import Driver
from tests.ui import scenes
from tests.ui.stage import SMALL, opened

pytestmark = pytest.mark.anyio
NASTY = "[bold red]x[/] [/nope] \x1b[2J\x1b]0;title\x07\x9b\u202e <b>&#27;"


def talkative(lines):
    driver = Driver()
    driver.start_run({"id": "a"}, {"id": "b"})
    for number in range(lines):
        driver.emit(Responded(agent="run_1/a", text=f"line {number}."))
    return driver


async def test_a_scrolled_view_the_selection_and_typed_text_stay_put():
    driver = talkative(100)
    async with opened(driver, SMALL) as me:
        await me.sees("line 99.")
        await me.press("tab", "pageup", "i", "h", "i")
        await me.sees("↓ newest")
        before = [line[:38] for line in me.lines if "line " in line]
        for id in "ab":
            driver.respond(id, "More")
            me.client.stream(id, "still going")
        await me.sees("typing  still going")
        assert before == [line[:38] for line in me.lines if "line " in line]
        assert "to a › hi" in me.screen and "▌" in me.line(" a ")
        await me.clicks("↓ newest")
        await me.sees("│ still going")


async def test_only_what_is_in_sight_is_drawn_and_search_finds_the_rest(monkeypatch):
    drawn = set()
    speech = transcript.speech
    monkeypatch.setattr(transcript, "speech", lambda *given: drawn.add(given[1]) or speech(*given))
    async with opened(talkative(20_000), SMALL) as me:
        await me.sees("line 19999.")
        await me.press("tab", "/")
        await me.says("LINE 1234")
        await me.sees("line 12349.")
        await me.press(*"n" * 10)
        await me.sees("line 1234.")
        await me.press("g")
        await me.sees("line 0.")
        assert len(drawn) < 100


async def test_dragging_copies_and_a_click_unfolds():
    async with opened(scenes.review()) as me:
        await me.sees("The token check")
        x, y = me.find("The token check")
        await me.pilot.mouse_down(offset=(x, y))
        await me.pilot.hover(offset=(x + 14, y))
        await me.pilot.mouse_up(offset=(x + 14, y))
        assert me.app.clipboard == "The token check"
        await me.clicks("├ fix")
        await me.clicks("▸ grep")
        await me.sees("pattern set_cookie")


async def test_two_thousand_tasks_can_be_walked_and_searched():
    driver = Driver()
    driver.start_run({"id": "t0"}, *({"id": f"t{n}", "dependsOn": [f"t{n - 1}"]} for n in range(1, 2000)))
    async with opened(driver, SMALL) as me:
        await me.press("end")
        await me.sees("Activity · t1999", "waits for t1998")
        await me.press("/")
        await me.says("t777")
        await me.sees("Activity · t777")


async def test_odd_text_stays_text_and_keeps_the_columns():
    driver = Driver()
    ids = ["日本語のタスク", "👩‍💻🚀", "long" * 15, "[red]x[b]"]
    driver.start_run(*({"id": id} for id in ids), name="[blink]name")
    driver.send(Say(to=ids[0], text=NASTY))
    driver.emit(Noticed(text=NASTY))
    driver.respond(ids[0], "x" * 10_000_000)
    scenes.use(driver, ids[0], "bash", "y" * 10_000_000, command=NASTY)
    driver.act(ids[1], core.Ask, kind="command", subject=NASTY, reason=NASTY)
    driver.complete(ids[3], NASTY)
    async with opened(driver, banner=NASTY) as me:
        me.client.stream(ids[0], NASTY + " 漢字" * 100)
        me.app.toast(NASTY)
        await me.sees("漢字", "[bold red]x[/] [/nope]", "<b>")
        rows = list(me.lines[3:7])
        assert len({cell_len(row[: row.rindex("0:00")]) for row in rows}) == 1
        for keys in ((), ("enter",), ("escape", "t"), ("escape", "a")):
            await me.press(*keys)
            assert {cell_len(line) for line in me.lines} == {160}
            assert not set(me.screen) & set("\x1b\x07\x9b\u202e")


async def test_any_size_of_terminal_is_survived():
    async with opened(scenes.busy()) as me:
        for size in ((1, 1), (9, 6), (24, 12), (80, 24)):
            await me.pilot.resize_terminal(*size)
            await me.pilot.pause()
        await me.sees("Roster", "Nodes", "Activity", "Chat", "to Cy")


async def test_what_happens_while_the_past_is_read_shows_once():
    driver = talkative(1)
    async with opened(driver, SMALL) as me:
        history, asked, go = me.client.history, anyio.Event(), anyio.Event()

        async def slowly(agent):
            asked.set()
            await go.wait()
            return await history(agent)

        me.client.history = slowly
        await me.press("j")
        await asked.wait()
        driver.respond("b", "Meanwhile")
        await me.sees("$0.01 of")
        go.set()
        driver.respond("b", "Afterwards")
        await me.sees("Afterwards")
        assert me.screen.count("Meanwhile") == 1 and me.screen.count("Afterwards") == 1
