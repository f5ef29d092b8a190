import pytest

from teams_tui.schema.events.team import PollClosed
from tests.support.teams import BLOCK, FINISH, WAIT, Table, bodies, dm, group, kinds, tool, vote

CLOSE = tool("vote_close", pollId="db")
ABSTAIN = tool("vote_abstain", pollId="db")
OPEN = tool("vote_open", pollId="db", initiatorVotes=True)


def polling(*members, **options):
    table = Table.busy(*members)
    table.own("ada", "db")
    assert table.reply("ada", (OPEN[0], OPEN[1] | options))[0].ok
    return table


@pytest.mark.parametrize(
    ("votes", "outcome"),
    [
        ([vote("pg"), vote("pg"), vote("PG")], "winner 'pg'; tally: 'pg' 2, 'PG' 1."),
        ([vote("pg"), vote("lite"), ABSTAIN], "tie 'lite', 'pg'; tally: 'pg' 1, 'lite' 1; abstained: cy."),
        ([vote("pg"), ABSTAIN, ABSTAIN], "winner 'pg'; tally: 'pg' 1; abstained: bo, cy."),
        ([ABSTAIN] * 3, "no-votes; tally: no votes; abstained: ada, bo, cy."),
        ([vote("__proto__"), vote("constructor"), vote("__proto__")], "tally: '__proto__' 2, 'constructor' 1."),
    ],
)
def test_the_runtime_counts_and_never_breaks_a_tie(votes, outcome):
    table = polling()
    for id, call in zip(("ada", "bo", "cy"), votes, strict=True):
        table.reply(id, call)
    table.reply("cy", WAIT)
    assert kinds(table.next_input("ada"))[-1] == "POLL_READY_TO_CLOSE" and table.team.polls
    table.reply("bo", CLOSE)
    assert bodies(table.next_input("cy"))[-1].endswith(outcome)
    assert "db" in table.team.claims


def test_the_latest_response_counts_and_a_full_poll_is_announced_once():
    table = polling("ada", "bo")
    table.reply("ada", vote("pg"))
    table.reply("bo", vote("lite"), ABSTAIN, vote("pg"), CLOSE)
    assert table.events(PollClosed)[0].tally == {"pg": 2} and len(table.notices("POLL_READY_TO_CLOSE")) == 1


def test_opening_wakes_nobody_and_is_refused_on_anothers_claim():
    table = Table.busy()
    table.reply("cy", WAIT)
    table.own("ada", "db")
    assert "claimed by ada" in table.rejected("bo", OPEN)
    table.reply("ada", OPEN)
    assert table.awake == ["ada", "bo"] and "open already" in table.rejected("ada", OPEN)
    table.reply("bo", group("den", "cy"))
    assert "no poll 'den'" in table.rejected("bo", vote("x", "den"))


def test_a_poll_with_options_opens_in_one_call_and_counts_each_spelling_together():
    table = Table.busy()
    opening = tool("vote_open", pollId="db", options=["Backwards", "no change"])
    assert all(reply.ok for reply in table.reply("ada", opening, vote("backwards")))
    joined, _ = table.reply("bo", opening, vote(' "BACKWARDS". '))
    assert joined.ok and "ada has opened it already" in joined.text
    assert "options: 'Backwards', 'no change'" in table.rejected("cy", vote("forwards"))
    table.reply("cy", vote("No  change"))
    assert table.reply("ada", CLOSE)[0].text.endswith("tally: 'Backwards' 2, 'no change' 1.")
    assert "two different" in table.rejected("bo", tool("vote_open", pollId="os", options=["Linux", "linux"]))


def test_an_initiator_without_a_vote_cannot_vote_and_is_not_waited_for():
    table = polling(initiatorVotes=False)
    assert "without a vote" in table.rejected("ada", vote("pg"))
    table.reply("bo", vote("pg"))
    table.reply("cy", vote("pg"))
    assert kinds(table.next_input("ada")) == ["POLL_READY_TO_CLOSE"]


def test_anyone_may_vote_first_on_a_claimed_id_and_nobody_is_reminded():
    table = Table.busy()
    assert "no poll 'db'" in table.rejected("bo", vote("pg"))
    table.own("ada", "db")
    table.reply("bo", vote("pg"))
    assert "POLL_REMINDER" not in table.rest()["cy"]
    assert (table.team.polls["db"].initiator, sorted(table.team.polls["db"].missing)) == ("ada", ["ada", "cy"])


@pytest.mark.parametrize("how", ["finishes", "errors"])
def test_a_poll_fills_when_its_last_missing_voter_stops_and_given_votes_stay(how):
    table = polling()
    table.reply("ada", vote("pg"), FINISH)
    table.reply("bo", vote("lite"), WAIT)
    table.reply("cy", FINISH) if how == "finishes" else table.fail("cy")
    assert "POLL_FULLY_CAST" in kinds(table.turn("bo", CLOSE))
    assert table.events(PollClosed)[0].outcome == "tie"


def test_one_voter_cannot_close_early_and_win_unless_the_initiator_is_gone():
    table = polling()
    table.reply("bo", vote("mine"))
    assert "Only ada may close" in table.rejected("bo", CLOSE)
    table.reply("ada", FINISH)
    assert "missing: cy" in table.reply("bo", CLOSE)[0].text


def test_a_poll_closes_only_with_a_response_and_only_once():
    table = polling()
    assert "no poll 'ui'. Open polls: 'db'" in table.rejected("ada", tool("vote_close", pollId="ui"))
    assert "Nobody has responded" in table.rejected("ada", CLOSE)
    assert "cannot be blank" in table.rejected("ada", vote(" "))
    table.reply("ada", vote("pg"), CLOSE)
    for call in (CLOSE, vote("lite"), OPEN):
        assert "is closed. Outcome: winner 'pg'" in table.rejected("ada", call)


@pytest.mark.parametrize("reminders", [0, 1, 3])
def test_a_silent_voter_is_reminded_and_then_abstains(reminders):
    table = polling(maxReminders=reminders)
    table.reply("ada", vote("pg"))
    table.reply("bo", vote("pg"))
    told = table.rest()
    assert kinds(told["cy"]).count("POLL_REMINDER") == reminders and "POLL_REMINDER" not in told["bo"]
    assert "auto-abstained: cy" in told["ada"] and kinds(told["ada"])[-1] == "POLL_READY_TO_CLOSE"


def test_a_silent_voter_can_be_left_missing():
    table = polling("ada", "bo", onReminderExhausted="leave-missing")
    table.reply("ada", vote("pg"))
    assert kinds(table.rest()["bo"]).count("POLL_REMINDER") == 1 and table.team.polls["db"].missing == ["bo"]


def test_a_blocked_voter_keeps_its_vote_and_is_not_chased():
    table = polling("ada", "bo")
    table.reply("ada", vote("pg"))
    table.reply("bo", BLOCK)
    table.rest()
    assert table.team.parked and table.team.polls["db"].missing == ["bo"] and not table.notices("POLL_REMINDER")


def test_every_wake_shows_the_open_polls():
    table = polling("ada", "bo")
    table.reply("ada", vote("pg"))
    table.reply("bo", WAIT)
    for _ in range(2):
        table.reply("ada", dm("bo"))
        assert "Open poll 'db' by ada; tally: 'pg' 1; missing: bo" in table.turn("bo", WAIT)
