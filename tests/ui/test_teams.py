"""Watching and steering a team."""

import pytest

from tests.support.teams import FINISH, WAIT, Table, dm, group, say, tool, vote
from tests.ui import scenes
from tests.ui.stage import opened

pytestmark = pytest.mark.anyio


async def test_the_roster_puts_a_blocked_member_first_and_a_click_answers_it():
    table = scenes.debate()
    async with opened(table) as me:
        assert "◆ Cy" in me.lines[3] and "Is a managed database allowed?" in me.lines[3]
        assert "⚑ path:migrations" in me.line(" Bo ") and "→ bo" in me.line(" Ada ")
        await me.clicks("1 needs you")
        await me.says("Yes, it is")
        await me.loses("1 needs you")
        assert "Yes, it is" in table.next_input("cy")


async def test_a_poll_is_a_live_tally_until_it_closes():
    table = scenes.debate()
    async with opened(table) as me:
        await me.sees("poll db  missing cy")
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
