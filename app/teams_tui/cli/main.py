"""The entry point. Each command imports only what it needs."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from teams_tui.cli import startup
from teams_tui.cli.arguments import parse
from teams_tui.cli.exit_status import ENDED_OTHERWISE, INTERRUPTED, OK

if TYPE_CHECKING:
    from teams_tui.ui.options import Switch

# Each module in `commands` has a function of the command's name. That takes a Location, or an Invocation if it starts
# agents, and then its own arguments by name. It returns the exit status, or what the console was left for.
_MODULES = {
    "console": ("console",),
    "start": ("run", "ask", "resume", "merge", "tell", "pick"),
    "demo": ("demo",),
    "check": ("check", "plans", "agents", "schema"),
    "doctor": ("doctor",),
    "servers": ("servers",),
    "sessions": ("sessions", "stats"),
    "show": ("show", "audit"),
    "attach": ("attach", "stop"),
    "changes": ("diff", "apply", "undo", "redo", "discard"),
    "branches": ("commit", "pr"),
    "prune": ("prune",),
    "mcp": ("mcp",),
}
_STARTS_AGENTS = ("console", "run", "ask", "resume", "merge", "tell", "pick", "pr", "mcp")


def main() -> None:
    startup.begin()
    arguments = parse(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        status = _dispatch(**arguments)
        while not isinstance(status, int):
            status = _dispatch(**parse(_words_for(status)))
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        status = ENDED_OTHERWISE
    except Exception as error:
        from teams_tui.cli.errors import complain

        status = complain(error, as_json=arguments.get("as_json", False))
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # Everything is closed by now. Tearing the interpreter down would only take time, or wait for a stuck look-up.
    os._exit(status)


def _dispatch(command: str, version: bool, **arguments: Any) -> "int | Switch":
    if version:
        from importlib import metadata

        print(metadata.version("teams-tui"))
        return OK
    if command in _STARTS_AGENTS:
        return _start_agents(command, **arguments)
    from teams_tui.api.location import Location
    from teams_tui.api.recovery import roll_back_if_cut_short
    from teams_tui.cli.output import note

    if rolled_back := roll_back_if_cut_short(location := Location()):
        note(rolled_back)
    return _function(command)(location, **arguments)


def _start_agents(
    command: str, headless: bool = False, as_json: bool = False, detach: bool = False, **arguments: Any
) -> "int | Switch":
    from teams_tui.cli.detach import Detaching

    detaching = Detaching() if detach else None
    from teams_tui.engines.builtin.children import Children

    with Children(os.environ) as children:
        # Its imports take a second, so they begin before ours do.
        if command in ("run", "ask") and not detach:
            children.start()
        from teams_tui.api.location import Location
        from teams_tui.api.options import SessionOptions
        from teams_tui.cli.invocation import Invocation

        options = SessionOptions.read({name: arguments.pop(name) for name in SessionOptions.model_fields})
        headless |= as_json or command in ("mcp", "pr") or not (os.isatty(0) and os.isatty(1))
        return _function(command)(Invocation(Location(), options, children, headless, as_json, detaching), **arguments)


def _function(command: str) -> "Callable[..., int | Switch]":
    module = next(name for name, commands in _MODULES.items() if command in commands)
    function: Callable[..., int | Switch] = getattr(import_module(f"teams_tui.cli.commands.{module}"), command)
    return function


def _words_for(switch: "Switch") -> list[str]:
    """No option carries over: what was approved in advance was approved for the session that has just been left."""
    if not switch.session:
        return ["demo"]
    from teams_tui.api.attaching import is_running
    from teams_tui.api.location import Location

    return ["attach" if is_running(Location(), switch.session) else "resume", switch.session]


if __name__ == "__main__":
    main()
