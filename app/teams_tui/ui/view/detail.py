"""All that is known of one agent or job."""

from teams_tui.rules.graph import reviews
from teams_tui.rules.graph.cel import in_words
from teams_tui.rules.graph.state import Attempt, Run, Task
from teams_tui.rules.state import Agent, Job, State, Target
from teams_tui.rules.team.state import Member, Team
from teams_tui.schema.events.changes import Change
from teams_tui.schema.truncation import listed
from teams_tui.schema.usage import Usage
from teams_tui.ui.draw.blocks import Block, body, document, heading, remark
from teams_tui.ui.draw.figures import changed, compact, count, dollars, moment, stopwatch
from teams_tui.ui.draw.text import Line, Span, item, one_line, plain
from teams_tui.ui.view.live_activity import LiveActivities
from teams_tui.ui.view.names import address, claim_words
from teams_tui.ui.view.status import agent_status, job_status, proof
from teams_tui.ui.view.timeline import job_timeline
from teams_tui.ui.view.transcript import speech

_LABEL = 12
_MOST_FILES = 200


def detail(target: Target, state: State, activities: LiveActivities, now: float) -> list[Block]:
    if isinstance(target, Job):
        status = job_status(target, state, now)
        facts, sections = _job(target, state, now)
    else:
        status = agent_status(target, state, activities, now)
        facts, sections = _agent(target, activities)
    line: Line = [status.mark, Span(f" {status.word}", status.style)]
    if isinstance(target, Task) and target.outcome:
        line += [Span("  "), *proof(target)]
    elif plain(status.reason) != status.word:
        line += [Span("  "), *status.reason]
    facts |= {
        **(_times(target) if isinstance(target, Task) else {}),
        "Time": isinstance(target, Task | Job) and stopwatch(target.clock.read(now)),
        "Usage": _usage(target.total_usage if isinstance(target, Task) else target.usage),
    }
    if changes := state.changes.get(address(target)):
        facts |= {"Ref": changes.ref, "Worktree": changes.path, "Not saved": changes.error}
        files = [_file(change) for change in changes.files[:_MOST_FILES]]
        sections += [heading(f"Changes · {count(len(changes.files), 'file')}"), *files] if files else []
    rows = [_fact(name, [Span(one_line(str(value)))]) for name, value in facts.items() if value]
    return [_fact("Status", line), *rows, *sections]


def _times(task: Task) -> dict[str, object]:
    if not task.attempts:
        return {}
    ended = task.attempts[-1].ended
    return {"Started": moment(task.attempts[0].started), "Ended": ended and moment(ended)}


def _context(agent: Agent) -> str:
    if not (context := agent.context):
        return ""
    return f"{compact(context.tokens)}{f' of {compact(context.window)}' if context.window else ''} tokens"


def _fact(name: str, value: Line) -> Block:
    lead = [Span(name.ljust(_LABEL), "muted")]
    return Block(lambda width, _: item(lead, value, width), plain(lead + value))


def _file(change: Change) -> Block:
    outside = Span("  outside its paths" if change.outside else "", "warning")
    return remark([], [Span(f"{one_line(change.path)}  "), *changed([change]), outside])


def _usage(usage: Usage) -> str:
    if not usage.requests:
        return ""
    cached = f" ({compact(usage.cache_read_tokens)} cached)" if usage.cache_read_tokens else ""
    price = "price unknown" if usage.cost is None else dollars(usage.cost)
    tokens = f"{compact(usage.input_tokens)} tokens in{cached}, {compact(usage.output_tokens)} out"
    return f"{count(usage.requests, 'request')} · {tokens} · {price}"


def _section(title: str, text: str | None, style: str | None = None) -> list[Block]:
    return [heading(title), *document(text, style=style)] if text else []


def _what_it_runs(task: Task) -> dict[str, object]:
    """An agent's prompt has a section of its own."""
    plan = task.plan
    return {
        "After": listed(plan.after),
        "When": task.written.when,
        "For each": plan.for_each if isinstance(plan.for_each, str) else None,
        "Item": task.is_item and in_words(task.item),
        "Command": plan.run,
        "Gate": plan.gate,
        "Team": task.team and task.team.id,
        "Winner": task.winner and task.winner.id,
    }


