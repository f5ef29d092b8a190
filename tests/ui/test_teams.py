"""Watching and steering a team."""

import pytest

from teams_tui.schema.commands.core import Dispatch
from teams_tui.schema.commands.user import Say
from teams_tui.schema.events.entries import Call
from tests.support.rules import Driver
from tests.support.teams import FINISH, WAIT, Table, dm, group, resolved_team, say, tool, vote
from tests.ui import scenes
from tests.ui.stage import SMALL, opened

pytestmark = pytest.mark.anyio


async def test_the_roster_puts_a_blocked_member_first_and_a_click_answers_it():
    table = scenes.debate()
    async with opened(table) as me:
        assert "◆ Cy" in me.lines[3] and "Is a managed database allowed?" in me.lines[3]
        assert "⚑ migrations" in me.line(" Bo   ") and "waits for Bo, Cy" in me.line(" Ada ")
        await me.clicks("1 needs you")
        await me.says("Yes, it is")
        await me.loses("1 needs you")
        assert "Yes, it is" in table.next_input("cy")


async def test_a_poll_is_a_live_tally_until_it_closes():
    table = scenes.debate()
    async with opened(table) as me:
        await me.sees("poll db  missing Cy")
        assert "─ 1" in me.line("postgres ━")
        table.tell("cy")
        table.turn("cy", vote("postgres"), WAIT)
        await me.until(lambda: "─ 2" in me.line("postgres ━"))
        table.tell("ada")
        table.turn("ada", tool("vote_close", pollId="db"), WAIT)
        await me.sees("poll db  postgres wins")


async def test_channels_are_told_apart_and_can_be_filtered():
    table = Table.busy()
    table.reply("ada", say("For everyone"), dm("bo", "For one"), group("ops", "bo"))
    table.turn("ada", tool("group_send", channelId="ops", body="For some"))
    async with opened(table) as me:
        await me.press("tab", "tab", "z")
        await me.sees("ada → all", "ada → bo  private", "ada → #ops  group", "For some")
        await me.press("f")
        await me.sees("Show in the chat")
        await me.says("private")
        await me.loses("For everyone")
        assert "For one" in me.screen and "For some" not in me.screen


async def test_at_all_counts_its_readers_and_x_cancels_one_member():
    table = Table.busy()
    async with opened(table) as me:
        await me.press("x")
        assert table["ada"].ending.cancelled and not table["bo"].ending
        await me.press("l")
        await me.says("@all Wrap up")
        await me.sees("queued")
        assert "Wrap up" in table.next_input("bo")
        await me.sees("delivered to 1 of 3")


async def test_a_stall_says_who_waits_for_whom():
    table = Table.busy("ada", "bo")
    table.reply("ada", dm("bo"), WAIT)
    table.turn("bo", tool("block", reason="Which cloud?"))
    table.rest()
    async with opened(table) as me:
        await me.sees("team_1 is stalled", "ada waits for bo", "bo waits for you")


async def test_the_end_gives_the_settlement_and_the_report():
    table = Table.busy("ada", "bo", reporter_id="ada")
    async with opened(table) as me:
        table.reply("bo", FINISH)
        table.turn("ada", FINISH)
        table.turn("ada", text="# Verdict\nUse **Postgres**.")
        await me.sees("team_1 completed: all members finished", "ada  report", "▎ Use Postgres.")


async def test_activity_says_what_woke_a_member_and_the_raw_text_is_one_key_away():
    async with opened(scenes.debate()) as me:
        await me.sees("Got the claim on “db”", "write to Bo: Will you take")
        assert "CLAIM_ACQUIRED" not in me.screen and "team_dm" not in me.screen
        await me.press("e")
        await me.sees("CLAIM_ACQUIRED", "team_dm")


async def test_the_leaders_opening_is_not_shown_as_the_users():
    driver = scenes.appoint(Driver(kind="leader"))
    driver.send(Say(to="leader", text="Ask a team"))
    driver.act(
        "leader", Dispatch, call=Call(id="c", name="team_start", arguments="{}"), resolved=resolved_team("ada", "bo")
    )
    async with opened(driver) as me:
        await me.sees("leader → all")
        assert "You → all" not in me.screen


async def test_the_board_and_notes_are_live_and_the_user_edits_both():
    table = scenes.building()
    async with opened(table, SMALL) as me:
        await me.sees("board  1/4 done")
        await me.press("B")
        await me.sees("Money is in cents", "after api")
        table.reply("bo", tool("board", done="api"))
        await me.sees("2/4 done")
        await me.press("a")
        await me.says("Update the README")
        await me.sees("2/5 done", "Item · 5")
        await me.press("x", "y")
        await me.sees("2/4 done")
        await me.press("o")
        await me.sees("ctrl+s save")
        table.reply("bo", tool("notes", append="Theirs"))
        await me.types(" Mine")
        await me.press("ctrl+s")
        await me.until(lambda: table.team.notes.endswith("Mine\nTheirs"))
