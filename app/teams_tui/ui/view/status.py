"""How an agent or group stands, as a mark, a word and a reason. Colour only repeats what these say."""

import math
from typing import NamedTuple

from teams_tui.rules.graph.schedule import waits_for
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import Agent, Group, State, Wait
from teams_tui.rules.team.presence import awaited, presence
from teams_tui.rules.team.state import Member, Team
from teams_tui.ui.draw.text import Line, Span, brief

from .doing import Doing, Doings

TICK = 0.2
_SPINNER = "◐◓◑◒"
OUTCOMES = {"completed": ("✓", "success"), "failed": ("✗", "error"), "cancelled": ("⊘", "muted")}
_PRESENCES = {
    "blocked": ("◆", "warning"),
    "errored": ("✗", "error"),
    "ready": ("→", "accent"),
    "addressed": ("○", "muted"),
    "finished": ("✓", "success"),
}
_WAITS = {"approval": "needs approval: ", "budget": "paused: ", "slot": "waits for ", "provider": ""}


class Status(NamedTuple):
    glyph: str
    ink: str
    word: str
    reason: Line

    @property
    def mark(self) -> Span:
        return Span(self.glyph, self.ink)


def _says(glyph: str, ink: str, word: str, reason: str = "", *, loud: bool = False) -> Status:
    return Status(glyph, ink, word, [Span(brief(reason) or word, ink if loud else "muted")])


def spinner(now: float) -> str:
    return _SPINNER[int(now / TICK) % len(_SPINNER)]


def waiting(wait: Wait, now: float) -> str:
    if wait.until is None:
        return _WAITS[wait.on] + wait.detail
    left = math.ceil(wait.until - now)
    return f"retry in {left} s: {wait.detail}" if left > 0 else f"retrying: {wait.detail}"


def needs_user(agent: Agent) -> bool:
    if agent.wait:
        return agent.wait.on in ("approval", "budget")
    return isinstance(agent, Member) and agent.standing == "blocked" and not agent.group.round.ended


def agent_status(agent: Agent, state: State, doings: Doings, now: float) -> Status:
    if agent.working and not (isinstance(agent, Member) and agent.standing == "blocked"):
        return _working(agent, state, doings.get(agent.address) or Doing(), now)
    if isinstance(agent, Task):
        return _task(agent, state)
    if isinstance(agent, Member):
        return _member(agent)
    if agent.ending and agent.ending.error and not agent.ending.cancelled:
        return _says("✗", "error", "failed", agent.ending.error, loud=True)
    return _says("·", "muted", "idle", "waits for you")


def _working(agent: Agent, state: State, doing: Doing, now: float) -> Status:
    if not state.live:
        return _says("‖", "warning", "interrupted", loud=True)
    if agent.ending and agent.ending.cancelled:
        return _says("⊘", "warning", "cancelling", "cancelling…", loud=True)
    if wait := agent.wait:
        glyph = "◆" if needs_user(agent) else "◷"
        return _says(glyph, "warning", "waiting", waiting(wait, now), loud=wait.on != "slot")
    reason = doing.line()
    if isinstance(agent, Task) and agent.must_verify:
        reason = [Span("verify ", "code"), Span(brief(agent.plan.verify or ""))]
    elif agent.ending:
        reason = [Span("stopping" if agent.ending.aborted else "finishing", "muted")]
    elif isinstance(agent, Task) and agent.plan.run:
        reason = [Span("run ", "code"), Span(brief(agent.plan.run))]
    return Status(spinner(now), "accent", "running", reason)


def _task(task: Task, state: State) -> Status:
    if task.outcome is None:
        if task.group.outcome:
            return _says("·", "muted", "skipped")
        return _says("○", "muted", "pending", f"waits for {waits_for(task, state)}")
    if task.outcome == "completed":
        text = (task.result or "").strip()
        line = text[-400:].rpartition("\n")[2] if task.plan.run else text[:400].partition("\n")[0].lstrip("# ")
        return Status("✓", "success", "completed", [Span(brief(line).replace("**", "").replace("`", "") or "done")])
    return _says(*OUTCOMES[task.outcome], task.outcome, task.error or "", loud=True)


def _member(member: Member) -> Status:
    _, word, detail = presence(member)
    if word == "errored" and member.cancelled:
        return _says("⊘", "muted", "cancelled")
    glyph, ink = _PRESENCES.get(word, ("·", "muted"))
    if member.group.round.ended and member.standing == "active" and not awaited(member):
        detail = "idle"
    return _says(glyph, ink, word, detail, loud=word in ("blocked", "errored"))


def group_status(group: Group, state: State, now: float) -> Status:
    if isinstance(group, Run):
        done = sum(task.outcome == "completed" for task in group.tasks.values())
        progress, word = f"{done}/{len(group.tasks)} done", str(group.status(state.live))
        if group.halt and word == "running":
            word = "cancelling"
    else:
        assert isinstance(group, Team)
        done = sum(member.standing == "finished" for member in group.members.values())
        progress, word = f"{done}/{len(group.members)} done", group.status(state.live)
        if word == "settled":
            word = str(group.round.settlement)
        elif word == "running" and group.parked:
            word = "needs you"
    if word == "running":
        return Status(spinner(now), "accent", word, [Span(progress, "muted")])
    glyph, ink = OUTCOMES.get(word) or ("◆" if word == "needs you" else "‖", "warning")
    return Status(glyph, ink, word, [Span(f"{progress} · " * (word != "completed"), "muted"), Span(word, ink)])


def proof(task: Task) -> Line:
    """Whether a command has checked the result, or there is only the agent's word for it."""
    if task.verified:
        return [Span("verified", "success bold")]
    claimed = task.outcome == "completed" and not task.plan.run and task is not task.group.summary
    return [Span("claimed", "muted")] if claimed else []