def _agent(agent: Agent, activities: LiveActivities) -> tuple[dict[str, object], list[Block]]:
    profile = agent.profile
    paths = "all of its folder" if profile.paths == (".",) else ", ".join(profile.paths)
    facts: dict[str, object] = {
        "Agent": profile.role and profile.role.name,
        "Model": profile.choice.model and f"{profile.choice.model} · {profile.choice.engine_name}",
        "Effort": agent.effort,
        "Context": _context(agent),
        "Access": f"{profile.access} · {paths}{' · network' if profile.network else ''}",
        "Folder": profile.cwd,
        "Process": agent.working and agent.pid,
    }
    sections: list[Block] = []
    if isinstance(agent, Task):
        plan = agent.plan
        facts |= {
            "Isolation": "its own worktree" if agent.job.worktree else "none: it works in your files",
            "Needs": listed([need.id for need in agent.needs]),
            "Feeds": listed([fed.id for fed in agent.feeds if not fed.parent]),
            **_what_it_runs(agent),
            "Verify": plan.verify,
        }
        sections = _section("Error", agent.error, "error") + _section(
            "Result", agent.result, None if agent.listens else ""
        )
        for review in agent.parts_that_are("review") or [agent] * (agent.part == "review"):
            sections += _section(f"Findings of {review.short_name}", reviews.in_words(reviews.findings_of(review)))
        sections += _section("Prompt", plan.prompt or (plan.team.objective if plan.team else None), "")
        for number, attempt in enumerate(agent.attempts, 1):
            sections += _attempt(number, attempt, last=attempt is agent.attempts[-1])
    elif isinstance(agent, Member):
        claims = [claim_words(name) for name, claim in agent.job.claims.items() if claim.owner == agent.id]
        facts |= {"Id": agent.id, "Turns": agent.turns, "Unread": len(agent.mailbox), "Claims": listed(claims)}
        sections = _section("Error", agent.error, "error") + _section("Blocked on", agent.blocked_reason)
        sections += _section("Summary", agent.summary) + _section("Private instructions", agent.plan.prompt, "")
    if (activity := activities.get(agent.address)) and (activity.text or activity.thinking):
        sections += [
            heading("Now"),
            Block(lambda width, _: speech(activity.thinking, activity.text, width, True), activity.text),
        ]
    return facts, sections


def _attempt(number: int, attempt: Attempt, *, last: bool) -> list[Block]:
    took = f" after {stopwatch(attempt.ended - attempt.started)}" if attempt.ended else ""
    blocks = [heading(f"Attempt {number} · {attempt.outcome or 'under way'}{took}")]

    def entry(title: Line, text: str, style: str | None) -> Block:
        def draw(width: int, unfolded: bool) -> list[Line]:
            lines = body(text, width - 2, None if unfolded else 8, style=style)
            return [*item([Span("▸ ", "muted")], title, width), *([Span("  "), *line] for line in lines)]

        return Block(draw, f"{plain(title)}\n{text}")

    for report in attempt.reports:
        title = [Span(one_line(report.subject), "bold"), Span(f"  {report.status.replace('_', ' ')}", "muted")]
        blocks.append(entry(title, report.body if report.status == "in_progress" else "", None))
    for ran in attempt.commands:
        code = Span(f"  exit code {ran.exit_code}", "success" if ran.exit_code == 0 else "error")
        blocks.append(entry([Span(ran.purpose, "bold"), code], ran.output, "muted"))
    if not last and (text := attempt.error or attempt.result):
        blocks.append(entry([Span("error" if attempt.error else "result", "bold")], text, "muted"))
    return blocks


def _job(job: Job, state: State, now: float) -> tuple[dict[str, object], list[Block]]:
    facts: dict[str, object] = {"Folder": job.cwd, "Isolation": "worktrees" if job.worktree else "none"}
    if isinstance(job, Run):
        facts |= {"Name": job.title, "At once": job.resolved.plan.concurrency}
        sections = [block for task in job.derived for block in _section(task.label.capitalize(), task.result)]
    else:
        assert isinstance(job, Team)
        facts |= {
            "Turns": f"{job.round.turns} of {job.max_turns}",
            "Messages": job.round.messages,
            "Claims": listed(
                [f"{claim_words(name)} ({job.name_of(claim.owner)})" for name, claim in job.claims.items()]
            ),
            "Groups": listed([f"#{id}" for id in job.channels]),
        }
        sections = _section("Report", job.round.report) + _section("No report", job.round.report_error, "error")
        sections += _section("Objective", job.round.objective)
    return facts, [*sections, heading("Timeline and cost"), *job_timeline(job, state, now)]
