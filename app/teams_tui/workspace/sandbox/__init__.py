"""The operating system's sandbox: which back end this machine has, and what to tell the user about it."""

import sys
from collections.abc import Callable
from typing import Literal

from teams_tui.schema.base import UserError
from teams_tui.schema.confinement import Backend
from teams_tui.workspace.sandbox import bubblewrap, landlock, seatbelt

__all__ = ["Backend", "choose_sandbox", "sandbox_advice"]

_STRONGEST_FIRST: dict[Backend, Callable[[], bool]] = {
    "bubblewrap": bubblewrap.works,
    "landlock": landlock.works,
    "seatbelt": seatbelt.works,
    "none": lambda: True,
}
_GET_BUBBLEWRAP = (
    "Install the bubblewrap package. If it is installed, allow it to create user namespaces, "
    "which containers and Ubuntu's AppArmor settings often forbid."
)
_NEEDS = {
    "bubblewrap": _GET_BUBBLEWRAP,
    "landlock": "It needs Linux 6.2 or later, with Landlock turned on.",
    "seatbelt": "It needs macOS, and does not start inside another sandbox.",
}
_LANDLOCK_GAPS = {
    landlock.TCP_ABI: "TCP connections",
    landlock.SCOPE_ABI: "signals",
    landlock.UNIX_SOCKET_ABI: "connections to local sockets such as Docker's",
    landlock.UDP_ABI: "UDP",
}


def choose_sandbox(setting: Backend | Literal["auto"] = "auto") -> Backend:
    """The strongest back end that works, or the one asked for. Blocks for a few milliseconds."""
    if setting == "auto":
        return next(backend for backend, works in _STRONGEST_FIRST.items() if works())
    if not _STRONGEST_FIRST[setting]():
        raise UserError(f"The {setting} sandbox does not work here. {_NEEDS[setting]} Or set the sandbox to auto.")
    return setting


def sandbox_advice(backend: Backend) -> str:
    """What `backend` gives, and how to get a stronger one."""
    if backend == "none":
        fix = _NEEDS["seatbelt" if sys.platform == "darwin" else "bubblewrap"]
        return f"There is no sandbox, so every command asks first. {fix}"
    if backend == "landlock":
        gaps = ", ".join(gap for version, gap in _LANDLOCK_GAPS.items() if landlock.abi() < version)
        return (
            "Commands write only to their workspace and cannot read credentials, but git's settings are put back "
            "rather than protected, and the network is limited by port only. "
            + (f"This kernel does not limit {gaps}. " if gaps else "")
            + f"bubblewrap is stronger. {_GET_BUBBLEWRAP}"
        )
    return "Commands write only to their workspace, cannot read credentials, and reach the network only when allowed."
