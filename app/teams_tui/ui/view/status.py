"""How an agent or job stands, as a mark, a word and a reason. Colour only repeats what these say."""

import math
from typing import NamedTuple

from teams_tui.rules.graph.kinds.base import CommandStep, CrossStep, TrialStep
from teams_tui.rules.graph.kinds.table import next_step
from teams_tui.rules.graph.schedule import waits_for
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.pauses import until_words
from teams_tui.rules.questions import question_of
from teams_tui.rules.state import Agent, Job, State, Wait
from teams_tui.rules.team.presence import awaited, presence
from teams_tui.rules.team.state import Member, Team
from teams_tui.ui.draw.figures import compact
from teams_tui.ui.draw.text import Line, Span, one_line
from teams_tui.ui.view.live_activity import LiveActivities, LiveActivity
from teams_tui.ui.view.parts import tally, verdict

TICK = 0.2
_NEARLY_FULL = 0.75
_SPINNER = "◐◓◑◒"
OUTCOMES = {
    "completed": ("✓", "success"),
    "failed": ("✗", "error"),
    "cancelled": ("⊘", "muted"),
    "skipped": ("·", "muted"),
}
SETTLEMENTS = {"completed": "completed", "exhausted": "ran out of turns", "quiescent": "stopped short"}
_PRESENCES = {
    "blocked": ("◆", "warning"),
    "errored": ("✗", "error"),
    "ready": ("→", "accent"),
    "addressed": ("○", "muted"),
    "finished": ("✓", "success"),
}
_WAITS = {
    "approval": "needs approval: ",
    "budget": "paused: ",
    "slot": "waits for ",
    "provider": "",
    "editor": "you are editing ",
    "team": "waits for ",
}


class Status(NamedTuple):
    glyph: str
    style: str
    word: str
    reason: Line

    @property
    def mark(self) -> Span:
        return Span(self.glyph, self.style)


def _says(glyph: str, style: str, word: str, reason: str = "", *, loud: bool = False) -> Status:
    return Status(glyph, style, word, [Span(one_line(reason) or word, style if loud else "muted")])


def spinner(now: float) -> str:
    return _SPINNER[int(now / TICK) % len(_SPINNER)]


def waiting(wait: Wait, now: float) -> str:
    if wait.on == "quota":
        return f"paused{until_words(wait.until, now)}: {wait.detail}"
    if wait.until is None:
        return _WAITS[wait.on] + wait.detail
    left = math.ceil(wait.until - now)
    return f"retry in {left} s: {wait.detail}" if left > 0 else f"retrying: {wait.detail}"


def needs_user(agent: Agent) -> bool:
    if isinstance(agent, Task) and agent.question:
        return True
    if agent.wait:
        return agent.wait.on in ("approval", "budget", "quota")
    return isinstance(agent, Member) and agent.lifecycle == "blocked" and not agent.job.is_halted


def agent_status(agent: Agent, state: State, activities: LiveActivities, now: float) -> Status:
    if agent.working and not (isinstance(agent, Member) and agent.lifecycle == "blocked"):
        return _working(agent, state, activities.get(agent.address) or LiveActivity(), now)
    if isinstance(agent, Task):
        return _task(agent, state, now)
    if isinstance(agent, Member):
        return _member(agent)
    if agent.ending and agent.ending.error and not agent.ending.cancelled:
        return _says("✗", "error", "failed", agent.ending.error, loud=True)
    return _says("·", "muted", "idle", "waits for you")


def _working(agent: Agent, state: State, activity: LiveActivity, now: float) -> Status:
    if not state.live:
        return _says("‖", "warning", "interrupted", loud=True)
    if agent.ending and agent.ending.cancelled:
        return _says("⊘", "warning", "cancelling", "cancelling…", loud=True)
    if isinstance(agent, Task) and isinstance(agent.team, Team) and agent.wait and agent.wait.on == "team":
        team = job_status(agent.team, state, now)
        return Status(team.glyph, team.style, team.word, [Span(f"{agent.team.id}: ", "muted"), *team.reason])
    if wait := agent.wait:
        glyph = "◆" if needs_user(agent) else "◷"
        words = f"asks: {wait.detail}" if question_of(agent, state) else waiting(wait, now)
        return _says(glyph, "warning", "waiting", words, loud=wait.on != "slot")
    reason = activity.line(agent)
    step = next_step(agent) if isinstance(agent, Task) else None
    if isinstance(step, CommandStep):
        reason = [Span(f"{step.purpose} ", "code"), Span(one_line(step.command))]
    elif isinstance(step, TrialStep):
        reason = [Span("bisect ", "code"), Span(one_line(step.check.command))]
    elif isinstance(step, CrossStep):
        reason = [Span("cross ", "code"), Span(f"on {step.code.short_name if step.code else 'the unchanged code'}")]
    elif agent.ending:
        reason = [Span("stopping" if agent.ending.aborted else "finishing", "muted")]
    return Status(spinner(now), "accent", "running", reason)


