"""Whatever is asked, the user's files must not stay half replaced. A session sees to that as it opens."""

from teams_tui.api.location import Location
from teams_tui.config.home import REPLACING


def roll_back_if_cut_short(location: Location) -> str | None:
    """Says so, if it had to. It imports next to nothing otherwise."""
    if not (location.home.store(location.project) / REPLACING).exists():
        return None
    from teams_tui.workspace.project.stores import recover

    return recover(location.context, location.project)
