"""The course of any agent's turn: started, concluded or aborted, then ended."""

from collections.abc import Callable

from teams_tui.rules import conduct
from teams_tui.rules.state import Agent, Ending, State, Wait
from teams_tui.rules.stopwatch import Stopwatch
from teams_tui.rules.tx import Tx, fold, handle
from teams_tui.schema.commands.core import CallTool, Close, Compact, Expire, Fail, NextInput, Respond, TurnCommand
from teams_tui.schema.errors import UserError
from teams_tui.schema.events import agent as ev
from teams_tui.schema.events.entries import Call, Compacted, Prompted, ToolEnded, ToolStarted
from teams_tui.schema.limits import DIGEST_BYTES, MESSAGE_BYTES, cut, size
from teams_tui.schema.tools.base import ToolReply

TURN_IS_OVER = ToolReply(text="Not run: your turn has ended.", ok=False, ends_turn=True)


@fold.register
def _(event: ev.TurnStarted, state: State) -> None:
    agent = state.working[event.agent] = state.agents[event.agent]
    agent.turn += 1
    agent.working, agent.ending, agent.requests = True, None, 0
    agent.calls.clear()
    agent.clock = Stopwatch()
    carry_on(agent, state)


@fold.register
def _(event: ev.ChildStarted, state: State) -> None:
    state.agents[event.agent].pid = event.pid


@fold.register
def _(event: ev.TurnConcluded, state: State) -> None:
    state.agents[event.agent].ending = Ending(event.text, event.error)


@fold.register
def _(event: ev.TurnAborted, state: State) -> None:
    agent = state.agents[event.agent]
    agent.ending = Ending(agent.ending.text if agent.ending else "", event.error, True, event.cancelled)
    _stop_waiting(agent, state)


@fold.register
def _(event: ev.TurnEnded, state: State) -> None:
    agent = state.working.pop(event.agent)
    agent.working = False
    agent.clock.stop(state.at)
    state.slots.discard(agent.address)
    _stop_waiting(agent, state)
    _time_job(agent, state)


@fold.register
def _(event: ev.Spent, state: State) -> None:
    agent = state.agents[event.agent]
    agent.requests += 1
    agent.calls.clear()
    _charge(event, state)


@fold.register(ev.Wasted)
def _charge(event: ev.Spent | ev.Wasted, state: State) -> None:
    agent = state.agents[event.agent]
    agent.in_flight = None
    agent.usage += event.usage
    state.usage += event.usage
    if agent.job:
        agent.job.usage += event.usage


@fold.register
def _(event: ev.Estimated, state: State) -> None:
    state.agents[event.agent].in_flight = event.usage


@fold.register
def _(event: ev.CallTaken, state: State) -> None:
    state.agents[event.agent].calls.add(event.call_id)


@fold.register
def _(event: ev.WaitBegan, state: State) -> None:
    agent = state.waiting[event.agent] = state.agents[event.agent]
    agent.wait = Wait(event.on, event.detail, event.until)
    if event.on != "provider":
        agent.clock.stop(state.at)
    if event.on == "approval":
        state.slots.discard(agent.address)
    _time_job(agent, state)


@fold.register
def _(event: ev.WaitEnded, state: State) -> None:
    carry_on(state.agents[event.agent], state)


def carry_on(agent: Agent, state: State) -> None:
    """For folds: the agent is at work, on the clock and in a slot."""
    _stop_waiting(agent, state)
    agent.clock.start(state.at)
    if agent.job:
        state.slots.add(agent.address)
        agent.job.clock.start(state.at)


def _time_job(agent: Agent, state: State) -> None:
    """A job is off the clock while all of its working agents wait for the user."""
    if job := agent.job:
        peers = [peer for peer in state.working.values() if peer.job is job] if state.waiting else []
        if peers and all(peer.clock.since is None for peer in peers):
            job.clock.stop(state.at)
        else:
            job.clock.start(state.at)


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


@handle.register
def _(command: NextInput, tx: Tx) -> str | None:
    agent = current(command, tx.state)
    if not agent or agent.ending:
        return None
    if spent := tx.state.budget.reached(tx.state.usage):
        tx.emit(ev.WaitBegan(agent=agent.address, on="budget", detail=spent))
        return None
    if text := conduct.next_input(agent, tx):
        tx.emit(Prompted(agent=agent.address, text=text))
    return None if agent.ending else text


