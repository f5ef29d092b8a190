"""How the session's own events change its state."""

from teams_tui.rules.limits import following, move
from teams_tui.rules.state import State
from teams_tui.rules.turns import resume_work, time_job
from teams_tui.schema.events import session as ev


def on_session_opened(event: ev.SessionOpened, state: State) -> None:
    state.id, state.kind, state.salt = event.id, event.kind, event.salt
    state.project, state.cwd, state.started = event.project, event.cwd, state.at
    state.format = event.format


def on_project_moved(event: ev.ProjectMoved, state: State) -> None:
    def moved(path: str) -> str:
        return event.project + path.removeprefix(state.project) if f"{path}/".startswith(f"{state.project}/") else path

    for job in state.jobs.values():
        job.cwd = moved(job.cwd)
    for agent in state.agents.values():
        agent.profile = agent.profile._replace(cwd=moved(agent.profile.cwd))
    state.cwd, state.project = moved(state.cwd), event.project


def on_launched(event: ev.Launched, state: State) -> None:
    state.live, state.stop_reason, state.launch_seq = True, None, state.seq
    state.attended, state.branch, state.max_agents = event.attended, event.branch, event.max_agents
    state.allowed, state.has_max_cost = list(event.allowed), event.has_max_cost
    state.answers = dict(event.answers)
    for job in state.active.values():
        job.clock.start(state.at)
    asking = {asked.agent for asked in state.approvals.values() if asked.kind == "question"}
    for agent in state.working.values():
        if agent.address not in asking:
            resume_work(agent, state)
    for address in {*state.waiting, *asking}:
        time_job(state.agents[address], state)


def on_stopped(event: ev.Stopped, state: State) -> None:
    state.live, state.stop_reason = False, event.reason
    # An approval is asked for again if its call is made again. A question stays.
    state.approvals = {id: asked for id, asked in state.approvals.items() if asked.kind == "question"}
    state.shell_command = None
    for job in state.active.values():
        job.clock.stop(state.at)
    for agent in state.working.values():
        agent.clock.stop(state.at)


def on_slept(event: ev.Slept, state: State) -> None:
    for job in state.active.values():
        job.clock.skip(event.seconds, state.at)
    for agent in state.working.values():
        agent.clock.skip(event.seconds, state.at)


def on_budget_set(event: ev.BudgetSet, state: State) -> None:
    state.budget = event.budget


def on_model_chosen(event: ev.ModelChosen, state: State) -> None:
    """Agents that were on the session's model move with it, from their next child on."""
    for agent in state.agents.values():
        choice = agent.profile.choice
        if choice.runs_like(state.choice) and not state.choice.is_empty:
            move(agent, following(choice, state.choice, event))
    if not state.choice.is_empty:
        state.moves.append((state.seq, state.choice, event.choice))
    state.choice, state.payer = event.choice, event.payer


def on_shell_started(event: ev.ShellStarted, state: State) -> None:
    state.shell_command = event.command


def on_shell_ended(event: ev.ShellEnded, state: State) -> None:
    state.shell_command = None
