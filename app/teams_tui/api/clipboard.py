"""The system's clipboard, for the terminals that ignore a program's request to set it."""

import subprocess
import sys

from teams_tui.config.context import Context
from teams_tui.workspace.programs import find_program, trusted_environment

_ON_A_DISPLAY = (
    ("WAYLAND_DISPLAY", "wl-copy"),
    ("DISPLAY", "xclip -selection clipboard"),
    ("DISPLAY", "xsel --clipboard --input"),
)


def copy(context: Context, text: str) -> bool:
    """Whether it is now there. Blocks."""
    environment = trusted_environment(context.environ, context.models.secrets(), context.project)
    commands = [command for variable, command in _ON_A_DISPLAY if environment.get(variable)]
    # Over SSH, this machine's clipboard is not the user's.
    if sys.platform == "darwin" and "SSH_CONNECTION" not in environment:
        commands, environment["LC_CTYPE"] = ["pbcopy"], "UTF-8"
    for name, *options in map(str.split, commands):
        if program := find_program(name, environment["PATH"], context.project):
            # They leave a process behind that holds the text, so no pipe of theirs can be waited for.
            quiet = subprocess.DEVNULL
            try:
                subprocess.run(
                    [program, *options],
                    input=text.encode(errors="replace"),
                    stdout=quiet,
                    stderr=quiet,
                    cwd="/",
                    env=environment,
                    timeout=5,
                    check=True,
                    start_new_session=True,
                )
            except (OSError, subprocess.SubprocessError):
                continue
            return True
    return False
