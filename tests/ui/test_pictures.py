"""How the console looks. `pytest tests/ui --snapshot-update` takes the pictures again."""

from itertools import cycle, product

import pytest

from teams_tui.schema.commands import user
from tests.support.rules import Driver
from tests.ui import scenes
from tests.ui.stage import LARGE, SMALL, RulesClient, User, console

SIZES = {"small": SMALL, "large": LARGE}
THEMES = ("dark", "light", "high-contrast", "terminal")


def empty():
    return Driver(kind="leader")


# The session, the keys to press, and a text that shows once the screen is complete.
STATES = {
    "empty": (empty, "", "What shall"),
    "busy": (scenes.busy, "", "▸ wait"),
    "failed": (scenes.failed, "j", "│ ✗ anthropic"),
}
SCREENS = {
    "welcome": (empty, "", "Press d"),
    "run": (scenes.review, "j", "1 failed"),
    "team": (scenes.debate, "", "▸ wait"),
    "detail": (scenes.failed, "j enter", "Started"),
    "approvals": (scenes.failed, "a", "Its reason"),
    "question": (scenes.asking, "ctrl+r", "Sphinx"),
    "building": (scenes.building, "", "class Refund"),
    "board": (scenes.building, "B", "Money"),
    "diff": (scenes.review, "d", "leeway"),
    "timeline": (scenes.busy, "escape t", "critical path"),
    "help": (empty, "escape ?", "Main screen"),
    "palette": (empty, "ctrl+p", "/export"),
    "search": (empty, "escape /", "Text to find"),
    "confirm": (scenes.review, "q", "Work is in progress"),
    "items": (scenes.migrating, "j j", "5/12"),
    "plan": (scenes.confirming, "ctrl+r", "about $0.42"),
    "race": (scenes.raced, "R", "auth"),
}
# Each state in each theme, and each screen at each size, with the rest dealt in turn.
PICTURES = [
    *((name, size, theme) for (theme, name), size in zip(product(THEMES, STATES), cycle(SIZES))),
    *((name, size, theme) for (size, name), theme in zip(product(SIZES, SCREENS), cycle(THEMES))),
]


def posed(name, theme):
    """A console, and what brings it to the screen of that name."""
    scene, keys, text = (STATES | SCREENS)[name]
    client = RulesClient(scene(), {user.ReadDiff: scenes.PATCH}, **({"model": None} if name == "welcome" else {}))

    async def arrive(pilot):
        me = User(pilot, client)
        await pilot.pause()
        await me.sees(" ›" if name != "welcome" else text)
        await me.press(*keys.split())
        await me.sees(text)
        me.app.paint()

    return console(client, theme=theme), arrive


@pytest.mark.parametrize(("name", "size", "theme"), PICTURES)
def test_picture(name, size, theme, snap_compare):
    app, arrive = posed(name, theme)
    assert snap_compare(app, terminal_size=SIZES[size], run_before=arrive)
