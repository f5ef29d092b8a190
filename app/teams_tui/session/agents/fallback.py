"""What becomes of an agent whose quota is spent, or whose provider stays down."""

import time

import anyio
from anyio.to_thread import run_sync

from teams_tui.config.context import Context
from teams_tui.engines.external.programs import ONLY_TASKS, Program, model_chosen
from teams_tui.rules.pauses import is_paused
from teams_tui.schema.commands.core import Pause, Unpause
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.session import Moved, Noticed
from teams_tui.schema.model_choice import CHATGPT, ModelChoice
from teams_tui.schema.outages import Outage, QuotaSpent
from teams_tui.session.agents.link import AgentLink
from teams_tui.session.planning.preflight import confirm
from teams_tui.session.services import Services

# The time is looked at anew, since the machine may have slept.
_LOOK_SECONDS = 5


def is_alternative(program: Program) -> bool:
    return program.name != CHATGPT and not program.lack()


def payer_if_usable(context: Context, choice: ModelChoice) -> str:
    """Raises UserError if it is not. Blocks."""
    if choice.is_empty or choice.engine == CHATGPT:
        raise UserError(ONLY_TASKS if choice.engine == CHATGPT else "Name a model or an engine.")
    confirm(context, [choice])
    return model_chosen(context, choice).payer


async def ride_out(outage: Outage, ran_on: ModelChoice, link: AgentLink, services: Services) -> None:
    """Returns once the agent can go on with its turn, or raises."""
    agent = link.agent
    async with services.falling_back:
        # It may have been moved while its request was under way.
        if not agent.profile.choice.runs_like(ran_on) or await _fall_back(ran_on, str(outage), services):
            return
    if not isinstance(outage, QuotaSpent):
        raise outage
    # A time that has passed would have the agent try again without end.
    until = outage.until if outage.until and outage.until > time.time() else None
    link.send(Pause, cause=str(outage), until=until)
    while is_paused(agent):
        with anyio.move_on_after(_LOOK_SECONDS if until else None):
            await services.core.until(lambda: not is_paused(agent))
        if until and time.time() >= until:
            link.send(Unpause)


async def _fall_back(old: ModelChoice, cause: str, services: Services) -> bool:
    """Each entry is tried once in a launch, so two that are both spent cannot pass the work back and forth."""
    services.given_up.append(old)
    for new in services.context.settings.fallback:
        if any(map(new.runs_like, services.given_up)):
            continue
        try:
            payer = await run_sync(payer_if_usable, services.context, new, abandon_on_cancel=True)
        except UserError as error:
            services.given_up.append(new)
            services.core.record(Noticed(text=f"The fallback {new.runs_on} is passed over. {error}"))
        else:
            services.core.record(Moved(old=old, new=new, payer=payer, cause=cause))
            return True
    return False
