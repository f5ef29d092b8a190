"""Any mix of completing, failing, cancelling, writing and retrying, over several random runs."""

from contextlib import suppress
from itertools import combinations
from pathlib import PurePosixPath

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from teams_tui.rules.dispatch import replay
from teams_tui.rules.graph.kinds.base import TeamStep
from teams_tui.rules.graph.kinds.table import next_step
from teams_tui.rules.graph.reviews import blocking
from teams_tui.rules.session_result import result
from teams_tui.schema.commands.core import ExpireRun, RunTeam
from teams_tui.schema.commands.user import Answer, Cancel, DropTask, Pick, Retry, Say
from teams_tui.schema.errors import UserError
from tests.support.rules import Driver

CAP = 3
PICK = st.integers(0, 1000)
KINDS = [
    *[{}] * 3,
    {"gate": "Go on?", "verify": None},
    {"review": {"rounds": 1}},
    {"best_of": 2, "cross_tests": "test_*"},
    {"best_of": 2, "judge": "user", "review": {"rounds": 0}},
    {"team": {}},
]
VERDICTS = {
    "well": {"findings": [], "winner": "b"},
    "with a failing check": {"findings": [{"severity": "blocking", "text": "Wrong"}], "winner": "a"},
}


@st.composite
def graphs(draw):
    return [
        {
            "id": f"t{number}",
            "depends_on": [f"t{need}" for need in range(number) if draw(st.integers(0, 2)) == 0],
            "access": draw(st.sampled_from(["read", "write", "write"])),
            "verify": draw(st.sampled_from([None, "check"])),
            "paths": [draw(st.sampled_from([".", "a", "a/b", "ab", "c"]))],
            **draw(st.sampled_from(KINDS)),
            **draw(st.sampled_from([{}, {}, {}, {"when": "true"}, {"when": "false"}, {"for_each": ["x", "y"]}])),
        }
        for number in range(draw(st.integers(1, 6)))
    ]


@st.composite
def plans(draw):
    tasks = draw(graphs())
    for task in tasks:
        task["after"] = [id for id in task["depends_on"] if draw(st.integers(0, 3)) == 0]
        task["depends_on"] = [id for id in task["depends_on"] if id not in task["after"]]
    return tasks


def pick(things, number):
    things = list(things)
    return things[number % len(things)]


class Runs(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.rules = Driver(max_agents=CAP)
        self.state = self.rules.state
        self.spoke = False

    @precondition(lambda self: len(self.runs) < 3)
    @rule(tasks=plans(), concurrency=st.integers(1, 4), summarize=st.booleans(), verify=st.sampled_from([None, "all"]))
    def start(self, tasks, concurrency, summarize, verify):
        fields = {"concurrency": concurrency, "summarize": summarize, "verify": verify}
        self.rules.start_run(*tasks, **fields, integrate=True, timeout_ms=1000)

    @precondition(lambda self: self.state.working)
    @rule(number=PICK, how=st.sampled_from(["well", "well", "with a failing check", "broken"]))
    def end(self, number, how):
        agent = pick(self.state.working.values(), number)
        if how == "broken":
            self.rules.fail(agent.address)
        else:
            self.advance(agent, how)

    def advance(self, agent, how):
        if agent.job.host:
            self.rules.settle(agent.job, "Report")
        elif isinstance(next_step(agent), TeamStep):
            self.rules.act(agent.address, RunTeam)
        elif not (agent.team and agent.team.id in self.state.active):
            self.rules.play(agent.address, exit_code=int(how != "well"), data=VERDICTS[how])

    @precondition(lambda self: self.state.approvals)
    @rule(number=PICK, option=st.sampled_from(["1", "1", "2"]))
    def answer(self, number, option):
        self.rules.send(Answer(approval=pick(self.state.approvals, number), grant="once", reason=option))

    @precondition(lambda self: self.state.jobs)
    @rule(number=PICK, what=st.sampled_from(["cancel", "retry", "retry", "send back", "say", "expire", "drop", "pick"]))
    def command(self, number, what):
        target = pick([*self.state.agents, *self.state.jobs], number)
        self.spoke |= what in ("say", "send back")
        commands = {
            "cancel": Cancel(target=target),
            "retry": Retry(target=target),
            "send back": Retry(target=target, comment="Again"),
            "say": Say(to=target, text="Hello"),
            "expire": ExpireRun(run=target),
            "drop": DropTask(target=target),
            "pick": Pick(target=target),
        }
        with suppress(UserError):
            self.rules.send(commands[what])

    @property
    def runs(self):
        return self.state.own_jobs

    @property
    def tasks(self):
        return [task for run in self.runs for task in run.all_tasks]

    @invariant()
    def caps_hold(self):
        working = [task for task in self.tasks if task.working]
        has_teams = len(self.runs) < len(self.state.jobs)
        assert has_teams or len(working) <= CAP + self.spoke
        for run in self.runs:
            assert sum(task.job is run for task in working) <= run.resolved.plan.concurrency

    @invariant()
    def overlapping_writers_are_never_together(self):
        paths = [PurePosixPath(t.plan.paths[0]) for t in self.tasks if t.working and t.plan.access == "write"]
        assert not any(a.is_relative_to(b) or b.is_relative_to(a) for a, b in combinations(paths, 2))

    @invariant()
    def a_task_works_or_stands_completed_only_on_completed_dependencies(self):
        for task in self.tasks:
            if (task.working and not task.is_outdated) or (task.outcome == "completed" and not task.has_lost):
                assert all(need.outcome == "completed" for need in task.needs)
                assert all(need.attempts[-1].seq < task.attempts[-1].seq for need in task.needs)

    @invariant()
    def nothing_completes_past_a_failed_item_a_no_or_an_unanswered_review(self):
        for task in (task for task in self.tasks if task.outcome == "completed"):
            assert all(item.outcome in ("completed", "skipped") for item in task.parts_that_are("item"))
            assert task.kind != "gate" or task.result == "yes"
            assert task.kind != "race" or task.winner.outcome == "completed"
            if task.plan.review and task.takes_turns:
                last = task.parts[-1]
                assert last.outcome == "completed" and (not blocking(last) or task.answered_seq > last.added_seq)
                assert all(attempt.seq < last.added_seq for attempt in task.attempts if attempt.has_assignment)

    @invariant()
    def a_completed_run_has_passed_its_own_check_since_any_task_worked(self):
        for run in self.runs:
            done = [task for task in run.workers if task.is_kept and task.takes_turns]
            if run.outcome == "completed" and run.resolved.plan.verify and done:
                assert run.integration.verified
                assert all(task.attempts[-1].seq < run.integration.attempts[-1].seq for task in done)

    def teardown(self):
        for _ in range(1000):
            if self.state.approvals:
                self.answer(0, "1")
            elif self.state.working:
                self.advance(pick(self.state.working.values(), _), "well")
        assert not self.state.active and not self.state.slots
        assert all(task.outcome and not task.notes for run in self.runs for task in run.workers)
        assert result(replay(self.rules.records)) == result(self.state)


TestRuns = Runs.TestCase
TestRuns.settings = settings(derandomize=True, database=None, deadline=None, max_examples=200, stateful_step_count=40)
