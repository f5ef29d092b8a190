"""How events change a run."""

from teams_tui.rules.graph.expressions import is_undecided, with_fields
from teams_tui.rules.graph.kinds.table import kind_of
from teams_tui.rules.graph.queues import requeue, unqueue, wait_for_one_more
from teams_tui.rules.graph.state import Attempt, Check, Task, downstream, run_in, task_in
from teams_tui.rules.state import Changes, State
from teams_tui.rules.turns import time_job
from teams_tui.schema.events import graph as ev


def on_task_decided(event: ev.TaskDecided, state: State) -> None:
    task = task_in(state, event.agent)
    task.plan, task.is_decided = with_fields(task.written, event.fields), True
    task.profile = task.profile._replace(paths=task.plan.paths)
    requeue(task)


def on_attempt_started(event: ev.AttemptStarted, state: State) -> None:
    task = task_in(state, event.agent)
    unqueue(task)
    task.attempts.append(Attempt(started=state.at, seq=state.seq, mode=event.mode, usage_before=task.usage))
    if event.mode == "fresh":
        task.has_conversation, task.context = False, None
    task.next_mode = "recheck" if event.mode == "by_hand" else event.mode
    task.is_outdated, task.answer = False, None
    if not task.takes_turns:
        task.is_held = True
        requeue(task)


def on_diffs_read(event: ev.DiffsRead, state: State) -> None:
    task_in(state, event.agent).attempts[-1].diffs = event.text


def on_output_refused(event: ev.OutputRefused, state: State) -> None:
    task_in(state, event.agent).attempts[-1].refused_outputs += 1


def on_decision_asked(address: str, state: State) -> None:
    task = task_in(state, address)
    task.question = state.seq
    unqueue(task)
    time_job(task, state)


def on_decision_made(address: str, answer: str, state: State) -> None:
    task = task_in(state, address)
    task.question, task.answer, task.answered_seq = None, answer, state.seq
    requeue(task)
    time_job(task, state)


def _withdraw_question(task: Task, state: State) -> None:
    if task.question:
        del state.approvals[task.question]
        task.question = None
        time_job(task, state)


def on_submitted(event: ev.Submitted, state: State) -> None:
    task = task_in(state, event.agent)
    _end_attempt(task, ev.TaskEnded(agent=event.agent, outcome="completed", result=event.result), state)
    task.is_held = True
    requeue(task)


def on_returned(event: ev.Returned, state: State) -> None:
    task = task_in(state, event.agent)
    task.is_held, task.next_mode = False, "revision"
    task.returns += 1
    requeue(task)


def on_winner_chosen(event: ev.WinnerChosen, state: State) -> None:
    race = task_in(state, event.agent)
    if race.winner:
        _take_back_files(race)
    race.winner, race.is_users_pick = race.job.parts[event.winner], event.by_user
    _withdraw_question(race, state)
    requeue(race)


def _take_back_files(task: Task) -> None:
    """Later work holds files that it no longer hands on, and must be moved off them."""
    for later in (*downstream([task]), *task.job.derived):
        if later.changes:
            later.changes.is_displaced = True


def on_edited_by_hand(event: ev.EditedByHand, state: State) -> None:
    task_in(state, event.agent).attempts[-1].is_edited = True


def on_fault_traced(event: ev.FaultTraced, state: State) -> None:
    task_in(state, event.agent).attempts[-1].finding = event.text


def on_task_assigned(event: ev.TaskAssigned, state: State) -> None:
    task = task_in(state, event.agent)
    task.attempts[-1].has_assignment = task.has_conversation = True
    task.attempts[-1].passed.clear()


def on_reported(event: ev.Reported, state: State) -> None:
    task_in(state, event.agent).attempts[-1].reports.append(event)


def on_command_ran(event: ev.CommandRan, state: State) -> None:
    task = task_in(state, event.agent)
    attempt = task.attempts[-1]
    attempt.commands.append(event)
    if event.purpose == "verify" and event.exit_code == 0:
        attempt.passed.setdefault(Check(event.command or task.plan.verify or "", event.of), []).append(event.tree)
        attempt.passed_tree = event.tree
    elif event.purpose == "verify":
        attempt.failure = event


