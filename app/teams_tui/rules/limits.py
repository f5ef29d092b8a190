"""Agents whose quota is spent: they pause, and go on later or on another model."""

from teams_tui.rules.pauses import is_paused, paused
from teams_tui.rules.state import Agent, State
from teams_tui.rules.turns import current, wait_for_slot
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import Pause, Unpause
from teams_tui.schema.events.agent import WaitBegan
from teams_tui.schema.events.session import Moved
from teams_tui.schema.model_choice import ModelChoice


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
            wait_for_slot(other.address, tx)


def release_moved(tx: Tx) -> None:
    for agent in paused(tx.state):
        if agent.paused_on and not agent.paused_on.runs_like(agent.profile.choice):
            wait_for_slot(agent.address, tx)


def move(agent: Agent, choice: ModelChoice) -> None:
    """For folds. It takes effect with the agent's next child."""
    agent.profile, agent.adjusted_effort = agent.profile._replace(choice=choice), None


def following(choice: ModelChoice, old: ModelChoice, new: ModelChoice) -> ModelChoice:
    """For one that ran like `old`. It keeps an effort of its own."""
    effort = new.effort if choice.effort == old.effort else choice.effort
    return ModelChoice(engine=new.engine_name, model=new.model, effort=effort)


def as_moved(choice: ModelChoice, state: State, *, since: int) -> ModelChoice:
    """For an agent that comes to be later than its plan: what it would run on had it been there all along."""
    for seq, old, new in state.moves:
        if seq > since and choice.runs_like(old):
            choice = following(choice, old, new)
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
