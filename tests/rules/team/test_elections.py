"""However unevenly members think, one wake has one winner."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.teams import FINISH, WAIT, Table, claim, dm, kinds, letters, tool

IDS = ("k", "q", "z", "m")
RELEASE = tool("release", resource="chair")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    waves=st.sampled_from(("concurrent", "sequential")),
    max_agents=st.sampled_from((1, 2, 8)),
    is_opening=st.booleans(),
    then=st.sampled_from(([FINISH], [RELEASE, WAIT], [tool("broadcast", body="I chair"), FINISH])),
    detours=st.sets(st.sampled_from(IDS)),
    fumblers=st.sets(st.sampled_from(IDS)),
    speeds=st.randoms(use_true_random=False),
)
def test_an_election_has_one_winner(waves, max_agents, is_opening, then, detours, fumblers, speeds):
    """Those on a detour first try another name, and give it up if they are held. A fumbler's first command bounces."""
    table = Table(
        *IDS, waves=waves, max_agents=max_agents, initial_message="Elect" if is_opening else "Hello", max_turns=99
    )
    if not is_opening:
        table.rest()
        table.tell("team_1", "Elect")
    prompts, winners = {}, []
    while table.working:
        id = speeds.choice(table.working)
        if id not in prompts:
            prompts[id] = table.next_input(id)
            continue
        mail = letters(prompts.pop(id))
        if any(letter.kind == "CLAIM_ACQUIRED" for letter in mail):
            winners.append(id)
            table.reply(id, *then)
        elif any(letter.body == "Elect" for letter in mail):
            win = table.team.wins.get("chair")
            strays = id in detours and waves == "concurrent" and win and win.origin.seq > table[id].digest_seq
            table.reply(id, *([dm("nobody")] if id in fumblers else []), claim("boss" if strays else "chair"))
        else:
            table.reply(
                id,
                claim("chair") if any(letter.kind in ("COMMAND_HELD", "COMMAND_FAILED") for letter in mail) else FINISH,
            )
    assert len(winners) == 1


def test_the_loser_is_told_who_won_and_can_claim_afresh_once_it_knows():
    table = Table("k", "q", waves="sequential")
    first, second = (member.id for member in table.team.shuffled)
    table.turn(first, claim("chair"))
    table.turn(first, FINISH)
    assert f"Claim 'chair': went to {first}" in table.turn(second, claim("chair"))
    assert f"'chair' went to {first}" in table.turn(second, claim("chair"))
    assert kinds(table.next_input(second)) == ["CLAIM_ACQUIRED"]


def test_a_lock_that_is_handed_over_in_mid_turn_is_taken_at_once():
    table = Table.busy()
    table.own("ada", "chair")
    table.reply("ada", RELEASE, dm("bo", "Yours"))
    table.next_input("bo")
    table.own("bo", "chair")
