"""`run`, `ask`, `resume`, `merge`, `tell` and `pick`."""

import sys
from typing import TYPE_CHECKING

from teams_tui.api import attaching, starting
from teams_tui.cli.exit_status import OK
from teams_tui.cli.foreground import run_session
from teams_tui.cli.invocation import Invocation
from teams_tui.cli.output import note, say_json
from teams_tui.schema.limits import MESSAGE_BYTES

if TYPE_CHECKING:
    from teams_tui.ui.options import Switch


def run(invocation: Invocation, file: str, inputs: dict[str, str]) -> "int | Switch":
    return run_session(invocation, starting.for_plan(invocation.terms(), file, inputs, invocation.children_to_warm))


def ask(invocation: Invocation, goal: list[str]) -> "int | Switch":
    text = sys.stdin.read(MESSAGE_BYTES + 1) if goal == ["-"] else " ".join(goal)
    return run_session(invocation, starting.for_goal(invocation.terms(), text, invocation.children_to_warm))


def resume(invocation: Invocation, session: str | None) -> "int | Switch":
    start = starting.for_resuming(invocation.terms(), invocation.location, session, invocation.children_to_warm)
    return run_session(invocation, start)


def merge(invocation: Invocation, session: str | None, run: str | None) -> "int | Switch":
    start = starting.for_merging(invocation.terms(), invocation.location, session, run, invocation.children_to_warm)
    return run_session(invocation, start)


def tell(invocation: Invocation, session: str | None, task: str, message: str) -> "int | Switch":
    location = invocation.location
    text = sys.stdin.read(MESSAGE_BYTES + 1) if message == "-" else message
    if not attaching.is_running(location, session):
        start = starting.for_telling(invocation.terms(), location, session, task, text, invocation.children_to_warm)
        return run_session(invocation, start)
    return _sent(invocation, attaching.tell(location, session, task, text), task)


def pick(invocation: Invocation, session: str | None, task: str) -> "int | Switch":
    location = invocation.location
    if attaching.is_running(location, session):
        return _sent(invocation, attaching.pick(location, session, task), task)
    start = starting.for_picking(invocation.terms(), location, session, task, invocation.children_to_warm)
    return run_session(invocation, start)


def _sent(invocation: Invocation, session: str, task: str) -> int:
    if invocation.as_json:
        say_json({"session": session, "sent": task})
    note(f"Sent. `teams-tui attach {session}` shows what comes of it.")
    return OK
