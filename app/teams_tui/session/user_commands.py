"""The user's commands. Those that need files, git or the network get that here; the rest go straight to the rules."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import yaml
from anyio.to_thread import run_sync

from teams_tui.config.home import expand
from teams_tui.config.parsing.document import Document
from teams_tui.config.parsing.problems import ModelNeeded
from teams_tui.config.plans.file import read_plan
from teams_tui.config.trust import Trust
from teams_tui.engines.external.programs import model_chosen
from teams_tui.rules.graph.state import Run
from teams_tui.rules.leader.state import leader_of
from teams_tui.rules.state import LEADER, job_of
from teams_tui.rules.team.state import Team
from teams_tui.schema.commands import user
from teams_tui.schema.commands.base import UserCommand
from teams_tui.schema.commands.core import StartRun, StartTeam
from teams_tui.schema.errors import Untrusted, UserError
from teams_tui.schema.plan import BUILT_IN, Resolved, ResolvedRun
from teams_tui.session.changes.review import Review
from teams_tui.session.markdown import markdown
from teams_tui.session.planning import resolving
from teams_tui.session.planning.preflight import confirm
from teams_tui.session.services import Services


async def run_user_command(command: UserCommand, services: Services) -> str:
    handler = USER_COMMAND_HANDLERS.get(type(command))
    reply: str | None = await handler(command, services) if handler else services.core.execute(command)
    return reply or ""


async def _say(command: user.Say, services: Services) -> None:
    if command.to == LEADER and not leader_of(services.core.state):
        await _appoint(services)
    services.core.execute(command)


async def _appoint(services: Services) -> None:
    try:
        appointed = await run_sync(
            resolving.appointment, services.context, services.core.state.model, services.core.state.engine
        )
    except ModelNeeded:
        raise UserError("Choose a model first, with /model.") from None
    _require(
        await run_sync(Trust, services.context, appointed.role), services, "Start teams-tui with --trust to use it."
    )
    services.core.record(appointed)


def _require(trust: Trust, services: Services, remedy: str) -> None:
    if trust.own_needs and not services.trusting:
        raise UserError(f"{trust.needs} {remedy}")
    _require_project(trust, services)


def _require_project(trust: Trust, services: Services) -> None:
    if trust.project_needs and not services.trusting:
        raise Untrusted(trust.project_needs)


async def _trust_project(command: user.TrustProject, services: Services) -> None:
    await run_sync(services.context.remembered.trust, command.message)


async def _answer(command: user.Answer, services: Services) -> None:
    state = services.core.state
    asked = state.approvals.get(command.approval)
    services.core.execute(command)
    if asked and asked.kind == "command" and command.grant == "always":
        await run_sync(services.context.remembered.allow, (command.prefix or asked.subject).strip())
    elif asked and asked.kind == "read" and command.grant == "always":
        await run_sync(services.context.remembered.allow_reading, asked.subject)


async def _list_models(command: user.ListModels, services: Services) -> str:
    return "\n".join(await run_sync(services.context.models.choices, abandon_on_cancel=True))


async def _choose_model(command: user.ChooseModel, services: Services) -> None:
    context, model, engine = services.context, command.model.strip(), services.core.state.engine
    await run_sync(confirm, context, {(engine or BUILT_IN, model)}, abandon_on_cancel=True)
    services.core.record(model_chosen(context, model, engine))
    if not engine:
        await run_sync(lambda: context.remembered.remember(model=model))


async def _choose_theme(command: user.ChooseTheme, services: Services) -> None:
    await run_sync(lambda: services.context.remembered.remember(theme=command.theme))


async def _start_file(command: user.StartFile, services: Services) -> str:
    resolved, trust = await resolving.resolve(services, await run_sync(read_plan, _path(command.path, services)))
    _require(trust, services, f"To approve that once, start it with `teams-tui run {command.path}`.")
    return start(resolved, services)


async def _start_plan(command: user.StartPlan, services: Services) -> str:
    """The user has made this plan by hand, so it asks for nothing that they did not."""
    resolved, trust = await resolving.resolve(services, Document.of(command.plan))
    _require_project(trust, services)
    return start(resolved, services)


def start(resolved: Resolved, services: Services) -> str:
    command = StartRun(resolved=resolved) if isinstance(resolved, ResolvedRun) else StartTeam(resolved=resolved)
    id: str = services.core.execute(command)
    return id


async def _save_plan(command: user.SavePlan, services: Services) -> str:
    job = job_of(services.core.state.find(command.target))
    if not isinstance(job, Run | Team):
        raise UserError("Choose a run or a team to save.")
    plan = job.resolved.plan.model_dump(mode="json", exclude_defaults=True, exclude={"base", "background"})
    # Leave out what only this session supplied, so that the file runs on whatever model its next one has.
    for agent in plan.get("tasks") or plan["members"]:
        for key, usual in (("model", services.core.state.model), ("engine", services.core.state.engine or BUILT_IN)):
            if agent.get(key) == usual:
                agent.pop(key, None)
    return _write_new(command.path, yaml.safe_dump(plan, sort_keys=False, allow_unicode=True), services)


async def _export(command: user.Export, services: Services) -> str:
    return _write_new(command.path, markdown(services.core.state, services.core.journal), services)


def _path(typed: str, services: Services) -> Path:
    return services.context.cwd / expand(typed.strip(), services.context.environ)


def _write_new(typed: str, text: str, services: Services) -> str:
    path = _path(typed, services)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
    return f"Saved {path}."


def _review(services: Services) -> Review:
    return Review(services.context, services.core.state)


async def _read_diff(command: user.ReadDiff, services: Services) -> str:
    return (await _review(services).patch(services.core.state.find(command.target))).decode(errors="replace")


async def _change_files(command: user.Apply | user.Undo | user.Redo, services: Services) -> str:
    return await _review(services).change(command, services.core.journal.folder, services.core.record)


async def _start_merge(command: user.StartMerge, services: Services) -> str | None:
    plan = _review(services).merge_plan(services.core.state.find(command.target))
    return await _start_plan(user.StartPlan(plan=plan), services)


USER_COMMAND_HANDLERS: dict[type[UserCommand], Callable[[Any, Services], Awaitable[str | None]]] = {
    user.Say: _say,
    user.TrustProject: _trust_project,
    user.Answer: _answer,
    user.ListModels: _list_models,
    user.ChooseModel: _choose_model,
    user.ChooseTheme: _choose_theme,
    user.StartFile: _start_file,
    user.StartPlan: _start_plan,
    user.SavePlan: _save_plan,
    user.Export: _export,
    user.ReadDiff: _read_diff,
    user.Apply: _change_files,
    user.Undo: _change_files,
    user.Redo: _change_files,
    user.StartMerge: _start_merge,
}