def on_sent_back(event: ev.SentBack, state: State) -> None:
    task = task_in(state, event.agent)
    task.ending = task.attempts[-1].failure = None
    task.attempts[-1].passed.clear()


def _note_success(task: Task, *, stands: bool) -> None:
    attempt, changes, checks = task.attempts[-1], task.changes or Changes(), kind_of(task).checks(task)
    # The checks may have needed a file that is in no commit.
    if changes.tree and changes.set_aside_seq <= attempt.seq:
        task.job.proven.update(
            (check, tree or changes.tree) for check, trees in attempt.passed.items() for tree in trees
        )
    has_passed = all(check in attempt.passed or (check, changes.tree) in task.job.proven for check in checks)
    attempt.verified = task.attempts[-2].verified if stands else bool(checks) and has_passed
    task.next_mode = "recheck"


def _end_attempt(task: Task, event: ev.TaskEnded, state: State) -> None:
    if task.attempts and (attempt := task.attempts[-1]).ended is None:
        attempt.ended, attempt.ended_seq = state.at, state.seq
        attempt.commit = task.changes.commit if task.changes else None
        attempt.outcome, attempt.result, attempt.error = event.outcome, event.result, event.error
        if event.outcome == "completed":
            _note_success(task, stands=event.stands)


def _is_called_off(event: ev.TaskEnded, task: Task) -> bool:
    """Whether it had completed, and its own `when` or the user now says that it should not have."""
    is_skipped = event.outcome == "skipped" and (event.dropped or not event.error)
    is_refused = task.kind == "gate" and event.outcome == "cancelled" and not task.job.halt
    return (is_skipped or is_refused) and not task.is_derived and any(each.is_accepted for each in task.attempts)


def on_task_ended(event: ev.TaskEnded, state: State) -> None:
    task = task_in(state, event.agent)
    unqueue(task)
    _end_attempt(task, event, state)
    if event.outcome == "completed":
        task.attempts[-1].is_accepted = True
    if task.is_stale:
        task.is_stale = False
        requeue(task)
        return
    task.outcome, task.result, task.error = event.outcome, event.result, event.error
    task.is_held, task.is_dropped, task.returns = False, event.dropped, 0
    _withdraw_question(task, state)
    if _is_called_off(event, task):
        _take_back_files(task)
    if not task.is_derived:
        task.job.open -= 1
    for edge in task.outgoing:
        if edge.is_met:
            edge.target.unmet -= 1
            requeue(edge.target)
    if task.parent:
        task.parent.open_parts -= 1
        requeue(task.parent)


def on_tasks_reset(event: ev.TasksReset, state: State) -> None:
    run = run_in(state, event.run)
    run.halt = None
    tasks = [task for id in event.tasks if (task := run.task(id))]
    for task in tasks:
        for edge in task.outgoing:
            if edge.is_met:
                wait_for_one_more(edge.target)
        task.outcome = task.result = task.error = None
        task.next_mode, task.is_dropped = event.modes.get(task.id, task.next_mode), False
        if not task.is_derived:
            run.open += 1
        if task.parent:
            task.parent.open_parts += 1
    later = downstream(tasks)
    for task in later:
        task.is_outdated |= task.working or task.has_lost or (task.is_held and task.takes_turns)
        if task.is_held and not task.takes_turns and (task.unmet or task.question):
            _start_over(task, state)
    for task in dict.fromkeys([*tasks, *later]):
        if not task.is_held and task.part in (None, "item"):
            task.is_decided = not is_undecided(task)
        requeue(task)
    if run.outcome:
        run.outcome = None
        state.activate(run)


def _start_over(task: Task, state: State) -> None:
    """What it has asked, or made its parts from, is about to change."""
    _end_attempt(task, ev.TaskEnded(agent=task.address, outcome="cancelled"), state)
    _withdraw_question(task, state)
    task.is_held = False


def on_run_halted(event: ev.RunHalted, state: State) -> None:
    run_in(state, event.run).halt = event


def on_run_ended(event: ev.RunEnded, state: State) -> None:
    run = run_in(state, event.run)
    run.outcome = event.outcome
    state.deactivate(run)
