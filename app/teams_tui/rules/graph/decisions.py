"""The questions that a run itself asks: a gate's, who wins a race, and what becomes of work that reviewers block."""

from contextlib import suppress

from teams_tui.rules.graph import reviews
from teams_tui.rules.graph.kinds.gate import is_no, options_of
from teams_tui.rules.graph.parts import RIVAL_NAMES
from teams_tui.rules.graph.state import Run, Task, task_in
from teams_tui.rules.tx import Tx
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.session import ApprovalAnswered
from teams_tui.schema.plan import TaskPlan
from teams_tui.schema.truncation import listed


def option_meant(text: str, options: tuple[str, ...]) -> str | None:
    by_number = {str(number): option for number, option in enumerate(options, 1)}
    return (by_number | {option.lower(): option for option in options}).get(text.strip().lower())


def read_answer(text: str, plan: TaskPlan, options: tuple[str, ...]) -> str:
    """Only an option lets work through, so that no objection can pass for a yes."""
    if option := option_meant(text, options):
        return option
    if options == reviews.OPTIONS or (plan.gate and is_no(text, options)):
        return text
    raise UserError(f"Answer {plan.id} with one of: {listed(options)}.")


def check_given_answer(text: str, plan: TaskPlan) -> None:
    if not (plan.gate or plan.best_of):
        raise UserError(f"{plan.id} is neither a gate nor a race, so it asks nothing that can be answered in advance.")
    rivals = tuple(RIVAL_NAMES[: len(plan.best_of)])
    if plan.gate:
        read_answer(text, plan, options_of(plan))
    # A number would count only the finalists, who are not known yet.
    elif text.strip().lower() not in rivals:
        raise UserError(f"Answer {plan.id} with one of: {listed(rivals)}.")


def answer(task: Task, tx: Tx, text: str | None) -> None:
    assert task.question
    if text is None and task.kind != "gate":
        raise UserError("Choose one of the options, or cancel the task.")
    text = read_answer(text or "no", task.plan, tx.state.approvals[task.question].options)
    tx.emit(ApprovalAnswered(agent=task.address, approval=task.question, grant="once", reason=text, is_question=True))


def answer_unasked(run: Run, tx: Tx) -> None:
    """With what was given in advance. Work that reviewers block does not wait where nobody is there."""
    state = tx.state
    for asked in [asked for asked in state.approvals.values() if asked.is_decision]:
        if (task := task_in(state, asked.agent)).job is not run:
            continue
        is_review, whole = asked.options == reviews.OPTIONS, task.parent.address if task.parent else ""
        given = state.answers.get(task.address) or (None if is_review else state.answers.get(whole))
        if not given or task.answered_seq > state.launch_seq:
            given = reviews.FAIL if is_review and not state.attended else None
        if given:
            with suppress(UserError):  # It may name a rival that has failed. The question stays open.
                answer(task, tx, given)
