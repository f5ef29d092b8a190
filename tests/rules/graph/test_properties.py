"""Any mix of completing, failing, cancelling, writing and retrying, over several random runs."""

from contextlib import suppress
from itertools import combinations
from pathlib import PurePosixPath

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from teams_tui.rules.dispatch import replay
from teams_tui.rules.session_result import result
from teams_tui.schema.commands.core import ExpireRun
from teams_tui.schema.commands.user import Cancel, Retry, Say
from teams_tui.schema.errors import UserError
from tests.support.rules import Driver

CAP = 3
PICK = st.integers(0, 1000)


@st.composite
def graphs(draw):
    return [
        {
            "id": f"t{number}",
            "depends_on": [f"t{need}" for need in range(number) if draw(st.integers(0, 2)) == 0],
            "access": draw(st.sampled_from(["read", "write", "write"])),
            "verify": draw(st.sampled_from([None, "check"])),
            "paths": [draw(st.sampled_from([".", "a", "a/b", "ab", "c"]))],
        }
        for number in range(draw(st.integers(1, 6)))
    ]


def pick(things, number):
    things = list(things)
    return things[number % len(things)]


class Runs(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.rules = Driver(max_agents=CAP)
        self.state = self.rules.state
        self.spoke = False

    @precondition(lambda self: len(self.state.jobs) < 3)
    @rule(tasks=graphs(), concurrency=st.integers(1, 4), summarize=st.booleans(), verify=st.sampled_from([None, "all"]))
    def start(self, tasks, concurrency, summarize, verify):
        fields = {"concurrency": concurrency, "summarize": summarize, "verify": verify}
        self.rules.start_run(*tasks, **fields, integrate=True, timeout_ms=1000)

    @precondition(lambda self: self.state.working)
    @rule(number=PICK, how=st.sampled_from(["well", "well", "with a failing check", "broken"]))
    def end(self, number, how):
        task = pick(self.state.working, number)
        if how == "broken":
            self.rules.fail(task)
        else:
            self.rules.play(task, exit_code=int(how != "well"))

    @precondition(lambda self: self.state.jobs)
    @rule(number=PICK, what=st.sampled_from(["cancel", "retry", "retry", "send back", "say", "expire"]))
    def command(self, number, what):
        target = pick([*self.state.agents, *self.state.jobs], number)
        self.spoke |= what in ("say", "send back")
        commands = {
            "cancel": Cancel(target=target),
            "retry": Retry(target=target),
            "send back": Retry(target=target, comment="Again"),
            "say": Say(to=target, text="Hello"),
            "expire": ExpireRun(run=target),
        }
        with suppress(UserError):
            self.rules.send(commands[what])

    @invariant()
    def caps_hold(self):
        working = list(self.state.working.values())
        assert len(working) <= CAP + self.spoke
        for run in self.state.jobs.values():
            assert sum(task.job is run for task in working) <= run.resolved.plan.concurrency

    @invariant()
    def overlapping_writers_are_never_together(self):
        paths = [PurePosixPath(t.plan.paths[0]) for t in self.state.working.values() if t.plan.access == "write"]
        assert not any(a.is_relative_to(b) or b.is_relative_to(a) for a, b in combinations(paths, 2))

    @invariant()
    def a_task_works_or_stands_completed_only_on_completed_dependencies(self):
        for task in self.state.agents.values():
            if (task.working and not task.is_outdated) or task.outcome == "completed":
                assert all(need.outcome == "completed" for need in task.needs)
                assert all(need.attempts[-1].seq < task.attempts[-1].seq for need in task.needs)

    @invariant()
    def a_completed_run_has_passed_its_own_check_since_any_task_worked(self):
        for run in self.state.jobs.values():
            if run.outcome == "completed" and run.resolved.plan.verify:
                assert run.integration.verified
                assert all(task.attempts[-1].seq < run.integration.attempts[-1].seq for task in run.tasks.values())

    def teardown(self):
        for _ in range(100):
            if self.state.working:
                self.rules.play(next(iter(self.state.working)))
        assert not self.state.active and not self.state.slots
        assert all(task.outcome and not task.notes for run in self.state.jobs.values() for task in run.tasks.values())
        assert result(replay(self.rules.records)) == result(self.state)


TestRuns = Runs.TestCase
TestRuns.settings = settings(derandomize=True, database=None, deadline=None, max_examples=200, stateful_step_count=40)
