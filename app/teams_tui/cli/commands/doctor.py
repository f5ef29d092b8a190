"""`doctor`."""

from teams_tui.api import doctor as api
from teams_tui.api.location import Location
from teams_tui.cli.exit_status import BAD_INPUT, OK
from teams_tui.cli.output import say


def doctor(location: Location) -> int:
    report = api.doctor(location)
    say(api.as_text(report, location))
    return BAD_INPUT if api.BAD_SETTINGS in report else OK
