"""What a task's agent is told."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from teams_tui.rules.graph.handoff import excerpts, outcome_text
from teams_tui.rules.graph.state import Check, Task
from teams_tui.schema.limits import HANDOFF_BYTES, KIB
from teams_tui.schema.truncation import cut, cut_all, cut_start, listed

if TYPE_CHECKING:
    from teams_tui.schema.events.graph import CommandRan

_INSTRUCTIONS = """\
{role}

You do one task in a larger run. Nobody reads your words until you finish, though the user or the leader may \
write to you. Finish with teammate_message: status `completed` with your result as the body, or `failed` with the \
reason. Ending with a plain answer also completes the task. Others build on your result, so make it stand on its own."""

_ASSIGNMENT = """\
You are task `{id}` of {run}, as the {agent} agent.
Access: {access}
Paths: {paths}
Limits: {minutes:g} minutes, {replies} replies{notes}

=== TASK ===
{prompt}"""

_RETRIED = "\nAn earlier attempt {outcome}; whatever it changed is still in your files. It ended with:\n{words}"
_CONFLICTS = (
    "\nThe changes that you build on conflict. First resolve the conflicts, and remove any markers, in: {files}."
)
_VERIFY = "\nOnce you finish, {checks} must pass."
_OUTPUT = "\nFinish with teammate_message, whose `data` must match this JSON Schema: {}"
_FOLLOW_UP = "You had finished, and there is more. Your files are as you left them. Finish in the same way as before."
_RECHECK = "You had finished, and the work that you build on has changed since. Your files now hold both."
_MOST_INTENTIONS = 100
_VERIFY_FAILED = """\
=== VERIFY FAILED ===
`{verify}` {ended}, so your task is not done.{finding} Fix the cause, then finish again. Its output:
{output}"""


def instructions(task: Task) -> str:
    return _INSTRUCTIONS.format(role=task.profile.role.prompt if task.profile.role else "")


def named_checks(checks: list[Check]) -> str:
    return listed(list(dict.fromkeys(f"`{check.command}`" for check in checks)), 10)


def circumstances(task: Task, checks: list[Check]) -> str:
    """What will check its work, and what it finds in its files."""
    notes = _VERIFY.format(checks=named_checks(checks)) if checks else ""
    notes += _conflicts(task)
    if len(task.attempts) > 1 and (last := task.attempts[-2]).outcome != "completed":
        outcome = "was cancelled" if last.outcome == "cancelled" else last.outcome
        notes += _RETRIED.format(outcome=outcome, words=cut(last.error or last.result or "", 4 * KIB))
    return notes


def _conflicts(task: Task) -> str:
    if not task.changes or not task.changes.conflicts:
        return ""
    return cut("\n".join([_CONFLICTS.format(files=", ".join(task.changes.conflicts)), *task.changes.details]), 16 * KIB)


def continuation(task: Task) -> str:
    """In place of the assignment, for an attempt that goes on in the last one's conversation."""
    attempt, last = task.attempts[-1], task.attempts[-2]
    changed = [source for source in task.sources if _has_worked(source, since=last.seq)]
    text = _RECHECK if changed or attempt.mode == "recheck" else _FOLLOW_UP
    if last.outcome != "completed":
        text = f"Your last attempt ended with: {cut(last.error or '', 4 * KIB)}\nGo on, from the files that it left."
    if any(each.mode == "by_hand" for each in (attempt, last)):
        text += " The user has edited them by hand: keep those edits."
    text += _conflicts(task)
    return f"{text}\n\n{intentions(changed)}" if changed else text


def _has_worked(task: Task, *, since: int) -> bool:
    """One that was only verified again has nothing new to say."""
    attempts = (attempt for attempt in task.attempts if attempt.seq > since)
    return any(attempt.has_assignment or attempt.is_edited or not task.listens for attempt in attempts)


def request_of(task: Task) -> str:
    plan = task.plan
    asked = plan.prompt or plan.gate or (plan.team.objective if plan.team else f"Run `{plan.run}`")
    return cut("\n".join([asked, *task.told]), HANDOFF_BYTES)


def in_sections(sections: Mapping[str, str | None]) -> str:
    return "\n\n".join(f"=== {title} ===\n{text}" for title, text in sections.items() if text)


def handoff(task: Task) -> str:
    sources = [source for source in task.sources if source.outcome != "skipped"]
    return f"=== UPSTREAM HANDOFF ===\n{excerpts(sources, HANDOFF_BYTES)}" if sources else ""


def intentions(tasks: list[Task]) -> str:
    """What each task was asked to do and says that it did, for whoever must reconcile them."""

    def account(task: Task) -> str:
        files = listed([change.path for change in task.changes.files], 20) if task.changes else ""
        facts = (
            f"Changed: {files or 'nothing'}\nAsked: {cut(request_of(task), 8 * KIB)}\nReported: {outcome_text(task)}"
        )
        return f"--- {task.id} ---\n{facts}"

    accounts = cut_all([account(task) for task in tasks[:_MOST_INTENTIONS]], HANDOFF_BYTES, "\n[cut]")
    return "=== WHAT EACH TASK MEANT ===\n" + "\n\n".join(accounts)


def assignment(task: Task, prompt: str, notes: str = "", *, background: str = "") -> str:
    plan = task.plan
    text = _ASSIGNMENT.format(
        id=task.id,
        run=task.job.id,
        agent=plan.agent,
        access="you may change files under your paths" if plan.access == "write" else "read only",
        paths=", ".join(plan.paths),
        minutes=round(plan.timeout_ms / 60_000, 1),
        replies=plan.turn_budget,
        notes=notes + (_OUTPUT.format(json.dumps(plan.output)) if plan.output else ""),
        prompt=prompt,
    )
    background = background or handoff(task)
    return f"{text}\n\n{background}" if background else text


def verify_failed(ran: CommandRan, finding: str) -> str:
    output = cut_start(ran.output, 16 * KIB)
    return _VERIFY_FAILED.format(
        verify=ran.command, ended=_ended(ran.exit_code), finding=finding and f" {finding}", output=output
    )


def command_failure(what: str, code: int | None, output: str) -> str:
    return f"{what} {_ended(code)}\n{cut_start(output, 2 * KIB)}".strip()


def _ended(code: int | None) -> str:
    return "did not run to its end" if code is None else f"exited with status {code}"
