"""The line at the top, with the totals, and the line at the bottom, with the keys."""

from collections.abc import Callable
from pathlib import PurePath

from teams_tui.rules.state import State
from teams_tui.rules.team.state import Team
from teams_tui.ui import keys
from teams_tui.ui.draw.figures import compact, dollars
from teams_tui.ui.draw.text import Line, Span, brief, cells, fit, inked, join, spread
from teams_tui.ui.widgets.lines import Lines


def _spending(state: State) -> list[Line]:
    usage, budget = state.usage, state.budget
    parts = []
    if usage.dollars or not usage.unpriced_tokens:
        share = usage.dollars / budget.max_cost if budget.max_cost else 1
        limit = dollars(budget.max_cost).removesuffix(".00")
        parts.append([Span(dollars(usage.dollars), "warning" if share > 0.8 else ""), Span(f" of {limit}", "muted")])
    if usage.unpriced_tokens or budget.max_tokens:
        limit = f" of {compact(budget.token_limit)} tokens{', price unknown' * bool(usage.unpriced_tokens)}"
        parts.append([Span(compact(budget.counted_tokens(usage))), Span(limit, "muted")])
    return parts


class Header(Lines):
    def _keys(self, id: str) -> str:
        """What to press for a key of the main screen, from where the user is."""
        typing = self.host.focused is self.host.main.prompt
        return f"{self.host.key('leave-prompt')} " * typing + self.host.key(id)

    def draw(self, width: int, height: int) -> list[Line]:
        state, banner = self.host.state, self.host.options.banner
        on_main = self.screen is self.host.main
        working = len(state.working) - sum(agent.wait is not None for agent in state.waiting.values())
        needy = len(state.approvals) + sum(len(t.blocked) for t in state.active.values() if isinstance(t, Team))
        alerts: list[Line] = [[Span(f"{working} working", "accent")] if working and state.live else []]
        if not state.live:
            alerts.append([Span("stopped", "warning bold")])
        if needy:
            alerts.append([Span(f"{needy} need{'s' * (needy == 1)} you", "warning bold", "screen.attend")])
            if state.approvals and on_main:
                alerts[-1].append(Span(f" ({self._keys('approvals')})", "warning", "screen.attend"))
        if state.budget.reached(state.usage):
            alerts.append([Span(f"budget spent, {self._keys('budget')} raises it", "warning bold", "screen.budget")])
        title = [Span(" teams-tui ", "bold accent", "app.palette")]
        flag = [Span(f" {brief(banner)} ", "warning reverse"), Span(" ")] if banner else []
        place = [Span(f" {brief(PurePath(state.project).name)}", "bold")]
        branch = [Span(f" ({brief(state.branch)})", "muted")] if state.branch else []
        model, payer = (
            [Span(brief(text), "muted", "app.slash('model')")] if text else []
            for text in (state.model or state.engine, state.payer)
        )
        counted = state.budget.max_tokens or state.usage.unpriced_tokens == state.usage.tokens
        tokens = [] if counted else [Span(f"{compact(state.usage.tokens)} tokens", "muted")]
        # What a narrow screen loses first comes first.
        for part in ([], tokens, model, branch, place, title, payer):
            part.clear()
            left = title + flag + place + branch
            right = [*join([*alerts, model, payer, tokens, *_spending(state)]), Span(" ")]
            if cells(left + right) < width:
                break
        return [inked(spread(left, right, width), "surface")]


class Footer(Lines):
    """Shows the keys that `ids` names, as far as they fit. The last two always do."""

    def __init__(self, ids: Callable[[], list[str]]) -> None:
        super().__init__()
        self._ids = ids

    def draw(self, width: int, height: int) -> list[Line]:
        hints = []
        for id in self._ids():
            press = f"app.press({id!r})"
            hints.append(
                [Span(f" {self.host.key(id)}", "bold accent", press), Span(f" {keys.BY_ID[id].label} ", "muted", press)]
            )
        while len(hints) > 2 and sum(map(cells, hints)) > width:
            del hints[-3]
        return [fit([span for hint in hints for span in hint], width)]
