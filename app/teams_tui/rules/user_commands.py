"""The user's commands that any agent or job can take, and the budget."""

from collections import defaultdict

from teams_tui.rules import approvals, limits, pauses, questions
from teams_tui.rules.agent_kinds import controls
from teams_tui.rules.changes import changes_of
from teams_tui.rules.graph.control import check_listening
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import LEADER, Agent, Note, Target, job_of
from teams_tui.rules.turns import check_message
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.user import Answer, Cancel, Discard, LineComment, Retry, Say, SendComments, SetBudget
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import Interrupted
from teams_tui.schema.events.changes import ChangesDiscarded
from teams_tui.schema.events.leader import UserActed
from teams_tui.schema.events.session import BudgetSet
from teams_tui.schema.limits import KIB
from teams_tui.schema.truncation import cut, listed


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
    if isinstance(target, Agent) and not command.interrupt and (question := questions.question_of(target, tx.state)):
        questions.answer(question, tx, command.text, command.attached)
        return
    controls(target).tell(target, tx, Note("user", command.text, command.attached))
    _inform_leader(target, tx, "wrote to", command.text)
    if command.interrupt:
        for agent in list(tx.state.working.values()):
            if target in (agent, agent.job) and not agent.ending:
                questions.withdraw(agent, tx)
                tx.emit(Interrupted(agent=agent.address))
        for id, asked in list(tx.state.approvals.items()):
            if target is tx.state.agents[asked.agent]:
                approvals.answer(Answer(approval=id, grant="deny", reason="Read their message."), tx)


def cancel(command: Cancel, tx: Tx) -> None:
    target = tx.state.find(command.target)
    controls(target).cancel(target, tx, command.reason)
    _inform_leader(target, tx, "cancelled")


def retry(command: Retry, tx: Tx) -> None:
    check_message(command.comment)
    target = tx.state.find(command.target)
    if isinstance(target, Agent) and pauses.is_paused(target) and not command.comment:
        limits.try_again(target, tx)
        return
    controls(target).retry(target, tx, command.comment)
    _inform_leader(target, tx, "sent back" if command.comment else "retried", command.comment)


def send_comments(command: SendComments, tx: Tx) -> str:
    by_author: defaultdict[Target, list[LineComment]] = defaultdict(list)
    for comment in command.comments:
        by_author[tx.state.find(comment.to)].append(comment)
    texts = {author: _review(comments) for author, comments in by_author.items()}
    for author, text in texts.items():
        check_message(text)
        if isinstance(author, Task):
            check_listening(author)
        elif len(texts) > 1:
            raise UserError("Comments for a team cannot be sent together with others.")
    # A task that another builds on goes first, so that the other waits for it.
    for author in sorted(texts, key=lambda author: author.rank if isinstance(author, Task) else (0,)):
        controls(author).tell(author, tx, Note("user", texts[author]))
        _inform_leader(author, tx, "commented on the changes of", " / ".join(each.text for each in by_author[author]))
    return f"Sent to {listed([author.label if isinstance(author, Agent) else author.id for author in texts], 10)}."


def _review(comments: list[LineComment]) -> str:
    parts = [f"{each.path}:{each.line}\n    {each.code}\n{each.text}" for each in comments]
    return "\n\n".join(["I have read the changes. Act on these comments:", *parts])


def discard(command: Discard, tx: Tx) -> str:
    job = job_of(tx.state.find(command.target))
    if not job or not job.worktree:
        raise UserError("These changes were made in your own files. `undo` takes them out.")
    if job.id in tx.state.active:
        raise UserError(f"{job.id} is still working. Cancel it first.")
    tx.emit(ChangesDiscarded(owner=job.id))
    is_applied = any(changes.applied for changes in changes_of(job, tx.state).values())
    rest = " What you have applied stays until you `undo` it." if is_applied else ""
    return f"Discarded the changes of {job.id}. Its refs are kept, and it can still be applied by name.{rest}"


def _inform_leader(target: Target, tx: Tx, deed: str, words: str = "") -> None:
    if (name := target.address if isinstance(target, Agent) else target.id) != LEADER:
        tx.emit(UserActed(text=f"{deed} {name}: {cut(words, KIB, '…')}" if words else f"{deed} {name}"))
