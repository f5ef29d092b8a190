"""The course of any agent's turn: started, concluded or aborted, then ended."""

from collections.abc import Callable

from teams_tui.rules.state import Agent, Ending, Job, State, Target, Wait
from teams_tui.rules.stopwatch import Stopwatch
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import TurnCommand
from teams_tui.schema.errors import UserError
from teams_tui.schema.events import agent as ev
from teams_tui.schema.events.entries import Call, ToolEnded, ToolStarted
from teams_tui.schema.limits import MESSAGE_BYTES
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.truncation import size

TURN_IS_OVER = ToolReply(text="Not run: your turn has ended.", ok=False, ends_turn=True)


def on_turn_started(event: ev.TurnStarted, state: State) -> None:
    agent = state.working[event.agent] = state.agents[event.agent]
    agent.turn += 1
    agent.working, agent.ending, agent.requests = True, None, 0
    agent.calls.clear()
    agent.clock = Stopwatch()
    resume_work(agent, state)


def on_child_started(event: ev.ChildStarted, state: State) -> None:
    state.agents[event.agent].pid = event.pid


def on_turn_concluded(event: ev.TurnConcluded, state: State) -> None:
    state.agents[event.agent].ending = Ending(event.text, event.error)


def on_turn_aborted(event: ev.TurnAborted, state: State) -> None:
    agent = state.agents[event.agent]
    agent.ending = Ending(agent.ending.text if agent.ending else "", event.error, True, event.cancelled)
    _stop_waiting(agent, state)


def on_turn_ended(event: ev.TurnEnded, state: State) -> None:
    agent = state.working.pop(event.agent)
    agent.working = False
    agent.clock.stop(state.at)
    state.slots.discard(agent.address)
    _stop_waiting(agent, state)
    time_job(agent, state)


def on_spent(event: ev.Spent, state: State) -> None:
    agent = state.agents[event.agent]
    if event.usage.requests:
        agent.requests += 1
    agent.calls.clear()
    charge(event, state)


def charge(event: ev.Spent | ev.Wasted, state: State) -> None:
    agent = state.agents[event.agent]
    agent.in_flight = None
    agent.usage += event.usage
    state.usage += event.usage
    if job := agent.job:
        job.usage += event.usage
        if job.host and job.host.job:
            job.host.usage += event.usage
            job.host.job.usage += event.usage


def on_estimated(event: ev.Estimated, state: State) -> None:
    state.agents[event.agent].in_flight = event.usage


def on_context_measured(event: ev.ContextMeasured, state: State) -> None:
    state.agents[event.agent].context = event


def on_effort_adjusted(event: ev.EffortAdjusted, state: State) -> None:
    state.agents[event.agent].adjusted_effort = event.level or ""


def on_context_reset(event: ev.ContextReset, state: State) -> None:
    state.agents[event.agent].context = None


def on_call_taken(event: ev.CallTaken, state: State) -> None:
    state.agents[event.agent].calls.add(event.call_id)


def on_wait_began(event: ev.WaitBegan, state: State) -> None:
    agent = state.waiting[event.agent] = state.agents[event.agent]
    agent.wait = Wait(event.on, event.detail, event.until)
    if event.on != "provider":
        agent.clock.stop(state.at)
    if event.on == "quota":
        agent.paused_on = agent.profile.choice
    if event.on in ("approval", "quota", "team"):
        state.slots.discard(agent.address)
    time_job(agent, state)


def on_wait_ended(event: ev.WaitEnded, state: State) -> None:
    resume_work(state.agents[event.agent], state)


def resume_work(agent: Agent, state: State) -> None:
    """For folds: the agent is at work, on the clock and in a slot."""
    _stop_waiting(agent, state)
    agent.clock.start(state.at)
    if agent.job:
        state.slots.add(agent.address)
        agent.job.clock.start(state.at)
        _time_host(agent.job, state)


def time_job(agent: Agent, state: State) -> None:
    """A job is off the clock while all of its work waits for the user."""
    if job := agent.job:
        asks = any(asked.is_decision and state.agents[asked.agent].job is job for asked in state.approvals.values())
        peers = [peer for peer in state.working.values() if peer.job is job] if state.waiting or asks else []
        if (peers or asks) and all(peer.clock.since is None for peer in peers):
            job.clock.stop(state.at)
        else:
            job.clock.start(state.at)
        _time_host(job, state)


def _time_host(team: Job, state: State) -> None:
    """A task that a team does is on the clock while a member is."""
    if (host := team.host) and host.wait and host.wait.on == "team":
        if any(member.job is team and member.clock.since is not None for member in state.working.values()):
            host.clock.start(state.at)
        else:
            host.clock.stop(state.at)
        time_job(host, state)


def _stop_waiting(agent: Agent, state: State) -> None:
    if state.waiting.pop(agent.address, None):
        agent.wait = None
        state.approvals = {id: asked for id, asked in state.approvals.items() if asked.agent != agent.address}


def current(command: TurnCommand, state: State) -> Agent | None:
    """The agent, if the command comes from its present turn."""
    agent = state.working.get(command.agent)
    return agent if agent and agent.turn == command.turn else None


def abort(agent: Agent, tx: Tx, error: str, *, cancelled: bool = False) -> None:
    """Stop a turn. A cancel outranks any other ending."""
    if not (agent.ending and agent.ending.aborted and (agent.ending.cancelled or not cancelled)):
        tx.emit(ev.TurnAborted(agent=agent.address, error=error, cancelled=cancelled))


def wait_for_slot(address: str, tx: Tx) -> None:
    """For an agent that gave its slot up while it waited, and can now go on."""
    tx.emit(ev.WaitBegan(agent=address, on="slot", detail="a free slot"))


def is_stopping(cancelled: Target, state: State) -> bool:
    """Whether a cancel has yet to come true. What has been started again since does not count."""
    if isinstance(cancelled, Job):
        return cancelled.id in state.active and cancelled.is_halted
    return cancelled.is_stopping


def take_call(
    agent: Agent,
    tx: Tx,
    call: Call,
    run: Callable[[], ToolReply | None],
    on_refusal: Callable[[str], None] | None = None,
) -> ToolReply | None:
    """Carry out a call at most once, and not after the turn has concluded."""
    if call.id in agent.calls:
        return ToolReply(text="This call was already carried out.", ends_turn=agent.ending is not None)
    tx.emit(ToolStarted(agent=agent.address, call=call))
    reply: ToolReply | None = TURN_IS_OVER
    if not agent.ending:
        tx.emit(ev.CallTaken(agent=agent.address, call_id=call.id))
        try:
            reply = run()
        except UserError as error:
            if on_refusal:
                on_refusal(str(error))
            reply = ToolReply(text=str(error), ok=False)
    return reply and answer(agent, tx, call.id, call.name, reply)


def answer(agent: Agent, tx: Tx, call_id: str, name: str, reply: ToolReply) -> ToolReply:
    """Put a call's result in the history, in the same transaction as its effects."""
    ends = agent.ending is not None
    tx.emit(ToolEnded(agent=agent.address, call_id=call_id, name=name, text=reply.text, ok=reply.ok, ends_turn=ends))
    return reply if reply.ends_turn == ends else reply.model_copy(update={"ends_turn": ends})


def check_message(text: str) -> None:
    if size(text) > MESSAGE_BYTES:
        raise UserError(f"A message may be at most 1 MB; this one has {size(text):,} bytes.")
