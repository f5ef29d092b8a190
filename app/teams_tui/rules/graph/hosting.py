"""A task that a team does: starting the team, handing it messages, and taking its report."""

from teams_tui.rules import notes
from teams_tui.rules.graph import prompts
from teams_tui.rules.graph.kinds.table import kind_of
from teams_tui.rules.graph.state import Task
from teams_tui.rules.limits import as_moved
from teams_tui.rules.state import Note, State
from teams_tui.rules.team.control import start_team, tell_team
from teams_tui.rules.team.state import Team
from teams_tui.rules.turns import current
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import RunTeam, StartTeam
from teams_tui.schema.events.agent import TurnConcluded, WaitBegan
from teams_tui.schema.events.graph import TaskAssigned
from teams_tui.schema.plan import ResolvedTeam


def run_team(command: RunTeam, tx: Tx) -> None:
    task = current(command, tx.state)
    if not isinstance(task, Task) or task.ending:
        return
    attempt, team = task.attempts[-1], task.team
    is_active = team is not None and team.id in tx.state.active
    if isinstance(team, Team) and attempt.has_assignment and not (is_active or task.notes):
        tx.emit(TurnConcluded(agent=task.address, text=team.round.report or "", error=_failure(team)))
        return
    tx.emit(WaitBegan(agent=task.address, on="team", detail="its team"))
    if not is_active:
        _begin_round(task, tx)


def _begin_round(task: Task, tx: Tx) -> None:
    texts, is_new = notes.deliver(task, tx), not task.has_conversation
    if not task.attempts[-1].has_assignment:
        texts.insert(0, kind_of(task).assignment(task, tx.state) if is_new else prompts.continuation(task))
        tx.emit(TaskAssigned(agent=task.address))
    if isinstance(task.team, Team) and not is_new:
        tell_team(task.team, tx, Note("runtime", "\n\n".join(texts)))
    else:
        start_team(StartTeam(resolved=_resolved(task, "\n\n".join(texts), tx.state)), tx, host=task.address)


def _resolved(task: Task, opening: str, state: State) -> ResolvedTeam:
    run, plan = task.job, task.plan.team
    assert plan
    choices = (as_moved(member.choice, state, since=run.started_seq) for member in plan.members)
    members = tuple(
        member.model_copy(update=dict(choice)) for member, choice in zip(plan.members, choices, strict=True)
    )
    plan = plan.model_copy(update={"initial_message": opening, "worktree": run.worktree, "members": members})
    return ResolvedTeam(plan=plan, cwd=run.cwd, roles=run.resolved.roles, copy_ignored=run.copy_ignored)


def _failure(team: Team) -> str | None:
    """Members who have fallen silent without saying that they are finished have still had their say."""
    round = team.round
    if round.cancel_reason is not None:
        return f"{team.id} was cancelled: {round.cancel_reason}"
    if round.reason not in ("all-members-finished", "no-runnable-members"):
        causes = (f"{one.id}: {why}" for one in team.members.values() if (why := one.error or one.blocked_reason))
        return "\n".join([f"{team.id} stopped short ({round.reason})", *causes])
    return None if round.report else f"{team.id} gave no report: {round.report_error}"
