"""What commits and pull requests say, from what the agents were asked and reported. No model is paid for it."""

import re
from collections import defaultdict

from teams_tui.rules.graph.checks import checks_of
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import Job, State
from teams_tui.rules.team.state import Team
from teams_tui.schema.limits import KIB
from teams_tui.schema.truncation import cut, cut_all
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.git.commit_style import CommitStyle
from teams_tui.workspace.worktrees.series import Piece

# GitHub takes 65,536 characters.
_BODY_BYTES = 48 * KIB
_SAYS_NOTHING = re.compile(
    r"(all |task |work )?(done|complete(d)?|finished|result|report|ok|success)\W*", re.IGNORECASE
)


def messages_for(pieces: list[Piece], state: State, style: CommitStyle, *, after: int) -> list[str]:
    """`after` is the sequence number up to which the work is committed already."""
    messages: list[str] = []
    used: defaultdict[str, set[str]] = defaultdict(set)
    for piece in pieces:
        owner = state.find(piece.owner)
        if isinstance(owner, Task):
            subject, body = _of_task(owner, after, used[piece.owner])
        else:
            subject, body = _first_sentence(_goal(owner)), ""
        messages.append(piece.message or style.message(subject, body, list(map(shown, piece.files))))
        used[piece.owner].add(piece.message.partition("\n")[0] if piece.message else subject)
    return messages


def _goal(job: object) -> str:
    assert isinstance(job, Job)
    return job.round.objective if isinstance(job, Team) else job.title


def _of_task(task: Task, after: int, used: set[str]) -> tuple[str, str]:
    attempts = [attempt for attempt in task.attempts if attempt.seq > after]
    reports = (report for attempt in attempts for report in attempt.reports if report.status == "completed")
    telling = (report for report in reports if report.subject.strip() and not _SAYS_NOTHING.fullmatch(report.subject))
    if report := next((report for report in telling if report.subject not in used), None):
        return report.subject, report.body
    if any(attempt.mode == "by_hand" for attempt in attempts) and (after or task.is_derived):
        return "Amend the work in review", ""
    if after:
        return f"Revise {task.label if not task.is_derived else 'the work'} after review", ""
    if task.is_derived:
        return "Make the changes work together", ""
    return _first_sentence(task.plan.prompt or f"Run {task.plan.run}"), ""


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=[.!?])\s|\n", text.strip()[:400].lstrip("# "))[0]


def pull_request_title(job: Job) -> str:
    assert job.branch
    subjects, name = job.branch.subjects, job.title if isinstance(job, Run) and job.resolved.plan.name else None
    return name[:1].upper() + name[1:] if name and len(subjects) > 1 and " " in name else subjects[0]


def pull_request_body(job: Job, tip: str) -> str:
    assert job.branch
    accounts = [job.round.report or job.round.objective] if isinstance(job, Team) else []
    if isinstance(job, Run):
        authors = [task for task in job.all_tasks if task.has_changes and task.is_kept]
        accounts = [f"### {task.label}\n\n{_account(task)}" for task in authors[:100]]
    commits = cut("\n".join(f"- {subject}" for subject in job.branch.subjects), 8 * KIB)
    sections = [
        "## What was done",
        commits,
        *cut_all(accounts, _BODY_BYTES, "…"),
        "## What was verified",
        _verified(job, tip),
    ]
    return "\n\n".join(sections) + "\n"


def _account(task: Task) -> str:
    if task.plan.run:
        return f"Ran `{task.plan.run}`."
    spoken = (attempt for attempt in task.in_conversation if attempt.has_assignment and attempt.outcome == "completed")
    return "\n\n".join(filter(None, (attempt.result for attempt in spoken))) or "Edited by hand."


def _verified(job: Job, tip: str) -> str:
    assert job.branch
    checked, lines = job.branch.checked, []
    if checked and checked.tip == tip:
        lines = [f"- `{command}` passes on {checked.tip[:10]}." for command in checked.passed]
        lines += [f"- **Fails:** {checked.failure.splitlines()[0]}"] if checked.failure else []
    elif isinstance(job, Run) and checks_of(job):
        lines = ["- The checks were not run on this commit."]
    if isinstance(job, Run) and (unfinished := job.unsuccessful):
        lines += [f"- **{task.label}** {task.outcome}." for task in unfinished[:20]]
    return cut("\n".join(lines), 6 * KIB) or "No command checked this work."
