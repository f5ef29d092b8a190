"""The user's commands. Those that need files, git or the network get that here; the rest go straight to the rules."""

from functools import singledispatch
from pathlib import Path

import yaml
from anyio.to_thread import run_sync

from teams_tui.config.document import Document
from teams_tui.config.home import expand
from teams_tui.config.plan_file import read_plan
from teams_tui.config.problems import ModelNeeded
from teams_tui.config.trust import Trust
from teams_tui.engines.programs import model_chosen
from teams_tui.rules.graph.state import Run
from teams_tui.rules.leader.state import leader_of
from teams_tui.rules.state import LEADER, group_of
from teams_tui.rules.team.state import Team
from teams_tui.schema.base import UserError
from teams_tui.schema.commands import user
from teams_tui.schema.commands.base import UserCommand
from teams_tui.schema.commands.core import StartRun, StartTeam
from teams_tui.schema.errors import Untrusted
from teams_tui.schema.plan import BUILT_IN, Resolved, ResolvedRun

from . import planning
from .parts import Parts
from .preflight import confirm
from .review import Review
from .transcript import markdown


@singledispatch
async def carry_out(command: UserCommand, parts: Parts) -> str | None:
    reply: str | None = parts.core.execute(command)
    return reply


@carry_out.register
async def _(command: user.Say, parts: Parts) -> None:
    if command.to == LEADER and not leader_of(parts.core.state):
        await _appoint(parts)
    parts.core.execute(command)


async def _appoint(parts: Parts) -> None:
    try:
        appointed = await run_sync(planning.appointment, parts.context, parts.core.state.model, parts.core.state.engine)
    except ModelNeeded:
        raise UserError("Choose a model first, with /model.") from None
    _require(await run_sync(Trust, parts.context, appointed.role), parts, "Start teams-tui with --trust to use it.")
    parts.core.record(appointed)


def _require(trust: Trust, parts: Parts, remedy: str) -> None:
    if trust.own_needs and not parts.trusting:
        raise UserError(f"{trust.needs} {remedy}")
    _require_project(trust, parts)


def _require_project(trust: Trust, parts: Parts) -> None:
    if trust.project_needs and not parts.trusting:
        raise Untrusted(trust.project_needs)


@carry_out.register
async def _(command: user.TrustProject, parts: Parts) -> None:
    await run_sync(parts.context.remembered.trust, command.message)


@carry_out.register
async def _(command: user.Answer, parts: Parts) -> None:
    state = parts.core.state
    asked = state.approvals.get(command.approval)
    parts.core.execute(command)
    if asked and asked.kind == "command" and command.grant == "always":
        await run_sync(parts.context.remembered.allow, (command.prefix or asked.subject).strip())
    elif asked and asked.kind == "read" and command.grant == "always":
        await run_sync(parts.context.remembered.allow_reading, asked.subject)


@carry_out.register
async def _(command: user.ListModels, parts: Parts) -> str:
    return "\n".join(await run_sync(parts.context.models.choices, abandon_on_cancel=True))


@carry_out.register
async def _(command: user.ChooseModel, parts: Parts) -> None:
    context, model, engine = parts.context, command.model.strip(), parts.core.state.engine
    await run_sync(confirm, context, {(engine or BUILT_IN, model)}, abandon_on_cancel=True)
    parts.core.record(model_chosen(context, model, engine))
    if not engine:
        await run_sync(lambda: context.remembered.remember(model=model))


@carry_out.register
async def _(command: user.ChooseTheme, parts: Parts) -> None:
    await run_sync(lambda: parts.context.remembered.remember(theme=command.theme))


@carry_out.register
async def _(command: user.StartFile, parts: Parts) -> str:
    resolved, trust = await planning.resolve(parts, await run_sync(read_plan, _path(command.path, parts)))
    _require(trust, parts, f"To approve that once, start it with `teams-tui run {command.path}`.")
    return start(resolved, parts)


@carry_out.register
async def _(command: user.StartPlan, parts: Parts) -> str:
    """The user has made this plan by hand, so it asks for nothing that they did not."""
    resolved, trust = await planning.resolve(parts, Document.of(command.plan))
    _require_project(trust, parts)
    return start(resolved, parts)


def start(resolved: Resolved, parts: Parts) -> str:
    command = StartRun(resolved=resolved) if isinstance(resolved, ResolvedRun) else StartTeam(resolved=resolved)
    id: str = parts.core.execute(command)
    return id


@carry_out.register
async def _(command: user.SavePlan, parts: Parts) -> str:
    group = group_of(parts.core.state.find(command.target))
    if not isinstance(group, Run | Team):
        raise UserError("Choose a run or a team to save.")
    plan = group.resolved.plan.model_dump(mode="json", exclude_defaults=True, exclude={"base", "background"})
    # Leave out what only this session supplied, so that the file runs on whatever model its next one has.
    for agent in plan.get("tasks") or plan["members"]:
        for key, usual in (("model", parts.core.state.model), ("engine", parts.core.state.engine or BUILT_IN)):
            if agent.get(key) == usual:
                agent.pop(key, None)
    return _write_new(command.path, yaml.safe_dump(plan, sort_keys=False, allow_unicode=True), parts)


@carry_out.register
async def _(command: user.Export, parts: Parts) -> str:
    return _write_new(command.path, markdown(parts.core.state, parts.core.journal), parts)


def _path(typed: str, parts: Parts) -> Path:
    return parts.context.cwd / expand(typed.strip(), parts.context.environ)


def _write_new(typed: str, text: str, parts: Parts) -> str:
    path = _path(typed, parts)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
    return f"Saved {path}."


def _review(parts: Parts) -> Review:
    return Review(parts.context, parts.core.state)


@carry_out.register
async def _(command: user.ReadDiff, parts: Parts) -> str:
    return (await _review(parts).patch(parts.core.state.find(command.target))).decode(errors="replace")


@carry_out.register
async def _(command: user.Apply | user.Undo | user.Redo, parts: Parts) -> str:
    return await _review(parts).change(command, parts.core.journal.folder, parts.core.record)


@carry_out.register
async def _(command: user.StartMerge, parts: Parts) -> str | None:
    plan = _review(parts).merge_plan(parts.core.state.find(command.target))
    return await carry_out(user.StartPlan(plan=plan), parts)
