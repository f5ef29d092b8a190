"""The session's own events, and the user's commands that any agent or job can take."""

from teams_tui.rules import conduct
from teams_tui.rules.state import State
from teams_tui.rules.turns import carry_on, check_message
from teams_tui.rules.tx import Tx, fold, handle
from teams_tui.schema.commands.user import Answer, Cancel, Retry, Say, SetBudget
from teams_tui.schema.errors import UserError
from teams_tui.schema.events import session as ev
from teams_tui.schema.events.agent import Interrupted
from teams_tui.schema.plan import BUILT_IN


@fold.register
def _(event: ev.SessionOpened, state: State) -> None:
    state.id, state.kind, state.salt = event.id, event.kind, event.salt
    state.project, state.cwd, state.started = event.project, event.cwd, state.at
    state.format = event.format


@fold.register
def _(event: ev.ProjectMoved, state: State) -> None:
    def moved(path: str) -> str:
        return event.project + path.removeprefix(state.project) if f"{path}/".startswith(f"{state.project}/") else path

    for job in state.jobs.values():
        job.cwd = moved(job.cwd)
    for agent in state.agents.values():
        agent.profile = agent.profile._replace(cwd=moved(agent.profile.cwd))
    state.cwd, state.project = moved(state.cwd), event.project


@fold.register
def _(event: ev.Launched, state: State) -> None:
    state.live, state.stop_reason, state.launch_seq = True, None, state.seq
    state.attended, state.branch, state.max_agents = event.attended, event.branch, event.max_agents
    state.allowed = list(event.allowed)
    for job in state.active.values():
        job.clock.start(state.at)
    for agent in state.working.values():
        carry_on(agent, state)


@fold.register
def _(event: ev.Stopped, state: State) -> None:
    state.live, state.stop_reason = False, event.reason
    state.approvals.clear()
    for job in state.active.values():
        job.clock.stop(state.at)
    for agent in state.working.values():
        agent.clock.stop(state.at)


@fold.register
def _(event: ev.BudgetSet, state: State) -> None:
    state.budget = event.budget


@fold.register
def _(event: ev.ModelChosen, state: State) -> None:
    """Agents that were on the session's model move with it, from their next child on."""
    engine = state.engine or BUILT_IN
    for agent in state.agents.values():
        if (agent.profile.engine, agent.profile.model) == (engine, state.model) != (BUILT_IN, None):
            agent.profile = agent.profile._replace(model=event.model)
    state.model, state.engine, state.payer = event.model, event.engine, event.payer


@handle.register
def _(command: SetBudget, tx: Tx) -> None:
    budget = command.budget or tx.state.budget.raised(tx.state.usage)
    if budget == tx.state.budget and not command.budget:
        raise UserError("The budget has not been reached.")
    tx.emit(ev.BudgetSet(budget=budget))


@handle.register
def _(command: Say, tx: Tx) -> None:
    if not command.text.strip():
        raise UserError("The message is empty.")
    check_message(command.text)
    target = tx.state.find(command.to)
    conduct.tell(target, tx, command.text)
    if command.interrupt:
        for agent in list(tx.state.working.values()):
            if target in (agent, agent.job) and not agent.ending:
                tx.emit(Interrupted(agent=agent.address))
        for id, asked in list(tx.state.approvals.items()):
            if target is tx.state.agents[asked.agent]:
                handle(Answer(approval=id, grant="deny", reason="Read their message."), tx)


@handle.register
def _(command: Cancel, tx: Tx) -> None:
    conduct.cancel(tx.state.find(command.target), tx, command.reason)


@handle.register
def _(command: Retry, tx: Tx) -> None:
    check_message(command.comment)
    conduct.retry(tx.state.find(command.target), tx, command.comment)
