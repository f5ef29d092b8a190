"""Finding and ending all the processes started under a mark. Everything here blocks.

A mark travels in two ways. The environment works for any program on any system, but `env -i` and daemons that
rewrite their title lose it. So on Linux it is also stamped into the limit on file locks, which the kernel does
not enforce and which every descendant inherits, whatever becomes of its environment, session or parent.
"""

import hashlib
import io
import os
import resource
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import psutil

GRACE_SECONDS = 2.0
_GIVE_UP_SECONDS = 5.0
_RESCAN_SECONDS = 0.2
_RLIMIT_LOCKS = 10
_TREE = "TEAMS_TUI_TREE"
_COMMAND = "TEAMS_TUI_COMMAND"


@dataclass(frozen=True)
class Tree:
    """A session's processes (mark "SESSION"), an agent's ("SESSION/AGENT"), or those of one of its commands."""

    mark: str
    command: str = ""

    @property
    def environment(self) -> dict[str, str]:
        return {_TREE: self.mark, _COMMAND: self.command} if self.command else {_TREE: self.mark}

    def stamp(self, pid: int) -> None:
        """Mark a process, and all that it goes on to start, in a way that outlasts its environment."""
        if sys.platform == "linux":
            # Refused when we ourselves run under another session's stamp; the environment still serves then.
            with suppress(OSError):
                resource.prlimit(pid, _RLIMIT_LOCKS, self._limits)

    def end(self, pids: Iterable[int] = ()) -> None:
        """SIGTERM, then SIGKILL after the grace period. Returns when all are gone."""
        began = time.monotonic()
        asked: set[psutil.Process] = set()
        living = self._find(pids)
        while living and (waited := time.monotonic() - began) < _GIVE_UP_SECONDS:
            if waited < GRACE_SECONDS:
                # A stopped process acts on SIGTERM only once it is continued.
                _send(living - asked, signal.SIGTERM, signal.SIGCONT)
                asked |= living
            else:
                _send(living, signal.SIGKILL)
            living = self._find(process.pid for process in _outlasting(living, _RESCAN_SECONDS))

    @cached_property
    def _limits(self) -> tuple[int, int]:
        """The soft limit names the command; the hard one, always larger, the session and the agent."""
        session, _, agent = self.mark.partition("/")
        return _digest(self.command, 61), 1 << 62 | _digest(session, 30) << 32 | _digest(agent, 32)

    def _find(self, known: Iterable[int]) -> set[psutil.Process]:
        everyone = psutil.pids()
        queue = list({*known, *filter(self._holds, everyone)} - {os.getpid()})
        children = _children(everyone) if queue else {}
        found = set()
        for pid in queue:
            queue.extend(children.pop(pid, ()))
            with suppress(psutil.Error):
                found.add(psutil.Process(pid))
        return {process for process in found if process.pid != os.getpid() and _is_alive(process)}

    def _holds(self, pid: int) -> bool:
        try:
            if sys.platform == "linux":
                if self._is_stamp(*resource.prlimit(pid, _RLIMIT_LOCKS)):
                    return True
                # Parsing every environment on the machine would take ten times as long.
                with io.FileIO(f"/proc/{pid}/environ") as variables:
                    if _TREE.encode() not in variables.readall():
                        return False
            environment = psutil.Process(pid).environ()
        except (OSError, psutil.Error):
            return False
        if self.command:
            return environment.get(_COMMAND) == self.command
        mark = environment.get(_TREE)
        return mark is not None and self.mark in (mark, mark.partition("/")[0])

    def _is_stamp(self, soft: int, hard: int) -> bool:
        if self.command:
            return (soft, hard) == self._limits
        return hard == self._limits[1] if "/" in self.mark else hard >> 32 == self._limits[1] >> 32


def _digest(text: str, bits: int) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()) >> (256 - bits)


def _children(pids: Iterable[int]) -> dict[int, list[int]]:
    children = defaultdict(list)
    for pid in pids:
        with suppress(psutil.Error):
            children[psutil.Process(pid).ppid()].append(pid)
    return children


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _send(processes: Iterable[psutil.Process], *signals: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            for number in signals:
                process.send_signal(number)


def _outlasting(processes: set[psutil.Process], seconds: float) -> set[psutil.Process]:
    """Those still alive after `seconds`. Not `psutil.wait_procs`, which takes exit codes from their owners."""
    deadline = time.monotonic() + seconds
    pause = 0.001
    while processes and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 2, 0.02)
        processes = set(filter(_is_alive, processes))
    return processes
