"""How a session stands, as scripts and listings are told."""

from typing import Any

from teams_tui.schema.listing import Listing
from teams_tui.schema.usage import Usage

from .graph.state import Run, Task
from .leader.state import Leader, leader_of
from .state import Group, State
from .team import results
from .team.state import Team


def is_busy(state: State) -> bool:
    leader = leader_of(state)
    return bool(state.active or state.working or (leader and leader.wants_turn))


def is_paused(state: State) -> bool:
    """Whether nothing can go on until the budget is raised."""
    on_budget = sum(agent.wait is not None and agent.wait.on == "budget" for agent in state.waiting.values())
    leader = leader_of(state)
    return 0 < on_budget == len(state.working) - bool(leader and leader.awaits)


def status(state: State) -> str:
    """`completed` is the one status with which the program exits 0."""
    if is_busy(state):
        return "running" if state.live else "interrupted"
    if (leader := leader_of(state)) and not leader.is_guest:
        if leader.ending and leader.ending.error:
            return "cancelled" if leader.ending.cancelled else "failed"
        # The leader has seen what came of its runs and teams, and had the last word.
        if state.kind == "leader":
            return "completed"
    return next((end for group in state.groups.values() if (end := _ending(group)) != "completed"), "completed")


def _ending(group: Group) -> str:
    if isinstance(group, Team):
        return "cancelled" if group.round.cancel_reason is not None else str(group.round.settlement)
    assert isinstance(group, Run)
    return str(group.outcome)


def listing(state: State) -> Listing | None:
    """None until something has been started."""
    if not state.agents:
        return None
    usage = state.usage
    return Listing(state.id, state.kind, _title(state)[:200], status(state), state.started, usage.tokens, usage.cost)


def _title(state: State) -> str:
    first = next(iter(state.agents.values()))
    if first.group:
        return first.group.title
    if isinstance(first, Leader) and first.is_guest:
        return next((group.title for group in state.groups.values()), "")
    return first.told[0] if first.told else first.notes[0].text if first.notes else ""


def result(state: State) -> dict[str, Any]:
    groups = [group_result(group, state) for group in state.groups.values()]
    leader = leader_of(state)
    if state.kind != "leader" and len(groups) == 1 and not leader:
        return groups[0]
    ending = leader.ending if leader and not leader.working else None
    return {
        "session": state.id,
        "kind": "leader",
        "status": status(state),
        "answer": (ending and ending.text) or None,
        "error": ending and ending.error,
        "usage": _usage(state.usage),
        "runs": [group for group in groups if group["kind"] == "run"],
        "teams": [group for group in groups if group["kind"] == "team"],
    }


def group_result(group: Group, state: State) -> dict[str, Any]:
    if isinstance(group, Team):
        fields = results.result(group, state)
        for id, member in group.members.items():
            fields["members"][id]["usage"] = _usage(member.usage)
    else:
        assert isinstance(group, Run)
        summary = group.summary if group.summarized else None
        fields = {
            "id": group.id,
            "kind": "run",
            "name": group.resolved.plan.name,
            "status": group.status(state.live),
            "summary": summary.result if summary and summary.outcome == "completed" else None,
            "summaryError": summary and summary.error,
            "tasks": {id: _task(task, state) for id, task in group.tasks.items()},
        }
    return {"session": state.id, **fields, "usage": _usage(group.usage), **_work(group.id, state)}


def _task(task: Task, state: State) -> dict[str, Any]:
    return {
        "status": task.status(state.live),
        "result": task.result,
        "data": task.data,
        "error": task.error,
        "verified": task.verified,
        "attempts": len(task.attempts),
        **_work(task.address, state),
        "usage": _usage(task.usage),
    }


def _work(owner: str, state: State) -> dict[str, Any]:
    work = state.work.get(owner)
    return {
        "ref": work and work.ref,
        "changed": [change.path for change in work.changes] if work else [],
        "worktree": work and work.path,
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
