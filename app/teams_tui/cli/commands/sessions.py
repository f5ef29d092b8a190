"""`sessions`."""

import os
import time
from argparse import Namespace
from pathlib import Path

from teams_tui.cli.exit_status import OK
from teams_tui.cli.output import say, say_json, say_table
from teams_tui.config.home import Home, project_root
from teams_tui.journal.session_store import SessionStore


def session_store() -> SessionStore:
    """This project's sessions."""
    return SessionStore(Home.locate(os.environ).sessions(project_root(Path.cwd())))


def sessions(arguments: Namespace) -> int:
    listings = session_store().listings()
    if arguments.json:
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
