"""`bestOf`: rivals do one task, examine each other with their tests, and the winner's changes go on."""

from teams_tui.rules.graph.kinds.base import TaskKind
from teams_tui.rules.graph.matrix import matrix_words
from teams_tui.rules.graph.moves import AddParts, Crown, Decide, End, Move
from teams_tui.rules.graph.parts import RIVAL_NAMES, finalists, next_name
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import State
from teams_tui.schema.helpers import BY_USER
from teams_tui.schema.plan import TaskPlan
from teams_tui.schema.truncation import cut


class RaceTask(TaskKind):
    name = "race"
    takes_turns = False

    def matches(self, plan: TaskPlan) -> bool:
        return bool(plan.best_of)

    def next_move(self, task: Task, state: State) -> Move:
        if not task.parts:
            return AddParts("rival", tuple(RIVAL_NAMES[: len(task.plan.best_of)]))
        if winner := task.winner:
            assert winner.outcome
            return End(winner.outcome, winner.result, winner.error)
        passed = {rival.short_name: rival for rival in finalists(task)}
        if not passed:
            return _lost_by_all(task.parts_that_are("rival"))
        if len(passed) == 1:
            return Crown(next(iter(passed.values())))
        if task.answer in passed:
            return Crown(passed[task.answer], by_user=True)
        return _examine(task, list(passed)) or _judge(task, passed)


def _lost_by_all(rivals: list[Task]) -> End:
    errors = "\n".join(f"{rival.id}: {cut(rival.error or '', 1_000)}" for rival in rivals)
    has_failed = any(rival.outcome == "failed" for rival in rivals)
    return End("failed" if has_failed else "cancelled", None, f"no rival completed\n{errors}")


def _examine(race: Task, names: list[str]) -> AddParts | None:
    if not race.plan.cross_tests or race.parts_that_are("tests", since=race.attempts[-1].seq):
        return None
    return AddParts("tests", tuple(next_name(race, f"tests-{name}-") for name in names))


def _judge(race: Task, passed: dict[str, Task]) -> Move:
    assert race.plan.judge
    question = f"Which rival of {race.id} wins?"
    if race.plan.judge.agent != BY_USER:
        if not (judges := race.parts_that_are("judge", since=race.attempts[-1].seq)):
            return AddParts("judge", (next_name(race, "judge"),))
        verdict = judges[-1].data
        if judges[-1].outcome == "completed" and isinstance(verdict, dict) and verdict["winner"] in passed:
            return Crown(passed[str(verdict["winner"])])
        question = f"{question} Its judge gave no verdict: {cut(judges[-1].error or '', 400, '…')}"
    return Decide(question, tuple(passed), matrix_words(race))
