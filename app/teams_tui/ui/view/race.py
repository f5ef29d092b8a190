"""A race: its rivals, what their tests say of each other, and two of their diffs side by side."""

from functools import partial
from itertools import zip_longest

from teams_tui.rules.graph.matrix import UNCHANGED, matrix_of
from teams_tui.rules.graph.state import Task
from teams_tui.ui.draw.blocks import Block, document, heading, remark
from teams_tui.ui.draw.figures import changed, cost, stopwatch
from teams_tui.ui.draw.tables import table
from teams_tui.ui.draw.text import Line, Span, fit, join, one_line
from teams_tui.ui.view.names import short_model, who
from teams_tui.ui.view.patch import parse
from teams_tui.ui.view.patch_rows import PatchRows, Remarks
from teams_tui.ui.view.status import OUTCOMES

_MARKS = {"passes": Span("✓", "success"), "fails": Span("✗", "error"), None: Span("·", "muted")}
_NO_REMARKS = Remarks(lambda hunk: [], lambda line: None)
_MOST_ROWS = 2_000


def _figures(rival: Task, now: float) -> list[Line]:
    seconds = sum((attempt.ended or now) - attempt.started for attempt in rival.attempts)
    files = changed(rival.changes.files) if rival.changes else []
    return [files, [Span(stopwatch(seconds), "muted")], [Span(cost(rival.total_usage), "muted")]]


def _standing(rival: Task, race: Task) -> Line:
    if race.winner is rival:
        return [Span("★ your pick" if race.is_users_pick else "★ winner", "bold success")]
    glyph, style = OUTCOMES.get(rival.outcome or "", ("◉", "accent"))
    return [Span(f"{glyph} {'verified' if rival.verified else rival.outcome or 'at work'}", style)]


def overview(race: Task, now: float) -> list[Block]:
    rivals = race.parts_that_are("rival")
    rows = [
        [[who(one.id, one.short_name)], [Span(short_model(one))], _standing(one, race), *_figures(one, now)]
        for one in rivals
    ]
    blocks = [table(rows, elastic=1)] if rows else document("It has not started.", style="muted")
    if matrix := matrix_of(race):
        codes = [UNCHANGED, *(rival.short_name for rival in rivals)]
        cells: list[list[Line]] = [[[], *([Span(code or "unchanged", "muted")] for code in codes), []]]
        for name, row in matrix.items():
            marks = ([_MARKS[row.verdicts.get(code)]] for code in codes)
            cells.append([[Span(f"{name}'s tests")], *marks, [Span(row.remark, "warning")]])
        blocks += [heading("Each one's tests, on each one's code"), table(cells, elastic=len(codes) + 1)]
    if (judges := race.parts_that_are("judge")) and judges[-1].outcome:
        blocks += [heading("The judge"), *document(judges[-1].error or judges[-1].result or "")]
    return blocks


def side_by_side(sides: list[tuple[Task, str]], now: float) -> list[Block]:
    """Two rivals, each with its patch. A file is level with the other's file of that path."""
    titles = [
        remark([], join([[who(one.id, one.short_name)], [Span(short_model(one), "bold")], *_figures(one, now)], "  "))
        for one, _ in sides
    ]
    blocks = [remark([], []), _pair(*titles)]
    files = [{file.change.path: file for file in parse(patch)} for _, patch in sides]
    for path in sorted({path for side in files for path in side}):
        rows = [
            PatchRows(side[path], _NO_REMARKS, side_by_side=False)[:_MOST_ROWS] if path in side else []
            for side in files
        ]
        absent = [remark([], [Span("unchanged", "muted")])]
        blocks += [heading(one_line(path)), *(_pair(*pair) for pair in zip_longest(*(side or absent for side in rows)))]
        if _MOST_ROWS in map(len, rows):
            blocks += document("… more, which the rival's own diff shows", style="muted")
    if not any(files):
        answers = (document(one.error or one.result or "") for one, _ in sides)
        blocks += [_pair(*pair) for pair in zip_longest(*answers)]
    return blocks


def _pair(left: Block | None, right: Block | None) -> Block:
    return Block(partial(_draw_pair, left, right), "\n".join(side.text for side in (left, right) if side))


def _draw_pair(left: Block | None, right: Block | None, width: int, unfolded: bool) -> list[Line]:
    half = (width - 3) // 2
    columns = (side.draw(half, unfolded) if side else [] for side in (left, right))
    pairs = zip_longest(*columns, fillvalue=list[Span]())
    return [[*fit(one, half), Span(" │ ", "border"), *other] for one, other in pairs]
