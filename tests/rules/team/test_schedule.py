import pytest

from teams_tui.rules.agent_kinds import agent_kind
from teams_tui.rules.team.presence import presence, roster, stall
from teams_tui.schema.commands import core
from teams_tui.schema.commands.user import Say
from teams_tui.schema.events.session import Launched, Stopped
from tests.support.teams import BLOCK, FINISH, WAIT, Table, bodies, claim, dm, kinds, say, tool


def outcome(table):
    round = table.team.round
    return round.ended and (round.settlement, round.reason)


def test_the_initial_message_goes_to_everyone_or_to_the_starter_alone():
    assert kinds(Table().next_input("cy")) == ["public"]
    table = Table(start_member_id="bo")
    assert table.awake == ["bo"] and table["cy"].state == "idle"
    assert kinds(table.turn("bo", dm("cy", "over to you"))) == ["direct"]
    assert bodies(table.next_input("cy")) == ["over to you"]


def test_the_plans_order_gives_no_head_start():
    assert Table(*"abcdefgh").working != list("abcdefgh")


def test_no_peers_mail_enters_a_first_turn_even_with_a_mention():
    table = Table()
    table.turn("ada", say("pg", "bo", "cy"), dm("bo", "agree"), WAIT)
    assert bodies(table.next_input("bo")) == ["Begin"]
    table.reply("bo", say("lite"))
    table.tell("bo", "Be brief")
    assert bodies(table.turn("bo", WAIT)) == ["Be brief"]
    assert bodies(table.next_input("bo")) == ["pg", "agree"]


def test_drafts_are_withheld_until_all_have_drafted_and_then_wake_those_who_lack_them():
    table = Table()
    table.turn("ada", say("pg"), WAIT)
    table.turn("bo", WAIT)
    assert table.awake == ["cy"] and presence(table["bo"]).detail == "waits for the other drafts"
    table.turn("cy", WAIT)
    assert table.awake == ["bo", "cy"] and bodies(table.next_input("bo")) == ["pg"]


def test_an_interrupt_before_the_reveal_brings_only_the_speech_ahead_of_it():
    table = Table()
    table.turn("ada", WAIT)
    table.turn("bo", say("before"), dm("ada", "see above"), say("after"), WAIT)
    assert bodies(table.turn("ada", WAIT)) == ["before", "see above"]
    table.turn("cy", WAIT)
    assert bodies(table.next_input("ada")) == ["after"]


def test_the_reveal_does_not_wait_for_a_member_that_cannot_run_and_a_blocked_one_keeps_its_drafts():
    table = Table()
    table.turn("ada", BLOCK)
    table.turn("bo", say("pg"), WAIT)
    table.fail("cy")
    assert not table.team.sealed and "ada" not in table.awake
    table.tell("ada")
    assert "pg" in bodies(table.next_input("ada"))


def test_in_sequential_waves_members_woken_together_go_in_turn_and_see_earlier_commits():
    table = Table(waves="sequential")
    order = []
    for _ in range(3):
        (id,) = table.awake
        assert bodies(table.turn(id, say(f"draft {id}"), WAIT)) == ["Begin"]
        order.append(id)
    first, second, third = order
    # The first drafter had nothing withheld, so the reveal passes it over.
    for _ in range(2):
        (id,) = table.awake
        assert id != first and f"draft {first}" in bodies(table.turn(id, WAIT))
    assert bodies(table.turn(first, say("count", second, third), WAIT)) == [f"draft {second}", f"draft {third}"]
    (id,) = table.awake
    table.turn(id, say("one"), WAIT)
    assert bodies(table.next_input(*table.awake)) == ["count", "one"]


def test_in_sequential_waves_a_mention_lifts_the_seal_for_that_member():
    table = Table("ada", "bo", waves="sequential")
    (first,) = table.awake
    (second,) = {"ada", "bo"} - {first}
    assert presence(table[second]).detail == f"goes after {first}"
    table.turn(first, say("pg"), say("agree?", second), WAIT)
    assert bodies(table.next_input(second)) == ["Begin", "pg", "agree?"]


def test_a_slow_member_holds_nobody_up():
    table = Table.busy()
    table.reply("bo", WAIT)
    for speaker, listener in [("ada", "bo"), ("bo", "ada")] * 3:
        table.turn(speaker, dm(listener), WAIT)
        assert table.awake == sorted([listener, "cy"])


def test_whom_the_user_writes_to_goes_first_and_may_pass_the_cap_by_one():
    table = Table(*"abcde", max_agents=2)
    (running, _), (queued, second, last) = table.working, table.team.ready
    table.tell(last)
    table.tell(second)
    assert len(table.awake) == 3 and last in table.awake
    table.turn(running, WAIT)
    assert second in table.awake and presence(table[queued]).detail == "waits for a free slot"


def test_runs_and_teams_share_one_cap():
    table = Table(max_agents=3)
    table.start_run({"id": "lint"})
    assert "lint" not in table.awake
    table.turn("ada", WAIT)
    assert "lint" in table.awake


def test_passive_acknowledgements_cannot_keep_the_flush_going():
    table = Table()
    while table.working:
        table.turn(table.working[0], say("thanks"), WAIT)
    assert outcome(table) == ("quiescent", "no-runnable-members")
    assert [member.turns for member in table.team.members.values()] == [4, 4, 4]


