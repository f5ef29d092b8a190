"""The user's commands that any agent or job can take, and the budget."""

from teams_tui.rules import approvals
from teams_tui.rules.agent_kinds import controls
from teams_tui.rules.turns import check_message
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.user import Answer, Cancel, Retry, Say, SetBudget
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import Interrupted
from teams_tui.schema.events.session import BudgetSet


def set_budget(command: SetBudget, tx: Tx) -> None:
    budget = command.budget or tx.state.budget.raised(tx.state.usage)
    if budget == tx.state.budget and not command.budget:
        raise UserError("The budget has not been reached.")
    tx.emit(BudgetSet(budget=budget))


def say(command: Say, tx: Tx) -> None:
    if not command.text.strip():
        raise UserError("The message is empty.")
    check_message(command.text)
    target = tx.state.find(command.to)
    controls(target).tell(target, tx, command.text)
    if command.interrupt:
        for agent in list(tx.state.working.values()):
            if target in (agent, agent.job) and not agent.ending:
                tx.emit(Interrupted(agent=agent.address))
        for id, asked in list(tx.state.approvals.items()):
            if target is tx.state.agents[asked.agent]:
                approvals.answer(Answer(approval=id, grant="deny", reason="Read their message."), tx)


def cancel(command: Cancel, tx: Tx) -> None:
    target = tx.state.find(command.target)
    controls(target).cancel(target, tx, command.reason)


def retry(command: Retry, tx: Tx) -> None:
    check_message(command.comment)
    target = tx.state.find(command.target)
    controls(target).retry(target, tx, command.comment)
