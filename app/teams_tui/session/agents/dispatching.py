"""The leader's plans, on their way to a start: looked up, resolved, and shown to the user if they are large."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import yaml
from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.config.parsing.document import Document, parse_yaml
from teams_tui.config.parsing.findings import read_fields
from teams_tui.config.plans.lookup import named_plans, read_named_plan
from teams_tui.config.trust import Trust
from teams_tui.rules.graph.results import find_run
from teams_tui.rules.leader.state import Leader
from teams_tui.schema.commands.core import AmendRun, Dispatch
from teams_tui.schema.errors import PlanError, UserError
from teams_tui.schema.events.entries import Call
from teams_tui.schema.fields import as_json
from teams_tui.schema.plan import Resolved, ResolvedRun
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.tools.leader import LEADER_TOOLS, PlanSource, StartRunTool
from teams_tui.schema.truncation import cut, listed
from teams_tui.session.agents.link import AgentLink
from teams_tui.session.planning import resolving
from teams_tui.session.planning.preview import is_large, preview
from teams_tui.session.services import Services
from teams_tui.session.stats import stats

_SESSIONS_FOR_AN_ESTIMATE = 30
Ready = tuple[Resolved, Trust, AmendRun | None]


def describe(name: str, context: Context) -> str:
    """Blocks."""
    if not (tool := LEADER_TOOLS.get(name)):
        raise UserError(f"Name one of: {', '.join(LEADER_TOOLS)}.")
    parameters = tool.spec(whole=True).parameters
    if tool is StartRunTool:
        plans = "; ".join(
            f"{plan.name}({', '.join([*plan.required, *(f'{name}?' for name in plan.optional)])}): "
            f"{cut(plan.description, 200, '…')}"
            for plan in named_plans(context)[:40]
        )
        named = parameters["properties"]["plan"] | {"description": f"In place of `tasks`, with `inputs`. {plans}"}
        parameters = parameters | {"properties": parameters["properties"] | {"plan": named}}
    return json.dumps(parameters, separators=(",", ":"), ensure_ascii=False)


async def dispatch(services: Services, link: AgentLink, call: Call, given: Any, *, is_run: bool) -> ToolReply | None:
    source = PlanSource()
    if is_run and isinstance(given, dict):
        source, given = await run_sync(_source_and_plan, given, services.context)

    async def resolve(document: Document) -> Ready:
        if source.run_id:
            run = find_run(services.core.state, source.run_id)
            amendment, trust = await resolving.add_tasks(services, run, document)
            return amendment.resolved, trust, amendment
        resolved, trust = await resolving.resolve(services, document, inputs=source.inputs)
        if isinstance(resolved, ResolvedRun) != is_run:
            raise UserError("teammate_run takes `tasks`; team_start takes `objective` and `members`.")
        return resolved, trust, None

    first = await resolve(Document.of(given))
    resolved, trust, amendment = ready = await _confirmed(services, link, given, first, resolve)
    if trust.needs and not services.trusting:
        if refusal := await link.approve("trust", trust.needs, "The leader wants to start this."):
            raise UserError(f"Nothing was started. {trust.needs} {refusal}")
        await run_sync(trust.remember)
    fields = {"resolved": resolved, "amendment": amendment, "is_edited": ready is not first}
    reply: ToolReply | None = link.send(Dispatch, call=call, **fields)
    return reply


def _source_and_plan(given: dict[str, Any], context: Context) -> tuple[PlanSource, dict[str, Any]]:
    """The leader reads every result itself, so its runs have no summary unless they ask."""
    keys = {key for key in ("plan", "runId", "run_id", "inputs") if key in given}
    source = read_fields(PlanSource, {key: given[key] for key in keys})
    plan = {key: value for key, value in given.items() if key not in keys}
    if source.run_id:
        filled = (key for key, value in given.items() if value not in (None, "", [], {}))
        if others := [key for key in filled if key not in ("runId", "run_id", "tasks", "background")]:
            raise UserError(f"With runId, give only `tasks`. The run keeps its own {listed(others)}.")
        return source, plan
    if source.plan:
        if plan.pop("tasks", None):
            raise UserError("Give either `plan` or `tasks`.")
        plan = read_named_plan(source.plan, context) | plan
    elif source.inputs:
        plan["inputs"] = {name: {} for name in source.inputs}
    return source, {"summarize": False} | plan


async def _confirmed(
    services: Services, link: AgentLink, given: Any, ready: Ready, resolve: Callable[[Document], Awaitable[Ready]]
) -> Ready:
    """An edit that cannot be started comes back to the user, and not to the leader."""
    leader, (resolved, _, amendment) = link.agent, ready
    wish, ids = services.context.settings.confirm_plans, amendment.ids if amendment else None
    is_shown = services.core.state.attended and isinstance(leader, Leader) and not leader.is_mcp
    if not is_shown or wish == "never" or (wish == "large" and not is_large(resolved, ids)):
        return ready
    history = await run_sync(stats, services.context, _SESSIONS_FOR_AN_ESTIMATE, abandon_on_cancel=True)
    shown = subject = preview(resolved, ids, history)
    text = await run_sync(lambda: yaml.safe_dump(as_json(given), sort_keys=False, allow_unicode=True, width=110))
    while not (refusal := await link.approve("plan", subject, text)):
        if not leader.edited_plan:
            return ready
        try:
            return await resolve(parse_yaml(text := leader.edited_plan, "your plan"))
        except PlanError as error:
            subject = f"Your edit cannot be started:\n{error}\n\nAs the leader wrote it:\n{shown}"
    raise UserError(f"Nothing was started. {refusal}")
