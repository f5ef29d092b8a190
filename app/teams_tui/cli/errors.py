"""How an error ends a command."""

import os
from contextlib import suppress

from teams_tui.cli.exit_status import BAD_INPUT, ENDED_OTHERWISE
from teams_tui.cli.output import note, say_json
from teams_tui.schema.errors import Error, PlanError, UserError, root_cause


class Unfinished(Error):
    """Something went wrong after work had begun, so it is no matter of bad input."""


def complain(error: BaseException, *, as_json: bool) -> int:
    error = root_cause(error)
    message = str(error if isinstance(error, Error) else _logged(error))
    problems = error.problems if isinstance(error, PlanError) else []
    note(message if problems else f"teams-tui: {message}")
    if as_json:
        listed = [{"source": each.source, "line": each.line, "message": each.message} for each in problems]
        say_json({"error": message, "problems": listed})
    return BAD_INPUT if isinstance(error, UserError) else ENDED_OTHERWISE


def _logged(error: BaseException) -> Error:
    """For a fault outside any session."""
    from teams_tui.config.home import Home
    from teams_tui.log import GENERAL_LOG, as_error, logging_to

    with suppress(UserError, OSError), logging_to(Home.locate(os.environ).make_state() / GENERAL_LOG, os.environ):
        return as_error(error)
    return as_error(error)
