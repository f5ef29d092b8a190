"""Where a run's time went, and what each agent cost."""

from functools import partial

from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import LEADER, Agent, Job, State
from teams_tui.rules.team.state import Team
from teams_tui.ui.draw.blocks import Block, heading
from teams_tui.ui.draw.figures import compact, cost, count, stopwatch
from teams_tui.ui.draw.styles import id_style
from teams_tui.ui.draw.text import Line, Span, clip, fit, one_line, spread
from teams_tui.ui.view.names import who
from teams_tui.ui.view.shape import critical_path, tree
from teams_tui.ui.view.status import OUTCOMES

_FIGURES = 16


def _columns(agents: list[Agent], width: int) -> tuple[int, int]:
    """The widths of the names and of the bars."""
    names = min(max(len(agent.label) for agent in agents) + 1, max(width // 4, 8))
    return names, max(width - names - 2 - _FIGURES, 4)


def _figures(first: str, agent: Agent) -> Line:
    return [Span(f"{first:>7}", "muted"), Span(f"{cost(agent.usage):>9}", "muted")]


def job_timeline(job: Job, state: State, now: float) -> list[Block]:
    if isinstance(job, Run):
        return _run(job, now if state.live else state.at)
    assert isinstance(job, Team)
    return _shares(list(job.members.values()))


def _run(run: Run, now: float) -> list[Block]:
    tasks, critical = [each for task in tree(run) for each in (task, *task.family[:-1])], critical_path(run, now)
    attempts = [attempt for task in tasks for attempt in task.attempts]
    start = min((attempt.started for attempt in attempts), default=now)
    length = max((attempt.ended or now for attempt in attempts), default=now) - start
    longest: list[Agent] = [max(tasks, key=lambda task: len(task.label))]

    def row(task: Task, width: int, _: bool) -> list[Line]:
        names, room = _columns(longest, width)
        bar: Line = []
        drawn, spent = 0, 0.0
        for attempt in task.attempts:
            end = attempt.ended or now
            spent += end - attempt.started
            first, last = (round((at - start) / (length or 1) * room) for at in (attempt.started, end))
            first = min(max(first, drawn), room - 1)
            style = {"failed": "error", "cancelled": "muted"}.get(attempt.outcome or "", id_style(task.id))
            size = max(last - first, 1)
            bar += [Span("·" * (first - drawn), "border"), Span(("■" if task in critical else "─") * size, style)]
            drawn = first + size
        glyph, style = OUTCOMES.get(task.outcome or "", ("◉", "accent") if task.working else ("○", "muted"))
        head = [Span(f"{glyph} ", style), *fit([who(task.id, task.label)], names - 1), Span(" ")]
        return [[*head, *fit(bar, room), *_figures(stopwatch(spent) if task.attempts else "", task)]]

    def axis(width: int, _: bool) -> list[Line]:
        names, room = _columns(longest, width)
        scale = spread([Span("0:00", "muted")], [Span(stopwatch(length), "muted")], room)
        return [[Span(" " * (names + 2)), *scale], [Span("■ critical path   ─ other tasks", "muted")]]

    return [*(Block(partial(row, task), task.id) for task in tasks), Block(axis)]


def _shares(agents: list[Agent]) -> list[Block]:
    most = max(agent.usage.tokens for agent in agents) or 1
    longest = [max(agents, key=lambda agent: len(agent.label))]

    def row(agent: Agent, width: int, _: bool) -> list[Line]:
        names, room = _columns(longest, width)
        bar = [Span("■" * round(room * agent.usage.tokens / most), id_style(agent.id))]
        head = [Span("  "), *fit([who(agent.id, agent.label)], names - 1), Span(" ")]
        # Without a price, the cost is already given in tokens.
        tokens = "" if agent.usage.cost is None else compact(agent.usage.tokens)
        return [[*head, *fit(bar, room), *_figures(tokens, agent)]]

    legend = Block(lambda width, _: [clip([Span("■ tokens used", "muted")], width)])
    return [*(Block(partial(row, agent), agent.id) for agent in agents), legend]


def session_timeline(state: State, now: float) -> list[Block]:
    blocks: list[Block] = []
    for job in reversed(state.jobs.values()):
        facts = [job.id, one_line(job.title), stopwatch(job.clock.read(now)), cost(job.usage)]
        blocks += [heading(" · ".join(filter(None, facts))), *job_timeline(job, state, now)]
    if leader := state.agents.get(LEADER):
        blocks += [heading(f"leader · {count(leader.usage.requests, 'request')}"), *_shares([leader])[:1]]
    return blocks
