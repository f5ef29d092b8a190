"""The sandbox as namespaces: a read-only view of the machine, with its own processes, /tmp and network."""

import functools
import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from teams_tui.schema.base import UserError
from teams_tui.workspace.sandbox.policy import Policy, real

_TMP = Path("/tmp")
_RUN = Path("/run")
_BASE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-pid", "--unshare-ipc")
# Root keeps only what lets it work on files that another user owns, as is usual in a container.
_ROOT = ("--cap-drop", "ALL", "--cap-add", "CAP_CHOWN", "--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER")
# Name resolution, and NixOS's programs.
_KEPT_IN_RUN = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver")


def works() -> bool:
    try:
        probe = subprocess.run([*_start(), "--unshare-net", "/bin/sh", "-c", ":"], capture_output=True, timeout=5)
    except (UserError, OSError, subprocess.TimeoutExpired):
        return False
    return probe.returncode == 0


def prefix(policy: Policy, cwd: Path, environment: Mapping[str, str]) -> list[str]:
    """The arguments that go before a program's own."""
    # A read-only mount does not stop a connection to a socket, and /run holds Docker's and the desktop's.
    arguments = [*_start(), "--tmpfs", str(_RUN), "--bind", str(policy.temp), str(_TMP)]
    for path in _to_bring_back(policy, cwd, environment):
        arguments += ["--ro-bind", str(path), str(path)]
    for path, right in policy.rules.items():
        if right == "hidden":
            arguments += ["--tmpfs", str(path)] if path.is_dir() else ["--dev-bind", os.devnull, str(path)]
        else:
            arguments += ["--bind" if right == "write" else "--ro-bind", str(path), str(path)]
    for path in filter(can_protect, policy.protected):
        arguments += ["--ro-bind", str(path), str(path)]
    return [*arguments, *([] if policy.network else ["--unshare-net"]), "--chdir", str(cwd), "--"]


def read_only_prefix(folders: list[Path]) -> list[str]:
    """For a whole agent program, which needs the rest of the machine as it is."""
    mounts = [word for folder in map(str, folders) for word in ("--ro-bind", folder, folder)]
    root = _ROOT if os.geteuid() == 0 else ()
    return [_program(), "--dev-bind", "/", "/", "--proc", "/proc", "--unshare-pid", *root, *mounts, "--"]


def can_protect(path: Path) -> bool:
    """Mounting over a missing path would leave a folder of ours in the project, and a link can be replaced."""
    return path.exists() and not path.is_symlink()


def _start() -> list[str]:
    return [_program(), *_BASE, *(_ROOT if os.geteuid() == 0 else ())]


@functools.cache
def _program() -> str:
    # Not from the project's .venv/bin, which may lead the PATH and which agents can write to.
    if program := shutil.which("bwrap", path=os.defpath) or shutil.which("bwrap"):
        return program
    raise UserError("bubblewrap is not installed.")


def _to_bring_back(policy: Policy, cwd: Path, environment: Mapping[str, str]) -> list[Path]:
    """What the private /tmp and /run would cover although it is in use: a project, a home or a tool chain there."""
    named = [entry for value in environment.values() for entry in value.split(os.pathsep)]
    used = [*policy.rules, cwd, *(Path(entry) for entry in named if entry.startswith(f"{_TMP}/"))]
    paths = {_TMP / path.parts[2] for path in used if _TMP in path.parents}
    paths |= {path for name in _KEPT_IN_RUN for path in (Path(name), real(name)) if _RUN in path.parents}
    return sorted(path for path in paths if path.exists())
