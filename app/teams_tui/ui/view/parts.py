"""A task's items, rivals and reviewers: which of them show, and what they come to in a few words."""

from collections import Counter
from collections.abc import Collection, Iterator

from teams_tui.rules.graph import reviews
from teams_tui.rules.graph.cel import in_words
from teams_tui.rules.graph.state import Task
from teams_tui.ui.draw.figures import count
from teams_tui.ui.draw.text import Line, Span, join, one_line

_SHOWN_FOLDED = 4


def visible_parts(task: Task, unfolded: Collection[Task], selected: object) -> Iterator[Task]:
    """A folded task still shows a few: those that need a look, then those at work, and always the selected one."""
    shown: Collection[Task] = task.parts
    if task not in unfolded and task.parts:
        troubled = [] if task.outcome in ("completed", "skipped") else [p for p in task.parts if _is_troubled(p)]
        busy = [part for part in task.parts if part.working or part.is_held] if task.open_parts else []
        kept = {*[*troubled, *busy][:_SHOWN_FOLDED], *lineage(selected)}
        shown = [part for part in task.parts if part in kept]
    for part in shown:
        yield part
        yield from visible_parts(part, unfolded, selected)


def _is_troubled(part: Task) -> bool:
    return part.outcome == "failed" or part.question is not None


def lineage(task: object) -> list[Task]:
    """It, and all that it is a part of."""
    return [task, *lineage(task.parent)] if isinstance(task, Task) else []


def part_name(part: Task) -> str:
    return one_line(f"{part.short_name} {in_words(part.item)}" if part.part == "item" else part.short_name)


def tally(task: Task) -> Line:
    """For one that is held."""
    last = task.parts[-1].part if task.parts else None
    if last == "review" and task.plan.review:
        return [Span(f"in review, round {task.returns + 1}")]
    if last in ("tests", "judge"):
        return [Span("testing each other" if last == "tests" else "before the judge")]
    outcomes = Counter(part.outcome for part in task.parts)
    done = f"{len(task.parts) - outcomes[None]}/{count(len(task.parts), last or 'item')}"
    failed = [Span(f"{outcomes['failed']} failed", "error")] if outcomes["failed"] else []
    return join([[Span(done)], failed])


def verdict(task: Task) -> Line:
    """For one that has completed, if its result is not the best thing to say."""
    if task.kind == "each":
        skipped = sum(part.outcome == "skipped" for part in task.parts)
        return [Span(count(len(task.parts), "item") + (f", {skipped} skipped" if skipped else ""))]
    if task.winner:
        how = ", your pick" if task.is_users_pick else ""
        return [Span(f"{task.winner.short_name} won of {len(task.plan.best_of)}{how}")]
    if task.kind == "gate":
        return [Span(f"you said {one_line(task.result or '')}")]
    if task.part == "review":
        blocking, found = len(reviews.blocking(task)), len(reviews.findings_of(task))
        words = [[Span(f"{blocking} blocking", "warning")] if blocking else [Span("approved")]]
        return join([*words, [Span(f"{found - blocking} minor", "muted")] if found > blocking else []])
    return []


def rounds(task: Task) -> Line:
    done = task.parts_that_are("review")
    return [Span(count(len(done), "review"), "muted")] if done and not task.is_held else []


def elapsed(task: Task, now: float) -> float:
    """One whose parts do its work has no clock of its own."""
    if task.takes_turns:
        return task.clock.read(now)
    return sum((attempt.ended or now) - attempt.started for attempt in task.attempts)
