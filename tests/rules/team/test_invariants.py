"""Random commands in random order, from members, the user and the core."""

import contextlib
import itertools
from collections import Counter

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from teams_tui.rules.dispatch import apply, replay
from teams_tui.rules.state import State
from teams_tui.rules.team import board
from teams_tui.rules.team.audit import verify_audit
from teams_tui.rules.team.presence import presence
from teams_tui.rules.team.results import result, snapshot
from teams_tui.schema.commands.user import AddItem, Cancel, EditItem, Retry, Say
from teams_tui.schema.errors import UserError
from teams_tui.schema.events import team as ev
from teams_tui.schema.events.entries import Entry, Prompted
from teams_tui.schema.events.session import Launched, Stopped
from teams_tui.schema.events.stored import encode
from tests.support.teams import BLOCK, FINISH, WAIT, Table, claim, dm, group, letters, say, tool, vote

IDS = ("ada", "bo", "cy", "di")
ids, names = st.sampled_from(IDS), st.sampled_from(("db", "den", "reporter"))
items = st.sampled_from(("1", "2", "3"))
recipients = st.sampled_from((*IDS, "user", "zed"))
calls = st.one_of(
    st.builds(lambda to: say("", *to), st.lists(ids, max_size=2)),
    st.builds(dm, recipients),
    st.builds(claim, names | st.just("path:src")),
    st.builds(group, names, ids),
    st.builds(lambda id: tool("group_send", channelId=id, body=""), names),
    st.builds(lambda id: tool("release", resource=id), names),
    st.builds(lambda id, votes: tool("vote_open", pollId=id, initiatorVotes=votes), names, st.booleans()),
    st.builds(lambda id: tool("vote_open", pollId=id, options=["pg", "lite"]), names),
    st.builds(
        lambda id, needs: tool("board", add=[{"id": id, "title": "Do", "dependsOn": needs}]),
        items,
        st.lists(items, max_size=1),
    ),
    st.builds(
        lambda step, id: tool("board", **{step: id}), st.sampled_from(("take", "done", "release", "remove")), items
    ),
    st.sampled_from((tool("board", take="next"), tool("notes", append="Mind the gap"))),
    st.builds(vote, st.sampled_from(("pg", "lite")), names),
    st.builds(lambda id: tool("vote_close", pollId=id), names),
    st.sampled_from((tool("broadcast", body=""), WAIT, BLOCK, FINISH)),
)
someone = st.integers(0, 3)


def plain(value):
    """A state as comparable values, with each member or team beyond the first level named and not entered."""
    if hasattr(value, "mailbox") or hasattr(value, "shuffled"):
        return value.id
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, list) or hasattr(value, "maxlen"):
        return [plain(item) for item in value]
    return plain(vars(value)) if any(hasattr(value, name) for name in ("electorate", "audit_head", "now")) else value


