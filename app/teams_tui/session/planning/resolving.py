"""Plans and the leader, made ready inside a live session."""

from collections.abc import Mapping
from typing import Any

from anyio.to_thread import run_sync

from teams_tui.config.agents.catalog import load_catalog
from teams_tui.config.context import Context
from teams_tui.config.parsing.document import Document
from teams_tui.config.trust import Trust
from teams_tui.engines.external.programs import programs
from teams_tui.rules.graph.state import Run, Task
from teams_tui.schema.base import FrozenModel
from teams_tui.schema.commands.core import AmendRun
from teams_tui.schema.errors import PlanError, as_bad_input
from teams_tui.schema.events.leader import LeaderAppointed
from teams_tui.schema.fields import as_json
from teams_tui.schema.limits import DIGEST_BYTES
from teams_tui.schema.model_choice import BUILT_IN, ModelChoice
from teams_tui.schema.plan import Access, Resolved, ResolvedRun
from teams_tui.schema.truncation import cut
from teams_tui.session.planning.preflight import check, confirm
from teams_tui.session.services import Services
from teams_tui.tools.base import Effect
from teams_tui.tools.table import has_effect, tools_of


async def resolve(
    services: Services, document: Document, *, inputs: Mapping[str, str], by_hand: bool = False
) -> tuple[Resolved, Trust]:
    context, state = services.context, services.core.state

    def work() -> tuple[Resolved, Trust]:
        with as_bad_input():
            resolved = context.resolver(state.choice).resolve(document, inputs)
            check(context, resolved)
        return resolved, Trust(context, resolved, by_hand=by_hand)

    return await run_sync(work, abandon_on_cancel=True)


async def add_tasks(services: Services, run: Run, document: Document) -> tuple[AmendRun, Trust]:
    given = document.data if isinstance(document.data, dict) else {}
    if not isinstance(added := given.get("tasks"), list) or not added:
        raise PlanError("Give the `tasks` to add, as a list.")
    known, amendments = set(run.tasks), run.amendments
    resolved, trust = await _with_tasks(services, run, [*map(as_written, run.resolved.plan.tasks), *added])
    ids = tuple(task.id for task in resolved.plan.tasks if task.id not in known)
    background = as_json(given.get("background")) is not False
    return AmendRun(run=run.id, resolved=resolved, ids=ids, amendments=amendments, background=background), trust


async def edit_task(services: Services, task: Task, edited: object) -> AmendRun:
    run, amendments = task.job, task.job.amendments
    if not isinstance(edited, dict) or edited.get("id") != task.id:
        raise PlanError(f"Keep `id: {task.id}`, and the other fields below it.")
    tasks = [edited if each.id == task.id else as_written(each) for each in run.resolved.plan.tasks]
    resolved, trust = await _with_tasks(services, run, tasks, by_hand=True)
    trust.require(trusting=services.trusting, remedy="Nothing was changed.")
    return AmendRun(run=run.id, resolved=resolved, ids=(task.id,), amendments=amendments)


async def _with_tasks(
    services: Services, run: Run, tasks: list[Any], *, by_hand: bool = False
) -> tuple[ResolvedRun, Trust]:
    plan = as_written(run.resolved.plan) | {"tasks": tasks, "worktree": run.worktree, "cwd": run.cwd}
    resolved, trust = await resolve(services, Document.of(plan), inputs=run.resolved.inputs, by_hand=by_hand)
    assert isinstance(resolved, ResolvedRun)
    return resolved, trust


def as_written(plan: FrozenModel) -> dict[str, Any]:
    return plan.model_dump(mode="json", exclude_defaults=True)


def appointment(context: Context, choice: ModelChoice, facts: str) -> LeaderAppointed:
    """Blocks."""
    role, choice = context.resolver(choice).leader()
    confirm(context, {choice})
    access: Access = "write" if has_effect(tools_of(role), Effect.WRITES) else "read"
    return LeaderAppointed(role=role, **dict(choice), access=access, roster=roster(context, facts))


def roster(context: Context, facts: str) -> str:
    """The agents and engines on offer, after the machine's `facts`."""
    roles = load_catalog(context.cwd, context.home, context.environ).roles
    roles = {name: role for name, role in roles.items() if name != "leader"}
    share = max(80, DIGEST_BYTES // len(roles) - 100)
    lines = [
        f"- {role.name} ({', '.join(role.tools) or 'no tools'}"
        f"{f'; model: {role.model}' if role.model else ''}): {cut(' '.join(role.description.split()), share, '…')}"
        for role in sorted(roles.values(), key=lambda role: role.scope != "bundled")
    ]
    agents = cut("\n".join(lines), DIGEST_BYTES)
    engines = ", ".join([BUILT_IN, *(program.name for program in programs(context) if not program.lack())])
    return f"{facts}\n\nAgents:\n{agents}\n\nEngines: {engines}. Set `engine` or `model` only if the user asks."
