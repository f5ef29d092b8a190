"""Finding and ending all the processes started under a mark. Everything here blocks.

A mark travels in two ways. The environment works for any program on any system, but `env -i` and daemons that
rewrite their title lose it. So on Linux it is also stamped into the limit on file locks, which the kernel does
not enforce and which every descendant inherits, whatever becomes of its environment, session or parent.

macOS has no such limit, and hides the environment of its own programs. So each command's process group is noted as
well, in the folder of /tmp that has the session's mark for its name.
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
from pathlib import Path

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

    def note_group(self, leader: int) -> None:
        with suppress(OSError, psutil.Error):  # The session may have its temporary folder elsewhere.
            self._groups.mkdir(exist_ok=True)
            (self._groups / str(leader)).write_text(
                f"{psutil.Process(leader).create_time()} {self.command} {self.mark}"
            )

    def forget_if_empty(self, group: int) -> None:
        """Its number may go to another program's group."""
        try:
            os.killpg(group, 0)
        except OSError:
            (self._groups / str(group)).unlink(missing_ok=True)

    def has_leftovers(self) -> bool:
        """Whether something that a command started still runs. The agent's own process does not count."""
        groups = self._noted_groups()
        for process in self._find(()):
            with suppress(OSError, psutil.Error):
                if sys.platform == "linux" and self._is_stamp(
                    *(limits := resource.prlimit(process.pid, _RLIMIT_LOCKS))
                ):
                    is_commands = limits[0] != self._limits[0]
                else:
                    is_commands = os.getpgid(process.pid) in groups or _COMMAND in process.environ()
                if is_commands and process.name() != "bwrap":
                    return True
        return False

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

    @property
    def _groups(self) -> Path:
        return Path("/tmp", self.mark.partition("/")[0], "groups")

    def _noted_groups(self) -> set[int]:
        found = set()
        for note in self._groups.glob("*"):
            with suppress(OSError, ValueError):
                born, command, mark = note.read_text().split(" ", 2)
                is_ours = command == self.command if self.command else self.mark in (mark, mark.partition("/")[0])
                if is_ours and not _is_reused(int(note.name), float(born)):
                    found.add(int(note.name))
        return found

    @cached_property
    def _limits(self) -> tuple[int, int]:
        """The soft limit names the command; the hard one, always larger, the session and the agent."""
        session, _, agent = self.mark.partition("/")
        return _digest(self.command, 61), 1 << 62 | _digest(session, 30) << 32 | _digest(agent, 32)

    def _find(self, known: Iterable[int]) -> set[psutil.Process]:
        everyone = psutil.pids()
        groups = self._noted_groups()
        members = [pid for pid in everyone if _group_of(pid) in groups] if groups else []
        queue = list({*known, *members, *filter(self._holds, everyone)} - {os.getpid()})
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


def _group_of(pid: int) -> int | None:
    try:
        return os.getpgid(pid)
    except OSError:
        return None


def _is_reused(pid: int, born: float) -> bool:
    try:
        return abs(psutil.Process(pid).create_time() - born) > 1
    except psutil.Error:
        return False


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
