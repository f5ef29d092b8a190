"""The sandbox as namespaces: a machine made of what may be read, with its own processes, /tmp and network."""

import os
import subprocess
from pathlib import Path

from teams_tui.schema.errors import UserError
from teams_tui.workspace.programs import system_program
from teams_tui.workspace.sandbox.policy import Policy

_TMP = Path("/tmp")
_ISOLATED = ("--dev", "/dev", "--proc", "/proc", "--unshare-pid", "--unshare-ipc")
# Root keeps only what lets it work on files that another user owns, as is usual in a container.
_ROOT = ("--cap-drop", "ALL", "--cap-add", "CAP_CHOWN", "--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER")


def works(*mounts: str) -> bool:
    try:
        command = [*_start(), "--ro-bind", "/", "/", *_ISOLATED, "--unshare-net", *mounts, "/bin/sh", "-c", ":"]
        return subprocess.run(command, capture_output=True, timeout=5, env={}).returncode == 0
    except (UserError, OSError, subprocess.TimeoutExpired):
        return False


def prefix(policy: Policy, cwd: Path, home: Path, overlays: list[str]) -> list[str]:
    """The arguments that go before a program's own."""
    links = {link: to for link, to in policy.links.items() if not _is_shown(Path(link), policy)}
    everything = ("--ro-bind", "/", "/") if _is_shown(Path("/"), policy) else ()
    arguments = [*_start(), *everything, *_ISOLATED, "--bind", str(policy.temp), str(_TMP)]
    # The way to a project, a home or a toolchain in /tmp must not lie in the folder that the command can write to.
    used = [*policy.having("read", "write"), *map(Path, links), home]
    frames = sorted({str(_TMP / path.parts[2]) for path in used if _TMP in path.parents[1:]})
    arguments += [word for frame in frames for word in ("--tmpfs", frame)]
    if not _is_shown(home, policy) and home.is_absolute() and str(home) not in links:
        arguments += ["--dir", os.path.realpath(home)]
    for path, right in policy.rules.items():
        above = policy.right(path.parent) if path != path.parent else right
        if right == "write":
            arguments += ["--bind", str(path), str(path)]
        elif right == "read" and above != "read":
            arguments += ["--ro-bind-try", str(path), str(path)]
        elif right != "read" and above in ("read", "write") and path != _TMP:
            arguments += ["--tmpfs", str(path)] if path.is_dir() else ["--dev-bind", os.devnull, str(path)]
    arguments += [word for link, target in links.items() for word in ("--symlink", target, link)]
    arguments += _protecting(policy) + overlays
    sealed = [frame for frame in ("/", *frames) if not _is_shown(Path(frame), policy)]
    arguments += [word for frame in sealed for word in ("--remount-ro", frame)]
    return [*arguments, *([] if policy.network else ["--unshare-net"]), "--chdir", str(cwd), "--"]


def whole_machine_prefix(mounts: list[str]) -> list[str]:
    """For a program that needs the rest of the machine as it is."""
    return [*_start(), "--dev-bind", "/", "/", "--proc", "/proc", "--unshare-pid", *mounts, "--"]


def read_only_prefix(folders: list[Path]) -> list[str]:
    return whole_machine_prefix([word for folder in map(str, folders) for word in ("--ro-bind", folder, folder)])


def can_protect(path: Path) -> bool:
    """Mounting over a missing path would leave a folder of ours in the project, and a link can be replaced."""
    return path.exists() and path.resolve() == path


def _protecting(policy: Policy) -> list[str]:
    paths = [path for path in policy.protected if can_protect(path) and policy.right(path) == "write"]
    # A folder that is mounted on cannot be renamed, and so cannot make way for another with the same path inside.
    pinned = {above for path in paths for above in path.parents if policy.right(above.parent) == "write"}
    mounts = sorted({**dict.fromkeys(pinned, "--bind"), **dict.fromkeys(paths, "--ro-bind")}.items())
    outermost = ((path, how) for path, how in mounts if not any(above in paths for above in path.parents))
    return [word for path, how in outermost for word in (how, str(path), str(path))]


def _is_shown(path: Path, policy: Policy) -> bool:
    return policy.right(path) in ("read", "write")


def _start() -> list[str]:
    if not (program := system_program("bwrap")):
        raise UserError("bubblewrap is not installed.")
    return [program, *(_ROOT if os.geteuid() == 0 else ())]
