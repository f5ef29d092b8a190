"""The sandbox as Landlock rules and filters on system calls, which need no program and no privilege.

Landlock binds the calling thread and what it starts. So a throwaway thread confines itself and starts the
command, and no Python has to run between fork and exec.
"""

import ctypes
import functools
import os
import stat
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from teams_tui.workspace.sandbox import metadata_calls, seccomp
from teams_tui.workspace.sandbox.kernel import call
from teams_tui.workspace.sandbox.policy import Policy

T = TypeVar("T")

# Before version 3 (Linux 6.2), any file could be truncated.
OLDEST_ABI = 3
SCOPE_ABI, UNIX_SOCKET_ABI = 6, 9

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_RULE = 1
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_REMOVE_FILE, _MAKE_FILE = 1 << 5, 1 << 8
_MAKE_DEVICES = 1 << 6 | 1 << 11
_REFER, _TRUNCATE, _RESOLVE_UNIX = 1 << 13, 1 << 14, 1 << 16
_ALL_OF_ABI_3 = (1 << 15) - 1
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _RESOLVE_UNIX
_SCOPE_SOCKETS_AND_SIGNALS = 0b11
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION = 0x20080522
_CHOWN_DAC_OVERRIDE_FOWNER = 0b1011
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts")


@functools.cache
def abi() -> int:
    """The kernel's version of Landlock; 0 where there is none."""
    if sys.platform == "linux":
        with suppress(OSError):
            return call("syscall", _CREATE_RULESET, 0, 0, 1)
    return 0


def works() -> bool:
    return abi() >= OLDEST_ABI and seccomp.is_supported()


def confined(policy: Policy, start: Callable[[], T]) -> T:
    """Call `start` in a thread that is bound by `policy`, and return once that thread is gone."""

    def run() -> tuple[T, int]:
        _restrict(policy)
        # An older kernel cannot tell a command's own Unix sockets from Docker's.
        seccomp.filter_sockets(network=policy.network, unix_sockets=abi() >= UNIX_SOCKET_ABI)
        if metadata_calls.can_read_commands():
            listeners.extend(seccomp.hand_over(metadata_calls.judged_calls(), metadata_calls.unsupported_calls()))
        if not listeners:
            seccomp.refuse(metadata_calls.calls_needing_a_judge(), metadata_calls.unsupported_calls())
        return start(), threading.get_native_id()

    listeners: list[int] = []
    try:
        with ThreadPoolExecutor(1) as pool:
            started, thread = pool.submit(run).result()
    finally:
        for listener in listeners:
            metadata_calls.supervise(listener, policy)
    # While the thread exists it shares the command's domain, which could read our memory through it.
    while Path(f"/proc/self/task/{thread}").exists():
        time.sleep(0.0001)
    return started


def _restrict(policy: Policy) -> None:
    handled = _ALL_OF_ABI_3 | (_RESOLVE_UNIX if abi() >= UNIX_SOCKET_ABI else 0)
    wanted = struct.pack("=QQQ", handled, 0, _SCOPE_SOCKETS_AND_SIGNALS if abi() >= SCOPE_ABI else 0)
    ruleset = call("syscall", _CREATE_RULESET, wanted, len(wanted), 0)
    try:
        for path, rights in _grants(policy):
            _allow(ruleset, path, rights & handled)
        call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        if os.geteuid() == 0:
            _drop_capabilities()
        call("syscall", _RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _grants(policy: Policy) -> Iterator[tuple[str | Path, int]]:
    read, change = _READ_FILE | _EXECUTE, ~(_READ_FILE | _EXECUTE | _MAKE_DEVICES)
    unread = policy.having("hidden", "closed")
    closed = {str(path) for path in unread}
    above = {str(parent) for path in unread for parent in path.parents}
    for top in (Path("/proc"), *policy.having("read", "write")):
        yield top, _READ_DIR
        yield from ((path, read) for path in _around(str(top), closed, above))
    yield from ((path, change) for path in policy.having("write"))
    yield "/dev/pts", _READ_DIR
    yield from ((f"/dev/{name}", _READ_FILE | _WRITE_FILE | _TRUNCATE) for name in _DEVICES)
    # Semaphores, and so Python's multiprocessing, live here. Other programs' files cannot be found without a listing.
    yield "/dev/shm", _READ_FILE | _WRITE_FILE | _TRUNCATE | _MAKE_FILE | _REMOVE_FILE


def _around(path: str, closed: set[str], above: set[str]) -> Iterator[str]:
    """Rules can only allow, so a folder is hidden by allowing everything beside it and beside its ancestors."""
    if path in above:
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if entry.path not in closed:
                    yield from _around(entry.path, closed, above)
    else:
        yield path


def _allow(ruleset: int, path: str | Path, rights: int) -> None:
    # A path that has gone, or that cannot take a rule, just stays forbidden.
    with suppress(OSError):
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        try:
            if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
                rights &= _FILE_RIGHTS
            call("syscall", _ADD_RULE, ruleset, _PATH_RULE, struct.pack("=Qi", rights, descriptor), 0)
        finally:
            os.close(descriptor)


def _drop_capabilities() -> None:
    """Root's other capabilities reach past Landlock, for one into other processes' environments."""
    header = ctypes.create_string_buffer(struct.pack("=Ii", _CAPABILITY_VERSION, 0))
    held = ctypes.create_string_buffer(24)
    call("capget", ctypes.addressof(header), ctypes.addressof(held))
    kept = struct.unpack("=6I", held.raw)[1] & _CHOWN_DAC_OVERRIDE_FOWNER
    call("capset", ctypes.addressof(header), struct.pack("=6I", kept, kept, 0, 0, 0, 0))
