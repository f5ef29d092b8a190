"""The entry point. Each command imports only what it needs."""

import os
import sys
from argparse import Namespace
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from teams_tui.cli import startup
from teams_tui.cli.arguments import parse
from teams_tui.cli.exit_status import ENDED_OTHERWISE, INTERRUPTED, OK

# Each module has a function of the command's name, which takes the arguments and returns the exit status.
_MODULES = {
    "console": ("console",),
    "start": ("run", "ask", "resume", "merge"),
    "demo": ("demo",),
    "check": ("check", "agents", "schema"),
    "doctor": ("doctor",),
    "sessions": ("sessions",),
    "show": ("show", "audit"),
    "attach": ("attach", "stop"),
    "changes": ("diff", "apply", "undo", "redo"),
    "prune": ("prune",),
    "mcp": ("mcp",),
}
_STARTS_AGENTS = ("console", "run", "ask", "resume", "merge", "mcp")


def main() -> None:
    startup.begin()
    arguments = parse(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        status = dispatch(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        status = ENDED_OTHERWISE
    except Exception as error:
        from teams_tui.cli.output import complain

        status = complain(error, as_json=arguments.json)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # Everything is closed by now. Tearing the interpreter down would only take time, or wait for a stuck look-up.
    os._exit(status)


def dispatch(arguments: Namespace) -> int:
    if arguments.version:
        from importlib.metadata import version

        print(version("teams-tui"))
        return OK
    module = next(name for name, commands in _MODULES.items() if arguments.command in commands)
    if arguments.command not in _STARTS_AGENTS:
        _recover()
        return _call(module, arguments)
    if arguments.detach:
        from teams_tui.cli.detach import Detaching

        arguments.detaching = Detaching()
    from teams_tui.engines.builtin.forks import Forks

    arguments.headless |= arguments.json or not (os.isatty(0) and os.isatty(1))
    with Forks(os.environ) as arguments.forks:
        # Its imports take a second, so they begin before ours do.
        if arguments.command in ("run", "ask") and not arguments.detach:
            arguments.forks.start()
        return _call(module, arguments)


def _recover() -> None:
    """Whatever the command, the user's files must not stay half replaced. A session sees to that as it opens."""
    from teams_tui.config.home import REPLACING, Home, project_root

    if (Home.locate(os.environ).store(project_root(Path.cwd())) / REPLACING).exists():
        from teams_tui.cli.output import note
        from teams_tui.config.context import Context
        from teams_tui.workspace.project.stores import recover

        context = Context.load(Path.cwd(), os.environ)
        if rolled_back := recover(context, context.project):
            note(rolled_back)


def _call(module: str, arguments: Namespace) -> int:
    status: int = getattr(import_module(f"teams_tui.cli.commands.{module}"), arguments.command)(arguments)
    return status


if __name__ == "__main__":
    main()
