"""The line at the top, with the totals, and the line at the bottom, with the keys."""

from collections.abc import Callable
from pathlib import PurePath

from teams_tui.rules.state import State
from teams_tui.ui import keys
from teams_tui.ui.draw.figures import compact, dollars
from teams_tui.ui.draw.text import Line, Span, cells, fit, join, one_line, spread, styled
from teams_tui.ui.view.needs import BUDGET, needs
from teams_tui.ui.widgets.lines import Lines

_ADDS_TO = {"provider": "model", "branch": "place"}


def _who_pays(payer: str) -> str:
    return {"": "", "nobody": "free", "local": "runs locally"}.get(payer, f"paid by {one_line(payer)}")


def _spending(state: State) -> list[Line]:
    usage, budget = state.usage, state.budget
    parts = []
    is_free = state.payer in ("nobody", "local")
    if usage.dollars or not usage.unpriced_tokens:
        share = usage.dollars / budget.max_cost if budget.max_cost else 1
        limit = dollars(budget.max_cost).removesuffix(".00")
        parts.append([Span(dollars(usage.dollars), "warning" if share > 0.8 else ""), Span(f" of {limit}", "muted")])
    if usage.unpriced_tokens or budget.max_tokens:
        caveat = ", price unknown" if usage.unpriced_tokens and not is_free else ""
        limit = f" of {compact(budget.token_limit)} tokens{caveat}"
        parts.append([Span(compact(budget.counted_tokens(usage))), Span(limit, "muted")])
    return parts


class Header(Lines):
    def draw(self, width: int, height: int) -> list[Line]:
        state, banner, branch = self.console.state, self.console.options.banner, self.console.branch
        working = len(state.working) - sum(agent.wait is not None for agent in state.waiting.values())
        needy = sum(need.kind != BUDGET for need in needs(state))
        alerts: list[Line] = [[Span(f"{working} working", "accent")] if working and state.live else []]
        if not state.live:
            alerts.append([Span("stopped", "warning bold")])
        if needy:
            words, key = f"{needy} {'needs' if needy == 1 else 'need'} you", f" ({self.console.key('respond')})"
            alerts.append([Span(words, "warning bold", "app.respond"), Span(key, "warning", "app.respond")])
        if state.budget.reached(state.usage):
            alerts.append(
                [
                    Span(
                        f"budget spent, {self.console.key_from_here('budget')} raises it",
                        "warning bold",
                        "screen.budget",
                    )
                ]
            )
        flag = [Span(f" {one_line(banner)} ", "warning reverse"), Span(" ")] if banner else []
        provider, slash, name = one_line(state.choice.model or state.choice.engine or "").rpartition("/")
        counted = state.budget.max_tokens or state.usage.unpriced_tokens == state.usage.tokens
        choose = "app.slash('model')"
        # In the order in which they are given room.
        optional = {
            "model": Span(f"{name} {state.choice.effort or ''}".strip(), "muted", choose),
            "payer": Span(_who_pays(state.payer), "muted", choose),
            "title": Span(" teams-tui ", "bold accent", "app.palette"),
            "place": Span(f" {one_line(PurePath(state.project).name)}", "bold"),
            "provider": Span(provider + slash, "muted", choose),
            "branch": Span(f" ({one_line(branch)})" if branch else "", "muted"),
            "tokens": Span("" if counted else f"{compact(state.usage.tokens)} tokens", "muted"),
        }
        spending = _spending(state)

        def ends(kept: set[str]) -> tuple[Line, Line]:
            def part(*names: str) -> Line:
                return [optional[name] for name in names if name in kept and optional[name].text]

            right = join([*alerts, part("provider", "model"), part("payer"), part("tokens"), *spending])
            return part("title") + flag + part("place", "branch"), [*right, Span(" ")]

        kept: set[str] = set()
        for one in optional:
            if _ADDS_TO.get(one) in (None, *kept) and sum(map(cells, ends(kept | {one}))) < width - 1:
                kept.add(one)
        left, right = ends(kept)
        return [styled(spread(left, right, width), "surface")]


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
                [
                    Span(f" {self.console.key(id)}", "bold accent", press),
                    Span(f" {keys.BY_ID[id].label} ", "muted", press),
                ]
            )
        while len(hints) > 2 and sum(map(cells, hints)) > width:
            del hints[-3]
        return [fit([span for hint in hints for span in hint], width)]
