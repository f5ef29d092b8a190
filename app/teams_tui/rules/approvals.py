"""The one queue of requests that only the user can answer."""

import re

from teams_tui.rules import questions
from teams_tui.rules.graph.folds import on_decision_asked, on_decision_made
from teams_tui.rules.state import State
from teams_tui.rules.turns import current, wait_for_slot
from teams_tui.rules.tx import Tx
from teams_tui.schema.commands.core import Ask
from teams_tui.schema.commands.user import Answer
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.agent import WaitBegan
from teams_tui.schema.events.session import ApprovalAnswered, ApprovalAsked, Grant
from teams_tui.schema.permissions import SEARCH, permission_of, permits

# Words as bash reads them. Quoted text is text, unless bash would expand it. A comment could hide a quote's start.
_ONLY_WORDS = re.compile(r"""(?:'[^']*'|"(?:[^"\\$`]|\\.)*+"|\\[^\n]|(?<=\S)#|[^;&|<>`$()\n\r'"\\#])*+""", re.DOTALL)
_UNATTENDED = {
    "command": "Nobody is here to approve this command, and --allow does not cover it.",
    "read": "Nobody is here to approve this, and the `readable` setting does not cover it.",
    "trust": "Nobody is here to approve this, and --trust was not given.",
}


def covers(prefix: str, command: str) -> bool:
    """A prefix covers whole words, and nothing that could run a second command."""
    prefix, command = prefix.strip(), command.strip()
    if permission_of(prefix):  # An agent could write a program of that name.
        return False
    return command == prefix or (command.startswith(prefix + " ") and bool(_ONLY_WORDS.fullmatch(command)))


def is_granted(kind: str, subject: str, state: State) -> bool:
    if kind == "command":
        return any(covers(prefix, subject) for prefix in (*state.allowed, *state.prefixes))
    if kind == "read":
        return any(f"{subject}/".startswith(f"{folder}/") for folder in opened_folders(state))
    if kind == "tool" and (permission := permission_of(subject)):
        return any(permits(allowed, permission) for allowed in (*state.allowed, *state.prefixes))
    return (kind, subject) in state.granted


def opened_folders(state: State) -> list[str]:
    """The files and folders outside the project that the user has let this session read."""
    return sorted(subject for kind, subject in state.granted if kind == "read")


def on_approval_asked(event: ApprovalAsked, state: State) -> None:
    state.approvals[state.seq] = event
    if event.is_decision:
        on_decision_asked(event.agent, state)
    elif event.kind != "question":
        # Only an answer to this very request can turn it into a yes.
        state.agents[event.agent].refusal = "The request was withdrawn."


def on_approval_answered(event: ApprovalAnswered, state: State) -> None:
    asked = state.approvals.pop(event.approval)
    agent = state.agents[event.agent]
    if asked.is_decision:
        on_decision_made(event.agent, event.reason, state)
        return
    if asked.kind == "question":
        agent.told += [] if event.grant == "deny" else [f"(Asked: {asked.subject}) {event.reason}"]
        return
    agent.refusal = event.reason if event.grant == "deny" else None
    if asked.kind == "plan":
        agent.edited_plan = "" if agent.refusal else event.reason
    elif event.prefix:
        state.prefixes.append(event.prefix)
    elif event.grant in ("session", "always"):
        state.granted.add((asked.kind, asked.subject))


def ask(command: Ask, tx: Tx) -> None:
    if not (agent := current(command, tx.state)) or (agent.ending and agent.ending.aborted):
        raise UserError("Your turn has ended.")
    questions.withdraw(agent, tx)
    tx.emit(ApprovalAsked(agent=agent.address, kind=command.kind, subject=command.subject, reason=command.reason))
    approval = tx.state.seq
    if is_granted(command.kind, command.subject, tx.state):
        tx.emit(ApprovalAnswered(agent=agent.address, approval=approval, grant="once", reason="approved in advance"))
    elif not tx.state.attended:
        reason = _UNATTENDED.get(command.kind, "Nobody is here to approve this.")
        if command.kind == "tool" and (permission := permission_of(command.subject)):
            reason = f"Nobody is here to approve this, and `--allow {permission}` was not given."
        tx.emit(ApprovalAnswered(agent=agent.address, approval=approval, grant="deny", reason=reason))
    else:
        tx.emit(WaitBegan(agent=agent.address, on="approval", detail=command.subject))


def answer(command: Answer, tx: Tx) -> None:
    if not (asked := tx.state.approvals.get(command.approval)):
        raise UserError("That request is no longer waiting.")
    if asked.kind == "question":
        questions.answer(command.approval, tx, None if command.grant == "deny" else command.reason)
        return
    prefix = lasting_permission(asked, command.grant)
    if asked.kind == "command" and command.grant in ("session", "always"):
        prefix = (command.prefix or asked.subject).strip()
        if not covers(prefix, asked.subject):
            raise UserError(f"{prefix!r} does not cover this command. Allow the whole command, or allow it once.")
    reason = command.reason if asked.kind == "plan" else ""
    if command.grant == "deny":
        reason = f"The user refused. {command.reason}".strip()
    _settle(
        ApprovalAnswered(
            agent=asked.agent, approval=command.approval, grant=command.grant, prefix=prefix, reason=reason
        ),
        tx,
    )
    for id, other in list(tx.state.approvals.items()):
        if is_granted(other.kind, other.subject, tx.state):
            _settle(ApprovalAnswered(agent=other.agent, approval=id, grant="once"), tx)


def lasting_permission(asked: ApprovalAsked, grant: Grant) -> str | None:
    """The tool or host that an answer allows beyond this call. Only the first search asks."""
    permission = permission_of(asked.subject) if asked.kind == "tool" else None
    return permission if grant in ("session", "always") or (grant == "once" and permission == SEARCH) else None


def _settle(answer: ApprovalAnswered, tx: Tx) -> None:
    tx.emit(answer)
    wait_for_slot(answer.agent, tx)
