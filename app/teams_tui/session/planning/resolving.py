"""Plans and the leader, made ready inside a live session."""

from anyio.to_thread import run_sync

from teams_tui.config.agents.catalog import load_catalog
from teams_tui.config.context import Context
from teams_tui.config.parsing.document import Document
from teams_tui.config.trust import Trust
from teams_tui.engines.external.programs import programs
from teams_tui.schema.errors import as_bad_input
from teams_tui.schema.events.leader import LeaderAppointed
from teams_tui.schema.limits import DIGEST_BYTES
from teams_tui.schema.model_choice import BUILT_IN, ModelChoice
from teams_tui.schema.plan import Access, Resolved
from teams_tui.schema.truncation import cut
from teams_tui.session.planning.preflight import check, confirm
from teams_tui.session.services import Services
from teams_tui.tools.base import Effect
from teams_tui.tools.table import has_effect, tools_of


async def resolve(services: Services, document: Document, *, by_hand: bool = False) -> tuple[Resolved, Trust]:
    context, state = services.context, services.core.state

    def work() -> tuple[Resolved, Trust]:
        with as_bad_input():
            resolved = context.resolver(state.choice).resolve(document)
            check(context, resolved)
        return resolved, Trust(context, resolved, by_hand=by_hand)

    return await run_sync(work, abandon_on_cancel=True)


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
