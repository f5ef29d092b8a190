"""How a session stands, as scripts and listings are told."""

from typing import Any

from teams_tui.rules.changes import changes_of, owner_of, work_of
from teams_tui.rules.graph.matrix import Examination, matrix_of
from teams_tui.rules.graph.reviews import findings_of
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.leader.state import Leader, leader_of
from teams_tui.rules.state import Agent, Job, State
from teams_tui.rules.team import results
from teams_tui.rules.team.state import Team
from teams_tui.schema.listing import Listing
from teams_tui.schema.plan import SUMMARY
from teams_tui.schema.usage import Usage


def is_busy(state: State) -> bool:
    leader = leader_of(state)
    return bool(state.active or state.working or (leader and leader.wants_turn))


def is_paused(state: State) -> bool:
    """Whether it waits for a higher budget."""
    return waits_for_user(state) and any(agent.wait and agent.wait.on == "budget" for agent in state.waiting.values())


def waits_for_user(state: State) -> bool:
    """Whether nothing can go on until the user approves, answers or raises the budget."""
    waits = [agent.wait.on for agent in state.waiting.values() if agent.wait and agent.wait.on != "provider"]
    is_asked = (
        any(on not in ("slot", "team") for on in waits)
        or bool(state.approvals)
        or any(isinstance(job, Team) and job.parked for job in state.active.values())
    )
    leader = leader_of(state)
    return is_asked and len(waits) + bool(leader and leader.awaits) >= len(state.working)


def status(state: State) -> str:
    """`completed` is the one status with which the program exits 0."""
    if is_busy(state):
        return "running" if state.live else "interrupted"
    if (leader := leader_of(state)) and not leader.is_mcp:
        if leader.ending and leader.ending.error:
            return "cancelled" if leader.ending.cancelled else "failed"
        # The leader has seen what came of its runs and teams, and had the last word.
        if state.kind == "leader":
            return "completed"
    return next((end for job in state.own_jobs if (end := _ending(job)) != "completed"), "completed")


def _ending(job: Job) -> str:
    if isinstance(job, Team):
        return "cancelled" if job.round.cancel_reason is not None else str(job.round.settlement)
    assert isinstance(job, Run)
    return str(job.outcome)


def listing(state: State) -> Listing | None:
    """None until something has been started."""
    if not state.agents:
        return None
    usage = state.usage
    return Listing(state.id, state.kind, _title(state)[:200], status(state), state.started, usage.tokens, usage.cost)


def _title(state: State) -> str:
    first = next(iter(state.agents.values()))
    if first.job:
        return first.job.title
    if isinstance(first, Leader) and first.is_mcp:
        return next((job.title for job in state.jobs.values()), "")
    return next(iter([*first.told[:1], *(note.text for note in first.notes[:1])]), "")


def result(state: State) -> dict[str, Any]:
    jobs = [job_result(job, state) for job in state.own_jobs]
    leader = leader_of(state)
    if state.kind != "leader" and len(jobs) == 1 and not leader:
        return jobs[0]
    ending = leader.ending if leader and not leader.working else None
    return {
        "session": state.id,
        "kind": "leader",
        "status": status(state),
        "answer": (ending and ending.text) or None,
        "error": ending.error if ending else leader and _why_paused(leader),
        "usage": _usage(state.usage),
        "runs": [job for job in jobs if job["kind"] == "run"],
        "teams": [job for job in jobs if job["kind"] == "team"],
    }


def job_result(job: Job, state: State) -> dict[str, Any]:
    if isinstance(job, Team):
        fields = results.result(job, state)
        for id, member in job.members.items():
            fields["members"][id]["usage"] = _usage(member.usage)
    else:
        assert isinstance(job, Run)
        summary = job.task(SUMMARY)
        fields = {
            "id": job.id,
            "kind": "run",
            "name": job.resolved.title or job.resolved.plan.name,
            "status": job.status(state.live),
            "summary": summary.result if summary and summary.outcome == "completed" else None,
            "summaryError": summary and summary.error,
            "integration": _integration(job, state),
            "tasks": {id: _task(task, state) for id, task in job.tasks.items()},
        }
    return {"session": state.id, **fields, "usage": _usage(job.usage), **_changes(job.id, state), **_branch(job)}


def _why_paused(agent: Agent) -> str | None:
    return agent.wait.detail if agent.wait and agent.wait.on == "quota" else None


def _integration(run: Run, state: State) -> dict[str, Any] | None:
    task = run.integration
    if not task or task.outcome == "skipped" or not (task.outcome or task.working):
        return None
    return {"status": task.status(state.live), "verified": task.verified, "error": task.error}


def _branch(job: Job) -> dict[str, Any]:
    branch = job.branch
    return {"branch": branch and branch.committed.branch, "pullRequest": branch and branch.pushed and branch.pushed.url}


def _task(task: Task, state: State) -> dict[str, Any]:
    return {
        "status": task.status(state.live),
        "result": task.result,
        "data": task.data,
        "error": task.error or _why_paused(task),
        "verified": task.verified,
        "attempts": len(task.attempts),
        **_changes(owner_of(work_of(task)), state),
        "usage": _usage(task.total_usage),
        **_by_kind(task, state),
    }


def _by_kind(task: Task, state: State) -> dict[str, Any]:
    """Only what its plan asks for, so that a plain task's fields are those that they always were."""
    fields: dict[str, Any] = {"item": task.item} if task.part == "item" else {}
    if task.kind == "each":
        changed = (change.path for changes in changes_of(task, state).values() for change in changes.files)
        return {"items": [_task(item, state) for item in task.parts], "changed": list(dict.fromkeys(changed))}
    if task.kind == "race":
        return fields | _race(task, state)
    if task.plan.review:
        reviews = task.parts_that_are("review")
        fields["reviews"] = [_task(review, state) | {"findings": findings_of(review)} for review in reviews]
    return fields | ({"team": task.team and job_result(task.team, state)} if task.kind == "team" else {})


def _race(race: Task, state: State) -> dict[str, Any]:
    rivals, judges, matrix = race.parts_that_are("rival"), race.parts_that_are("judge"), matrix_of(race)

    def row(rival: Task) -> dict[str, Any]:
        found = matrix.get(rival.short_name, Examination({}))
        passes = [found.verdicts.get(other.short_name) for other in rivals]
        return {
            "passes": [verdict and verdict == "passes" for verdict in passes],
            "hasTests": found.has_tests,
            "provesNothing": found.proves_nothing,
        }

    return {
        "candidates": [_task(rival, state) | {"id": rival.id, **dict(rival.profile.choice)} for rival in rivals],
        "winner": rivals.index(race.winner) if race.winner else None,
        "matrix": list(map(row, rivals)) if matrix else None,
        "judge": _task(judges[-1], state) if judges else None,
    }


def _changes(owner: str, state: State) -> dict[str, Any]:
    changes = state.changes.get(owner)
    return {
        "ref": changes and changes.ref,
        "changed": [change.path for change in changes.files] if changes else [],
        "worktree": changes and changes.path,
    }


def _usage(usage: Usage) -> dict[str, Any]:
    return {
        "inputTokens": usage.input_tokens,
        "outputTokens": usage.output_tokens,
        "cacheReadTokens": usage.cache_read_tokens,
        "cacheWriteTokens": usage.cache_write_tokens,
        "totalTokens": usage.tokens,
        "requests": usage.requests,
        "cost": usage.cost and round(usage.cost, 10),
    }
