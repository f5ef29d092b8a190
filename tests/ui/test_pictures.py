"""How the console looks. `pytest tests/ui --snapshot-update` takes the pictures again."""

import pytest

from teams_tui.schema.commands import user
from tests.support.rules import Driver
from tests.ui import scenes
from tests.ui.stage import LARGE, SMALL, RulesDoor, User, console


def empty():
    return Driver(kind="leader")


# The session, the keys to press, a text that shows once the screen is complete, the size and the theme.
PICTURES = {
    "empty-small": (empty, "", "What shall", SMALL, "dark"),
    "empty-large": (empty, "", "What shall", LARGE, "light"),
    "welcome": (empty, "", "Press d", SMALL, "dark"),
    "run-small": (scenes.review, "j", "1 failed", SMALL, "dark"),
    "team-small": (scenes.debate, "", "team_wait", SMALL, "terminal"),
    "busy-small": (scenes.busy, "", "team_wait", SMALL, "light"),
    "busy-large": (scenes.busy, "", "team_wait", LARGE, "dark"),
    "failed-small": (scenes.failed, "j", "│ ✗ anthropic", SMALL, "high-contrast"),
    "failed-large": (scenes.failed, "j", "│ ✗ anthropic", LARGE, "light"),
    "detail": (scenes.failed, "j enter", "Attempt 1", SMALL, "light"),
    "approvals": (scenes.failed, "a", "Its reason", SMALL, "terminal"),
    "diff-small": (scenes.review, "d", "leeway", SMALL, "light"),
    "diff-large": (scenes.review, "d", "leeway", LARGE, "dark"),
    "timeline": (scenes.busy, "escape t", "critical path", SMALL, "high-contrast"),
    "help": (empty, "escape ?", "Main screen", SMALL, "dark"),
    "palette": (empty, "ctrl+p", "/export", SMALL, "dark"),
}


@pytest.mark.parametrize("name", PICTURES)
def test_picture(name, snap_compare):
    scene, keys, text, size, theme = PICTURES[name]
    door = RulesDoor(scene(), {user.ReadDiff: scenes.PATCH}, **({"model": None} if name == "welcome" else {}))

    async def arrive(pilot):
        me = User(pilot)
        await pilot.pause()
        await me.sees(" ›" if name != "welcome" else text)
        await me.press(*keys.split())
        await me.sees(text)
        me.app.paint()

    assert snap_compare(console(door, theme=theme), terminal_size=size, run_before=arrive)
