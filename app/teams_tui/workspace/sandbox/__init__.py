"""The operating system's sandbox: which back end this machine has, and what to tell the user about it."""

import sys
from collections.abc import Callable
from typing import Literal

from teams_tui.schema.errors import UserError
from teams_tui.schema.sandbox_spec import Backend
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
_ON_UBUNTU = """
On Ubuntu 24.04:
    sudo apt install bubblewrap apparmor-profiles
    sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
    sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"""
_NEEDS = {
    "bubblewrap": _GET_BUBBLEWRAP,
    "landlock": "It needs Linux 6.2 or later on x86-64 or Arm64, with Landlock turned on.",
    "seatbelt": "It needs macOS, and does not start inside another sandbox.",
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
        fix = _NEEDS["seatbelt"] if sys.platform == "darwin" else _GET_BUBBLEWRAP + _ON_UBUNTU
        return f"There is no sandbox, so every command asks first. {fix}"
    gives = "Commands read only the system, toolchains and their workspace, and reach the network only when allowed."
    if backend == "landlock":
        servers = "on loopback" if landlock.abi() >= landlock.UNIX_SOCKET_ABI else "on loopback or a Unix socket"
        return (
            f"{gives} A test's own server {servers} needs your approval, and .git is put back rather than protected. "
            f"bubblewrap has neither limit. {_GET_BUBBLEWRAP}{_ON_UBUNTU}"
        )
    return gives
