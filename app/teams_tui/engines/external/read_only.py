"""Making `read` access hold for a program of the user's own, which brings its own tools."""

import re
from collections.abc import Iterable
from pathlib import Path

from teams_tui.engines.external.programs import Program
from teams_tui.schema.errors import UserError
from teams_tui.schema.sandbox_spec import Backend
from teams_tui.workspace.sandbox import bubblewrap, seatbelt
from teams_tui.workspace.sandbox.policy import real

_ELSEWHERE = {"docker", "docker-compose", "podman", "nerdctl", "kubectl", "ssh", "limactl", "orb", "systemd-run"}


def read_only_command(program: Program, backend: Backend, folders: Iterable[str]) -> list[str]:
    """The command that starts `program` unable to change `folders`. It keeps its home and the network."""
    if program.settings.read_command:
        return program.resolved(program.settings.read_command)
    if wrappers := _ELSEWHERE & {Path(word).name for word in re.split(r"[\s;&|()`'\"]+", " ".join(program.command))}:
        why = f"{min(wrappers)} runs it where our sandbox does not reach"
    elif backend not in ("bubblewrap", "seatbelt"):
        why = "that needs bubblewrap or the sandbox of macOS"
    else:
        prefix = bubblewrap.read_only_prefix if backend == "bubblewrap" else seatbelt.read_only_prefix
        return [*prefix([real(folder) for folder in folders]), *program.resolved(program.command)]
    raise UserError(
        f"The engine {program.name} cannot be held to read access: {why}. Use `access: write`, "
        "or give the engine a `readCommand` in your settings that starts it read-only."
    )
