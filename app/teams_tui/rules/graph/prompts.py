"""What a task's agent is told."""

from teams_tui.rules.graph.handoff import excerpts
from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import State
from teams_tui.schema.limits import HANDOFF_BYTES, KIB
from teams_tui.schema.truncation import cut, cut_start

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
_VERIFY = "\nOnce you finish, `{verify}` is run and must pass."
_VERIFY_FAILED = """\
=== VERIFY FAILED ===
`{verify}` {ended}, so your task is not done. Fix the cause, then finish again. Its output:
{output}"""


def instructions(task: Task) -> str:
    return _INSTRUCTIONS.format(role=task.profile.role.prompt if task.profile.role else "")


def circumstances(task: Task, state: State) -> str:
    """What will check its work, and what it finds in its files."""
    notes = _VERIFY.format(verify=task.plan.verify) if task.plan.verify else ""
    if (changes := state.changes.get(task.address)) and changes.conflicts:
        notes += cut("\n".join([_CONFLICTS.format(files=", ".join(changes.conflicts)), *changes.details]), 16 * KIB)
    if len(task.attempts) > 1:
        last = task.attempts[-2]
        outcome = "was cancelled" if last.outcome == "cancelled" else last.outcome
        notes += _RETRIED.format(outcome=outcome, words=cut(last.error or last.result or "", 4 * KIB))
    return notes


def assignment(task: Task, prompt: str, notes: str = "") -> str:
    plan = task.plan
    text = _ASSIGNMENT.format(
        id=task.id,
        run=task.job.id,
        agent=plan.agent,
        access="you may change files under your paths" if plan.access == "write" else "read only",
        paths=", ".join(plan.paths),
        minutes=round(plan.timeout_ms / 60_000, 1),
        replies=plan.turn_budget,
        notes=notes,
        prompt=prompt,
    )
    if task.incoming:
        text += f"\n\n=== UPSTREAM HANDOFF ===\n{excerpts(task.sources, HANDOFF_BYTES)}"
    return text


def verify_failed(task: Task, code: int | None, output: str) -> str:
    return _VERIFY_FAILED.format(verify=task.plan.verify, ended=_ended(code), output=cut_start(output, 16 * KIB))


def command_failure(what: str, code: int | None, output: str) -> str:
    return f"{what} {_ended(code)}\n{cut_start(output, 2 * KIB)}".strip()


def _ended(code: int | None) -> str:
    return "did not run to its end" if code is None else f"exited with status {code}"
