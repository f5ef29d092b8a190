"""The PATH of a command that the user lets out of the sandbox. Approving `git push` must not run an agent's `git`."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from teams_tui.workspace.programs import trusted_path

_INTERPRETER = re.compile(r"(python|pypy|pip)[\d.]*|pytest")


def outside_path(search_path: str, workspaces: Sequence[Path], front: Path) -> str:
    """The workspaces' folders go last. Only Python and its scripts still come from there, by way of `front`. Blocks."""
    trusted = search_path
    for workspace in workspaces:
        trusted = trusted_path(trusted, workspace)
    own = [entry for entry in search_path.split(os.pathsep) if entry not in trusted.split(os.pathsep)]
    if not own:
        return search_path
    shutil.rmtree(front, ignore_errors=True)
    front.mkdir(parents=True)
    for program in (file for folder in own if folder.startswith("/") for file in Path(folder).glob("*")):
        usual, wrapper = shutil.which(program.name, path=trusted), front / program.name
        is_first = usual and shutil.which(program.name, path=search_path) == str(program)
        # Whichever Python runs, it runs the project's code. A link would hide its environment from it.
        if usual and is_first and (_INTERPRETER.fullmatch(program.name) or _is_python_script(usual)):
            wrapper.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n'))
            wrapper.chmod(0o700)
    return os.pathsep.join([str(front), trusted, *own])


def _is_python_script(program: str) -> bool:
    """Or a version manager's stand-in for one."""
    with suppress(OSError), Path(program).open("rb") as file:
        return bool(re.match(rb"#![^\n]*python|#!.*exec [^\n]*pyenv", file.read(1000), re.DOTALL))
    return False
