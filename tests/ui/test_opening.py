"""A blank session's console, which is up before the session is."""

import subprocess
import sys
from contextlib import asynccontextmanager
from copy import deepcopy

import anyio
import pytest
from textual.events import Key

from teams_tui.schema.listing import Listing
from teams_tui.ui.app import ConsoleApp
from teams_tui.ui.options import ConsoleOptions, Opening
from tests.support.rules import Driver
from tests.ui.stage import LARGE, SMALL, THEMES, RulesClient, User
from tests.ui.test_leader import empty


@asynccontextmanager
async def early(size=LARGE, driver=None, **options):
    client, opened, shown = RulesClient(driver or empty()), anyio.Event(), anyio.Event()

    async def when_opened():
        await opened.wait()
        return client

    async def let_open():
        opened.set()
        await shown.wait()

    app = ConsoleApp(
        Opening(deepcopy(client.state), when_opened), ConsoleOptions(themes=THEMES, shown=shown.set, **options)
    )
    async with app.run_test(size=size, notifications=True) as pilot:
        me = User(pilot, client)
        await me.sees("to leader")
        yield me, let_open


@pytest.mark.parametrize("size", [SMALL, LARGE])
@pytest.mark.anyio
async def test_nothing_on_the_screen_moves_when_the_session_opens(size):
    async with early(size) as (me, let_open):
        await me.press(*"hellp", "backspace", "o")
        await me.sees("hello", "What shall we work on?")
        before = me.app.export_screenshot()
        await let_open()
        await me.pilot.pause()
        assert me.app.export_screenshot() == before


@pytest.mark.anyio
async def test_keys_that_need_the_session_wait_for_it_in_order():
    async with early() as (me, let_open):
        await me.press(*"/task a")
        for key, character in (("enter", "\r"), ("b", "b")):
            me.app.post_message(Key(key, character))
        await anyio.wait_all_tasks_blocked()
        assert "/task a" in me.screen and not me.client.sent
        await let_open()
        await me.until(lambda: me.client.sent and me.app.main.prompt.text == "b")
        assert [command.plan["tasks"][0]["prompt"] for command in me.client.sent] == ["a"]


@pytest.mark.anyio
async def test_the_question_of_resuming_gives_way_to_what_was_entered():
    past = [Listing("old", "leader", "Old work", "interrupted", 1.0, 0, None)]
    async with early(driver=Driver(kind="leader"), past=lambda: past) as (me, let_open):
        await me.press(*"/task a")
        me.app.post_message(Key("enter", "\r"))
        await let_open()
        await me.sees("/sessions resumes it")
        assert me.app.screen is me.app.main


@pytest.mark.anyio
async def test_a_fault_while_opening_ends_the_console_though_a_key_waits():
    async def faulty():
        app.post_message(Key("escape", None))
        await anyio.wait_all_tasks_blocked()
        raise ZeroDivisionError

    app = ConsoleApp(Opening(empty().state, faulty), ConsoleOptions(themes=THEMES))
    with pytest.raises(ZeroDivisionError):
        await app.show(headless=True)


def test_the_first_frame_does_without_the_core():
    code = "import sys, teams_tui.cli.commands.console; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    later = {"anyio", "sqlite3", "teams_tui.rules.tx", "teams_tui.schema.events.team", "teams_tui.schema.events.agent"}
    assert "teams_tui.ui.app" in loaded and not later & set(loaded)
