"""Agents whose quota is spent: they pause, and go on later or on another model."""

from teams_tui.rules.state import Agent, State
from teams_tui.rules.turns import current
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import Pause, Unpause
from teams_tui.schema.events.agent import WaitBegan
from teams_tui.schema.events.session import Moved
from teams_tui.schema.model_choice import ModelChoice


def is_paused(agent: Agent) -> bool:
    return agent.wait is not None and agent.wait.on == "quota"


def paused(state: State) -> list[Agent]:
    return [agent for agent in state.waiting.values() if is_paused(agent)]


def firsts_paused(state: State) -> list[Agent]:
    """One for each model. It stands for the others that are paused on it."""
    return list({agent.profile.choice.runs_on: agent for agent in reversed(paused(state))}.values())


def pause(command: Pause, tx: Tx) -> None:
    if (agent := current(command, tx.state)) and not agent.ending:
        tx.emit(WaitBegan(agent=agent.address, on="quota", detail=command.cause, until=command.until))


def unpause(command: Unpause, tx: Tx) -> None:
    if (agent := current(command, tx.state)) and is_paused(agent):
        try_again(agent, tx)


def try_again(agent: Agent, tx: Tx) -> None:
    """With all others that are paused on its model."""
    for other in paused(tx.state):
        if other.profile.choice.runs_like(agent.profile.choice):
            _release(other, tx)


def release_moved(tx: Tx) -> None:
    for agent in paused(tx.state):
        if agent.paused_on and not agent.paused_on.runs_like(agent.profile.choice):
            _release(agent, tx)


def _release(agent: Agent, tx: Tx) -> None:
    tx.emit(WaitBegan(agent=agent.address, on="slot", detail="a free slot"))


def move(agent: Agent, choice: ModelChoice) -> None:
    """For folds. It takes effect with the agent's next child."""
    agent.has_changed_engine |= choice.engine_name != agent.profile.choice.engine_name
    agent.profile, agent.adjusted_effort = agent.profile._replace(choice=choice), None


def as_moved(choice: ModelChoice, state: State, *, since: int) -> ModelChoice:
    """For an agent that comes to be later than its plan: what it would run on had it been there all along."""
    for seq, old, new in state.moves:
        if seq > since and choice.runs_like(old):
            effort = new.effort if choice.effort == old.effort else choice.effort
            choice = ModelChoice(engine=new.engine_name, model=new.model, effort=effort)
    return choice


def on_moved(event: Moved, state: State) -> None:
    state.moves.append((state.seq, event.old, event.old.moved_to(event.new)))
    for agent in state.agents.values():
        if agent.profile.choice.runs_like(event.old):
            move(agent, agent.profile.choice.moved_to(event.new))
    if state.choice.runs_like(event.old):
        state.choice, state.payer = state.choice.moved_to(event.new), event.payer
    elif event.payer not in state.payer.split(" and "):
        state.payer = " and ".join(filter(None, [state.payer, event.payer]))


def moved_words(event: Moved) -> str:
    payer = {"local": "runs locally"}.get(event.payer, f"is paid by {event.payer}")
    return f"Work on {event.old.runs_on} goes on with {event.new.runs_on}, which {payer}. {event.cause}".strip()


def until_words(until: float | None, now: float) -> str:
    if until is None:
        return ""
    hours, minutes = divmod(max(1, round((until - now) / 60)), 60)
    return f" for {hours} h {minutes} min" if hours else f" for {minutes} min"
