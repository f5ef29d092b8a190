"""Who is paused on a spent quota, and the words for that. The console's first frame needs these without the core."""

from teams_tui.rules.state import Agent, State
from teams_tui.schema.events.session import Moved


def is_paused(agent: Agent) -> bool:
    return agent.wait is not None and agent.wait.on == "quota"


def paused(state: State) -> list[Agent]:
    return [agent for agent in state.waiting.values() if is_paused(agent)]


def firsts_paused(state: State) -> list[Agent]:
    """One for each model. It stands for the others that are paused on it."""
    return list({agent.profile.choice.runs_on: agent for agent in reversed(paused(state))}.values())


def moved_words(event: Moved) -> str:
    payer = {"local": "runs locally"}.get(event.payer, f"is paid by {event.payer}")
    return f"Work on {event.old.runs_on} goes on with {event.new.runs_on}, which {payer}. {event.cause}".strip()


def until_words(until: float | None, now: float) -> str:
    if until is None:
        return ""
    hours, minutes = divmod(max(1, round((until - now) / 60)), 60)
    return f" for {hours} h {minutes} min" if hours else f" for {minutes} min"