@pytest.mark.parametrize(
    ("endings", "expected"),
    [
        ((FINISH, FINISH), ("completed", "all-members-finished")),
        ((FINISH, None), ("quiescent", "errored-members-remain")),
        ((BLOCK, None), ("quiescent", "blocked-members-remain")),
        ((BLOCK, WAIT), ("quiescent", "no-runnable-members")),
        ((FINISH, WAIT), ("quiescent", "no-runnable-members")),
    ],
)
def test_a_round_settles_with_its_reason(endings, expected):
    table = Table("ada", "bo", attended=False)
    for id, call in zip(("ada", "bo"), endings, strict=True):
        table.turn(id, call) if call else table.fail(id)
    table.rest()
    assert outcome(table) == expected and not table.state.active


def test_the_turn_budget_is_never_overshot():
    table = Table(*"abcde", max_turns=3)
    assert len(table.awake) == 3
    table.rest()
    assert outcome(table) == ("exhausted", "max-turns-reached") and table.team.round.turns == 3


def test_members_cannot_talk_past_the_budget_by_never_ending_their_turns():
    table = Table.busy("ada", "bo", max_turns=6)
    heard = 0
    for _ in range(5):
        table.reply("ada", dm("bo"))
        heard += bool(table.next_input("bo"))
    table.rest()
    assert heard == 2 and outcome(table) == ("exhausted", "max-turns-reached")


def test_a_turn_ends_after_a_hundred_requests_and_the_member_is_told():
    table = Table("ada", "bo", start_member_id="ada")
    while table.next_input("ada") is not None:
        table.respond("ada")
    assert table["ada"].requests == 100
    table.close("ada")
    assert kinds(table.next_input("ada")) == ["COMMAND_BUDGET_EXCEEDED"]


def test_a_timeout_errors_the_member_and_wakes_everyone():
    table = Table.busy(turn_timeout_ms=2000)
    table.reply("bo", WAIT)
    table.act("ada", core.Expire)
    table.close("ada")
    assert table["ada"].state == "errored"
    assert bodies(table.next_input("bo")) == ["ada has stopped: 'timed out after 2 s'"]


def test_a_blocked_team_parks_says_who_waits_for_whom_and_goes_on_when_answered():
    table = Table.busy()
    table.reply("ada", BLOCK)
    table.reply("bo", dm("ada"), WAIT)
    table.rest()
    assert table.team.parked and stall(table.team) == {"ada": ["user"], "bo": ["ada"]}
    assert [presence(member).detail for member in roster(table.team)] == [
        "Which cloud?",
        "waits for ada",
        "waits for mail",
    ]
    table.tell("ada", "AWS")
    assert not table.team.parked and table.awake == ["ada"] and not stall(table.team)


def test_the_roster_is_in_attention_order_with_live_states():
    table = Table.busy("done", "asleep", "running", "addressed", "errored", "blocked")
    table.fail("errored")
    table.turn("blocked", BLOCK)
    table.turn("done", FINISH)
    table.turn("asleep", WAIT)
    table.turn("addressed", dm("running"), WAIT)
    assert [(member.id, presence(member).state) for member in roster(table.team)] == [
        ("blocked", "blocked"),
        ("errored", "errored"),
        ("addressed", "addressed"),
        ("running", "running"),
        ("asleep", "waiting"),
        ("done", "finished"),
    ]


def test_a_member_is_told_who_it_is_once_and_afterwards_only_news():
    table = Table({"id": "ada", "name": "Ada", "agent": "reviewer", "prompt": "You like Rust"}, "bo")
    system = agent_kind(table["ada"]).instructions(table["ada"], table.state)
    assert all(part in system for part in ("You are the reviewer.", "You are ada (Ada)", "You like Rust"))
    assert "You: ada (Ada)\nPeers: bo\n" in table.turn("ada", WAIT)
    assert "Rust" not in agent_kind(table["bo"]).instructions(table["bo"], table.state) + table.turn("bo", claim("db"))
    table.turn("bo", dm("ada", "one"))
    assert table.turn("ada", WAIT) == "Turn 2.\nClaim 'db': bo\n[#3 bo, direct]\n> one"
    table.reply("bo", dm("ada", "two"))
    assert table.next_input("ada") == "Turn 3.\n[#4 bo, direct]\n> two"
    assert agent_kind(table["ada"]).instructions(table["ada"], table.state) == system


@pytest.mark.parametrize("how", ["compaction", "resume"])
def test_the_digest_is_whole_again_after(how):
    table = Table.busy()
    table.own("ada", "db")
    table.reply("ada", tool("vote_open", pollId="db", initiatorVotes=True))
    table.reply("cy", BLOCK)
    if how == "compaction":
        text = table.act("ada", core.Compact, summary="notes", usage={})
    else:
        table.emit(Stopped(reason="quit"))
        table.emit(Launched(attended=True))
        text = table.next_input("ada")
    assert all(part in text for part in ("Choose a database", "Claim 'db': ada", "Open poll 'db'", "Blocked: cy"))
    assert table.next_input("ada") == ""


def test_compaction_keeps_what_the_user_wrote_to_a_member():
    table = Table.busy()
    table.send(Say(to="ada", text="We cannot use a managed service"))
    table.next_input("ada")
    assert "We cannot use a managed service" in table.act("ada", core.Compact, summary="notes", usage={})


def test_a_reporter_that_finished_early_reads_how_it_ended_and_no_private_word():
    table = Table.busy(reporter_id="ada")
    table.reply("ada", FINISH)
    table.reply("bo", say("The answer is 42"), dm("cy", "Between us"), FINISH)
    assert "ada" not in table.awake
    table.next_input("cy")
    table.reply("cy", FINISH)
    prompt = table.next_input("ada")
    assert "The answer is 42" in prompt and "Between us" not in prompt
