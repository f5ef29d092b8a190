"""What an agent's engine and driver report during a turn."""

from functools import partial

from teams_tui.rules.agent_kinds import agent_kind, time_limit
from teams_tui.rules.compaction import compact_to
from teams_tui.rules.questions import ask_user, withdraw
from teams_tui.rules.turns import TURN_IS_OVER, abort, current, take_call
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import CallTool, Close, Compact, Expire, Fail, NextInput, Respond
from teams_tui.schema.errors import UserError
from teams_tui.schema.events import agent as ev
from teams_tui.schema.events.entries import Prompted
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.tools.task import AskUser


def next_input(command: NextInput, tx: Tx) -> str | None:
    agent = current(command, tx.state)
    if not agent or agent.ending:
        return None
    withdraw(agent, tx)
    if spent := tx.state.budget.reached(tx.state.usage):
        tx.emit(ev.WaitBegan(agent=agent.address, on="budget", detail=spent))
        return None
    if text := agent_kind(agent).next_input(agent, tx):
        tx.emit(Prompted(agent=agent.address, text=text))
    return None if agent.ending else text


def respond(command: Respond, tx: Tx) -> None:
    # Whoever asked for it, a response was paid for.
    if command.usage:
        tx.emit(ev.Spent(agent=command.agent, usage=command.usage))
    if not (agent := current(command, tx.state)):
        return
    tx.emit(command.response)
    if command.context:
        tx.emit(command.context)
    if command.blob:
        tx.emit(command.blob)
    if not agent.ending and not command.error and (on_response := agent_kind(agent).on_response):
        on_response(agent, tx, command.response, command.final)
    if not agent.ending and (command.error or (command.final and not agent.has_unread)):
        tx.emit(ev.TurnConcluded(agent=agent.address, text=command.response.text, error=command.error))


def call_tool(command: CallTool, tx: Tx) -> ToolReply | None:
    if not (agent := current(command, tx.state)):
        return TURN_IS_OVER
    call, kind = command.call, agent_kind(agent)

    def run() -> ToolReply | None:
        if not (tool := kind.tools(agent).get(call.name)):
            raise UserError(f"You have no tool named {call.name!r}.")
        if isinstance(parsed := tool.parse(call.arguments), AskUser):
            return ask_user(agent, tx, parsed, call.id)
        return kind.call(agent, tx, parsed, call.id)

    return take_call(agent, tx, call, run, kind.on_refusal and partial(kind.on_refusal, agent, tx, call))


def compact(command: Compact, tx: Tx) -> str:
    if command.usage.requests:
        tx.emit(ev.Spent(agent=command.agent, usage=command.usage))
    if not (agent := current(command, tx.state)):
        return ""
    tx.emit(ev.ContextReset(agent=agent.address))
    return compact_to(agent, tx, agent_kind(agent).recap(agent, tx), command.summary)


def fail(command: Fail, tx: Tx) -> None:
    if agent := current(command, tx.state):
        abort(agent, tx, command.error)


def expire(command: Expire, tx: Tx) -> None:
    if (agent := current(command, tx.state)) and (limit := time_limit(agent)) is not None:
        abort(agent, tx, f"timed out after {limit:g} s")


def close(command: Close, tx: Tx) -> None:
    if not (agent := current(command, tx.state)):
        return
    if not agent.ending or (command.error and not agent.ending.error):
        abort(agent, tx, command.error or "the agent stopped without finishing its turn")
    tx.emit(ev.TurnEnded(agent=agent.address))
    agent_kind(agent).close(agent, tx)