class RandomTeam(RuleBasedStateMachine):
    @initialize(
        waves=st.sampled_from(("concurrent", "sequential")),
        max_agents=st.sampled_from((2, 8)),
        max_turns=st.sampled_from((9, 256)),
        attended=st.booleans(),
        starter=st.none() | ids,
    )
    def start(self, starter, **fields):
        self.table = Table(*IDS, start_member_id=starter, **fields)
        self.marks = (f"<body {number}>" for number in itertools.count())

    def working(self, index):
        return self.table.working[index % len(self.table.working)]

    @precondition(lambda self: self.table.working)
    @rule(moves=st.lists(st.tuples(someone, st.lists(calls, max_size=3), st.booleans()), min_size=1, max_size=8))
    def members_respond(self, moves):
        for index, batch, late in moves:
            if not self.table.working:
                return
            id = self.working(index)
            # A response may have been asked for before the latest mail came.
            if self.table[id].ending or (
                not (late and self.table[id].has_assignment) and self.table.next_input(id) is None
            ):
                self.table.close(id)
                continue
            marked = [(name, args | {"body": next(self.marks)} if "body" in args else args) for name, args in batch]
            self.table.reply(id, *marked, text=next(self.marks))

    @precondition(lambda self: self.table.working)
    @rule(index=someone)
    def member_reads(self, index):
        self.table.next_input(self.working(index))

    @precondition(lambda self: self.table.working)
    @rule(index=someone)
    def member_fails(self, index):
        self.table.fail(self.working(index))

    @rule(command=st.sampled_from((Say, Say, Cancel, Retry)), whom=ids | st.just("team_1"))
    def user_acts(self, command, whom):
        before = len(self.table.records)
        with contextlib.suppress(UserError):
            self.table.send(Say(to=whom, text=next(self.marks)) if command is Say else command(target=whom))
            return
        assert len(self.table.records) == before

    @rule(item=items, status=st.sampled_from((None, "open", "done", "removed")))
    def user_edits_the_board(self, item, status):
        with contextlib.suppress(UserError):
            self.table.send(
                EditItem(team="team_1", item=item, status=status) if status else AddItem(team="team_1", title="More")
            )

    @invariant()
    def no_ready_item_lies_there_beside_an_idle_member_that_was_never_asked(self):
        team = self.table.team
        if team.parked or (team.round.reason == "no-runnable-members" and not team.round.ended):
            found = board.items_of(team)
            idle = {id for id, member in team.members.items() if member.state in ("idle", "waiting")}
            ready = [id for id, item in found.items() if board.stage(item, found, team) == "ready"]
            assert all(set(ready) <= team.members[id].passed | team.members[id].left for id in idle)

    @rule()
    def session_resumes(self):
        state = self.table.state
        self.table.emit(Stopped(reason="quit"))
        self.table.emit(Launched(attended=state.attended, max_agents=state.max_agents))

    @invariant()
    def the_team_is_never_stuck_nor_over_its_cap(self):
        team, state = self.table.team, self.table.state
        assert bool(state.working) != (team.parked or team.round.ended)
        assert len(state.slots) <= state.max_agents + 1
        assert team.round.turns <= team.max_turns + team.round.interventions * len(IDS)
        assert all(presence(member).state for member in team.members.values())

    def teardown(self):
        if hasattr(self, "table"):
            self.check_mail_and_claims()
            self.check_replay_and_audit()

    def check_mail_and_claims(self):
        """Works out from the events alone who was owed each envelope, and compares that with the prompts."""
        table = self.table
        owed, accounted, gone, channels, owners, readers = Counter(), Counter(), set(), {}, {}, {}
        so_far = State()
        for record in table.records:
            apply(record, so_far)
            match event := record.event:
                case ev.RoundStarted(continues=False):
                    gone, channels, owners = set(), {}, {}
                case ev.MemberFinished() | ev.MemberErrored():
                    gone.add(event.member)
                case ev.MemberRevived():
                    gone.discard(event.member)
                case ev.GroupCreated():
                    channels[event.group] = event.members
                case ev.Claimed():
                    assert event.resource not in owners and event.member not in gone
                    owners[event.resource] = event.member
                case ev.ClaimReleased():
                    assert owners.pop(event.resource) == event.member
                case ev.Posted():
                    audience = {"public": IDS, "direct": event.to}.get(event.channel) or channels[event.group]
                    reporter = so_far.jobs[event.team].reporter
                    follows = reporter and reporter.lifecycle == "finished" and event.channel == "public"
                    deaf = gone - {reporter.id} if follows else gone
                    audience = set(audience) - deaf - {event.sender, event.spares, "user"}
                    owed.update((id, event.number) for id in audience)
                    if event.body.startswith("<body") and event.sender != "user":
                        readers[event.body] = audience
                case ev.Bounced():
                    accounted.update((event.member, number) for number in event.numbers)
                case Prompted():
                    id = table[event.agent].id
                    accounted.update((id, letter.number) for letter in letters(event.text))
                    assert all(id in audience for body, audience in readers.items() if body in event.text)
        accounted.update((member.id, number) for member in table.team.members.values() for number in member.mailbox)
        assert accounted == owed
        assert owners == {resource: held.owner for resource, held in table.team.claims.items()}
        assert gone.isdisjoint(owners.values())
        shown = repr([verify_audit(table.records, list(map(encode, table.records))), snapshot(table.team, table.state)])
        assert not any(body in shown for body in readers)

    def check_replay_and_audit(self):
        table = self.table
        stored = [
            record._replace(event=type(record.event).model_validate_json(record.event.model_dump_json()))
            for record in table.records
            if not isinstance(record.event, Entry)
        ]
        state = replay(stored)
        team = state.jobs["team_1"]
        assert result(team, state) == result(table.team, table.state)
        for again, live in zip((team, *team.shuffled), (table.team, *table.team.shuffled), strict=True):
            assert plain(vars(again)) == plain(vars(live))
        chains = verify_audit(stored, list(map(encode, stored)))
        assert [chain.problem for chain in chains] == [None] * team.round.index


TestRandomTeam = RandomTeam.TestCase
TestRandomTeam.settings = settings(
    max_examples=100, stateful_step_count=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
