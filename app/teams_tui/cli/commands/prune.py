"""`prune`."""

from teams_tui.api import pruning
from teams_tui.api.location import Location
from teams_tui.cli.exit_status import OK
from teams_tui.cli.output import say, say_table


def prune(location: Location, session: str | None, dry_run: bool, refs: bool) -> int:
    found = pruning.prune(location, session, dry_run=dry_run, refs=refs)
    if not found:
        say("Nothing to prune.")
        return OK
    gone, freed = ("can go", "Would free") if dry_run else ("removed", "Freed")
    rows = [
        (
            _megabytes(each.bytes) if each.bytes else "",
            f"kept: {each.kept_because}" if each.kept_because else gone,
            each.what,
        )
        for each in found
    ]
    say_table(("SIZE", "", "WHAT"), rows, most=400)
    say(f"{freed} {_megabytes(sum(each.bytes for each in found if not each.kept_because))}.")
    return OK


def _megabytes(count: int) -> str:
    return f"{count / 1e6:,.1f} MB"