def _task(task: Task, state: State, now: float) -> Status:
    if task.question:
        return _says("◆", "warning", "waiting", f"asks: {state.approvals[task.question].subject}", loud=True)
    if task.is_held and not state.live:
        return _says("‖", "warning", "interrupted", loud=True)
    if task.is_held:
        return Status(spinner(now), "accent", "running", tally(task))
    if task.outcome == "completed" and (words := verdict(task)):
        return Status("✓", "success", "completed", words)
    if task.has_lost and task.outcome == "completed":
        return _says("·", "muted", "lost")
    if task.outcome == "skipped":
        why = task.error or (f"not {task.written.when}" if task.written.when else "")
        return _says("·", "muted", "skipped", f"skipped: {why.removeprefix('not started: ')}".removesuffix(": "))
    if task.outcome is None:
        if task.job.outcome:
            return _says("·", "muted", "skipped")
        return _says("○", "muted", "pending", f"waits for {waits_for(task, state)}")
    if task.outcome == "completed":
        text = (task.result or "").strip()
        line = text[:400].partition("\n")[0].lstrip("# ") if task.listens else text[-400:].rpartition("\n")[2]
        return Status("✓", "success", "completed", [Span(one_line(line).replace("**", "").replace("`", "") or "done")])
    return _says(*OUTCOMES[task.outcome], task.outcome, task.error or "", loud=True)


def _member(member: Member) -> Status:
    _, word, detail = presence(member)
    if word == "errored" and member.cancelled:
        return _says("⊘", "muted", "cancelled")
    glyph, style = _PRESENCES.get(word, ("·", "muted"))
    if member.job.round.ended and member.lifecycle == "active" and not awaited(member):
        detail = "idle"
    return _says(glyph, style, "failed" if word == "errored" else word, detail, loud=word in ("blocked", "errored"))


def job_status(job: Job, state: State, now: float) -> Status:
    if isinstance(job, Run):
        done = sum(task.outcome in ("completed", "skipped") for task in job.tasks.values())
        progress, word = f"{done}/{len(job.tasks)} done", str(job.status(state.live))
        if job.halt and word == "running":
            word = "cancelling"
        elif word == "running" and job.clock.since is None and state.approvals:
            word = "needs you"
    else:
        assert isinstance(job, Team)
        done = sum(member.lifecycle == "finished" for member in job.members.values())
        progress, word = f"{done}/{len(job.members)} done", job.status(state.live)
        if word == "settled":
            word = SETTLEMENTS[job.round.settlement or "completed"]
        elif word == "running" and job.parked:
            word = "needs you"
    if word == "running":
        return Status(spinner(now), "accent", word, [Span(progress, "muted")])
    glyph, style = OUTCOMES.get(word) or ("◆" if word == "needs you" else "‖", "warning")
    return Status(
        glyph, style, word, [Span("" if word == "completed" else f"{progress} · ", "muted"), Span(word, style)]
    )


def fullness(agent: Agent) -> Line:
    """Of a working agent's context. Where the model's window is not known, its size."""
    if not agent.working or not (context := agent.context):
        return []
    if not context.window:
        return [Span(f"ctx {compact(context.tokens)}", "muted")]
    share = min(context.tokens / context.window, 1)
    return [Span(f"ctx {share:.0%}", "warning" if share >= _NEARLY_FULL else "muted")]


def proof(task: Task) -> Line:
    """Whether a command has checked the result, or there is only the agent's word for it."""
    if task.verified:
        return [Span("verified", "success bold")]
    claimed = task.outcome == "completed" and task.has_agent and not (task.is_derived or task.subjects)
    return [Span("claimed", "muted")] if claimed else []
