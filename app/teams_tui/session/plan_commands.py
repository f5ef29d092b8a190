"""The user's commands that list, start, change and save plans."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import yaml
from anyio.to_thread import run_sync

from teams_tui.config.home import expand
from teams_tui.config.parsing.document import Document, parse_yaml
from teams_tui.config.plans.lookup import find_plan, load_plan, named_plans, summary_of
from teams_tui.rules.graph.amending import pending
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import State, job_of
from teams_tui.rules.team.state import Team
from teams_tui.schema.commands import user
from teams_tui.schema.commands.base import Command
from teams_tui.schema.commands.core import start_command
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.leader import UserActed
from teams_tui.schema.stats import as_table
from teams_tui.session.changes.review import Review
from teams_tui.session.planning import resolving
from teams_tui.session.services import Services
from teams_tui.session.stats import stats


async def _list_plans(command: user.ListPlans, services: Services) -> str:
    context, name = services.context, command.path
    found = await run_sync(lambda: [summary_of(find_plan(name, context), "file")] if name else named_plans(context))
    return json.dumps(found)


async def _start_file(command: user.StartFile, services: Services) -> str:
    document = await run_sync(load_plan, command.path.strip(), services.context)
    resolved, trust = await resolving.resolve(services, document, inputs=command.inputs)
    trust.require(
        trusting=services.trusting, remedy=f"To approve that once, start it with `teams-tui run {command.path}`."
    )
    return str(services.core.execute(start_command(resolved)))


async def _start_plan(command: user.StartPlan, services: Services) -> str:
    document = Document.of(command.plan)
    resolved, trust = await resolving.resolve(services, document, inputs=command.inputs, by_hand=command.by_hand)
    trust.require(trusting=services.trusting, remedy="Nothing was started. Open the session with trust to approve it.")
    return str(services.core.execute(start_command(resolved)))


async def _start_merge(command: user.StartMerge, services: Services) -> str | None:
    plan = Review(services.context, services.core.state).merge_plan(services.core.state.find(command.target))
    return await _start_plan(user.StartPlan(plan=plan), services)


def _editable(state: State, name: str) -> Task:
    if (task := pending(state, name)).parent:
        raise UserError(f"{task.label} is made from {task.parent.id}. Write to it, and it reads that first.")
    return task


async def _read_task(command: user.ReadTask, services: Services) -> str:
    return _as_yaml(resolving.as_written(_editable(services.core.state, command.target).written))


async def _edit_task(command: user.EditTask, services: Services) -> None:
    task = _editable(services.core.state, command.target)
    services.core.execute(await resolving.edit_task(services, task, parse_yaml(command.text, task.id).data))
    services.core.record(UserActed(text=f"edited the plan of {task.address} before it started"))


async def _save_plan(command: user.SavePlan, services: Services) -> str:
    state = services.core.state
    job = job_of(state.find(command.target))
    if not isinstance(job, Run | Team):
        raise UserError("Choose a run or a team to save.")
    job = job.host.job if isinstance(job.host, Task) else job
    plan = resolving.as_written(job.resolved.plan)
    for task in plan.get("tasks", ()):
        if isinstance(job, Run) and job.tasks[task["id"]].is_dropped:
            task["when"] = "false"
    for key in ("base", "background"):
        plan.pop(key, None)
    usual = state.choice.model_dump() | {"engine": state.choice.engine_name}
    for agent in plan.get("tasks") or plan["members"]:
        _leave_out(usual, agent)
    return await run_sync(lambda: write_new(command.path, _as_yaml(plan), services))


def _leave_out(usual: dict[str, Any], agent: dict[str, Any]) -> None:
    """What only this session supplied, so that the file runs on whatever model its next one has."""
    rivals = agent.get("bestOf", [])
    helpers = [agent.get("review"), agent.get("judge"), *agent.get("team", {}).get("members", ())]
    for other in (other for other in (*helpers, *rivals) if isinstance(other, dict)):
        _leave_out(usual, other)
    for key in ("engine", "model", "effort"):
        if agent.get(key) == usual.get(key):
            agent.pop(key, None)
    agent |= {"bestOf": len(rivals)} if rivals and not any(rivals) else {}
    agent |= {"review": True} if agent.get("review") == {} else {}
    if agent.get("judge") == {}:
        del agent["judge"]


def _as_yaml(plan: dict[str, Any]) -> str:
    return yaml.safe_dump(plan, sort_keys=False, allow_unicode=True, width=110)


def write_new(typed: str, text: str, services: Services) -> str:
    path = services.context.cwd / expand(typed.strip(), services.context.environ)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
    return f"Saved {path}."


async def _read_stats(command: user.ReadStats, services: Services) -> str:
    return json.dumps(as_table(await run_sync(stats, services.context, abandon_on_cancel=True)))


PLAN_HANDLERS: dict[type[Command], Callable[[Any, Services], Awaitable[str | None]]] = {
    user.ListPlans: _list_plans,
    user.StartFile: _start_file,
    user.StartPlan: _start_plan,
    user.StartMerge: _start_merge,
    user.ReadTask: _read_task,
    user.EditTask: _edit_task,
    user.SavePlan: _save_plan,
    user.ReadStats: _read_stats,
}