@handle.register
def _(command: Respond, tx: Tx) -> None:
    # Whoever asked for it, a response was paid for.
    if command.usage:
        tx.emit(ev.Spent(agent=command.agent, usage=command.usage))
    if not (agent := current(command, tx.state)):
        return
    tx.emit(command.response)
    if command.blob:
        tx.emit(command.blob)
    if not agent.ending and not command.error:
        conduct.on_response(agent, tx, command.response, command.final)
    if not agent.ending and (command.error or (command.final and not conduct.has_unread(agent))):
        tx.emit(ev.TurnConcluded(agent=agent.address, text=command.response.text, error=command.error))


@handle.register
def _(command: CallTool, tx: Tx) -> ToolReply | None:
    if not (agent := current(command, tx.state)):
        return TURN_IS_OVER
    call = command.call

    def carry_out() -> ToolReply | None:
        if not (tool := conduct.tools(agent).get(call.name)):
            raise UserError(f"You have no tool named {call.name!r}.")
        return conduct.call(agent, tx, tool.parse(call.arguments), call.id)

    return take_call(agent, tx, call, carry_out)


def take_call(agent: Agent, tx: Tx, call: Call, carry_out: Callable[[], ToolReply | None]) -> ToolReply | None:
    """Carry out a call at most once, and not after the turn has concluded."""
    if call.id in agent.calls:
        return ToolReply(text="This call was already carried out.", ends_turn=agent.ending is not None)
    tx.emit(ToolStarted(agent=agent.address, call=call))
    reply: ToolReply | None = TURN_IS_OVER
    if not agent.ending:
        tx.emit(ev.CallTaken(agent=agent.address, call_id=call.id))
        try:
            reply = carry_out()
        except UserError as error:
            conduct.refuse(agent, tx, call, str(error))
            reply = ToolReply(text=str(error), ok=False)
    return reply and answer(agent, tx, call.id, call.name, reply)


def answer(agent: Agent, tx: Tx, call_id: str, name: str, reply: ToolReply) -> ToolReply:
    """Put a call's result in the history, in the same transaction as its effects."""
    ends = agent.ending is not None
    tx.emit(ToolEnded(agent=agent.address, call_id=call_id, name=name, text=reply.text, ok=reply.ok, ends_turn=ends))
    return reply if reply.ends_turn == ends else reply.model_copy(update={"ends_turn": ends})


@handle.register
def _(command: Compact, tx: Tx) -> str:
    if command.usage.requests:
        tx.emit(ev.Spent(agent=command.agent, usage=command.usage))
    if not (agent := current(command, tx.state)):
        return ""
    tx.emit(ev.Forgot(agent=agent.address))
    told = [cut(text, DIGEST_BYTES // 4) for text in agent.told]
    room = DIGEST_BYTES - size(told[0]) if told else 0
    # The first message usually holds the goal, and the newest ones the corrections.
    newest = [text for text in reversed(told[1:]) if (room := room - size(text)) >= 0]
    sections = [
        conduct.recap(agent, tx),
        told and "=== WHAT THE USER HAS WRITTEN TO YOU ===\n" + "\n---\n".join([told[0], *reversed(newest)]),
        f"=== YOUR NOTES ON THE CONVERSATION SO FAR ===\n{command.summary}",
    ]
    text = "\n\n".join(section for section in sections if section)
    tx.emit(Compacted(agent=agent.address, text=text))
    return text


@handle.register
def _(command: Fail, tx: Tx) -> None:
    if agent := current(command, tx.state):
        abort(agent, tx, command.error)


@handle.register
def _(command: Expire, tx: Tx) -> None:
    if (agent := current(command, tx.state)) and (limit := conduct.time_limit(agent)) is not None:
        abort(agent, tx, f"timed out after {limit:g} s")


@handle.register
def _(command: Close, tx: Tx) -> None:
    if not (agent := current(command, tx.state)):
        return
    if not agent.ending or (command.error and not agent.ending.error):
        abort(agent, tx, command.error or "the agent stopped without finishing its turn")
    tx.emit(ev.TurnEnded(agent=agent.address))
    conduct.close(agent, tx)


def check_message(text: str) -> None:
    if size(text) > MESSAGE_BYTES:
        raise UserError(f"A message may be at most 1 MB; this one has {size(text):,} bytes.")
