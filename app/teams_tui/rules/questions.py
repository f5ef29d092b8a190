"""Questions for the user. They wait in the approvals' queue, never time out, and outlast a stop."""

from teams_tui.rules.graph import decisions
from teams_tui.rules.graph.state import task_in
from teams_tui.rules.state import Agent, State
from teams_tui.rules.turns import answer as answer_call
from teams_tui.rules.turns import check_message, wait_for_slot
from teams_tui.rules.tx import Tx
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import WaitBegan
from teams_tui.schema.events.session import ApprovalAnswered, ApprovalAsked
from teams_tui.schema.tools.base import ToolReply
from teams_tui.schema.tools.task import AskUser

_GO_ON = "Decide for yourself, and say in your result what you assumed."
_NOBODY = f"Nobody is here to answer. {_GO_ON}"


def question_of(agent: Agent, state: State) -> int | None:
    """The id of the question that it waits on."""
    waiting = state.approvals.items()
    return next((id for id, asked in waiting if asked.agent == agent.address and asked.kind == "question"), None)


def ask_user(agent: Agent, tx: Tx, tool: AskUser, call_id: str) -> ToolReply | None:
    if not tx.state.attended:
        return ToolReply(text=_NOBODY)
    if agent.notes:
        return ToolReply(text="Not asked: a message has arrived. Read it, then ask again if you still need to.")
    if agent.wait:
        raise UserError("Not asked: you are waiting for the user already.")
    asked = ApprovalAsked(
        agent=agent.address, kind="question", subject=tool.question, reason="", options=tool.options, call_id=call_id
    )
    tx.emit(asked)
    tx.emit(WaitBegan(agent=agent.address, on="approval", detail=tool.question))
    return None


def answer(id: int, tx: Tx, text: str | None, attached: str = "") -> None:
    """None: the user declines."""
    asked = tx.state.approvals[id]
    if text is not None and not (text := text.strip()):
        raise UserError("The answer is empty.")
    check_message(text or "")
    if asked.is_decision:
        decisions.answer(task_in(tx.state, asked.agent), tx, text)
        return
    if text is None:
        _settle(id, tx, None, f"The user has chosen not to answer. {_GO_ON}")
        return
    if text not in asked.options:
        text = {str(number): option for number, option in enumerate(asked.options, 1)}.get(text, text)
    _settle(id, tx, text, f"The user answered: {text}\n\n{attached}".rstrip())


def withdraw(agent: Agent, tx: Tx) -> None:
    """It has been interrupted, or its program has given up on the call. An agent waits for one thing at a time."""
    if agent.wait and (id := question_of(agent, tx.state)):
        _settle(id, tx, None, "The question was withdrawn before it had an answer.")


def dismiss_all(tx: Tx) -> None:
    """For a launch in which nobody can answer those of an earlier one."""
    for id in [id for id, asked in tx.state.approvals.items() if asked.call_id]:
        _settle(id, tx, None, _NOBODY)


def _settle(id: int, tx: Tx, text: str | None, result: str) -> None:
    asked = tx.state.approvals[id]
    tx.emit(
        ApprovalAnswered(
            agent=asked.agent, approval=id, grant="once" if text else "deny", reason=text or result, is_question=True
        )
    )
    if asked.call_id:
        answer_call(tx.state.agents[asked.agent], tx, asked.call_id, AskUser.tool_name, ToolReply(text=result))
    wait_for_slot(asked.agent, tx)
