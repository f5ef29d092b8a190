"""`sessions` and `stats`."""

import time

from teams_tui.api.location import Location
from teams_tui.cli.exit_status import OK
from teams_tui.cli.output import say, say_json, say_table


def sessions(location: Location, as_json: bool) -> int:
    listings = location.sessions.listings()
    if as_json:
        say_json([listing._asdict() for listing in listings])
    elif not listings:
        say("This project has no sessions yet.")
    else:
        rows = [
            (
                each.id,
                time.strftime("%b %d %H:%M", time.localtime(each.started)),
                each.kind,
                each.status,
                f"{each.tokens:,}",
                f"${each.cost:.2f}" if each.cost else "",
                each.title,
            )
            for each in listings
        ]
        say_table(("SESSION", "STARTED", "KIND", "STATUS", "TOKENS", "COST", "TITLE"), rows)
    return OK


def stats(location: Location, as_json: bool) -> int:
    from teams_tui.api.sessions import stats
    from teams_tui.schema.stats import as_table

    found = stats(location)
    headings, *rows = as_table(found)
    if as_json:
        say_json([each.model_dump() for each in found])
    elif rows:
        say_table(headings, rows)
    else:
        say("No model has worked in this project yet.")
    return OK
