"""Landlock lets a command change any file's mode, owner and times. So those calls come here, to be judged and made.

Making them ourselves, on a file that we hold open, leaves the command no moment in which to swap it for another.
"""

import errno
import fcntl
import os
import platform
import re
import select
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from teams_tui.workspace.sandbox.kernel import call
from teams_tui.workspace.sandbox.policy import Policy

_RECEIVE, _SEND, _STILL_WAITS = 0xC0502100, 0xC0182101, 0x40082102
_REQUEST, _RESPONSE = struct.Struct("=QI4xi12x6Q"), struct.Struct("=QqiI")
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _AT_EMPTY_PATH = -100, 0x100, 0x1000
_PATH_BYTES, _TIMES_BYTES = 4096, 32
_OWN_DESCRIPTORS = re.compile(rb"^/(proc/self|proc/thread-self|dev)/fd/")


class _Change(NamedTuple):
    what: str
    values: tuple[int, ...]
    folder: int = _AT_FDCWD
    path: int | None = None
    """Its address. Without one, `folder` is the file itself."""
    flags: int = 0


# By their numbers on x86-64 and on Arm64, each with the meaning of its arguments.
_CALLS: dict[tuple[int, int | None], Callable[..., _Change]] = {
    (90, None): lambda path, mode, *_: _Change("mode", (mode,), path=path),
    (91, 52): lambda file, mode, *_: _Change("mode", (mode,), file),
    (268, 53): lambda folder, path, mode, *_: _Change("mode", (mode,), folder, path),
    (452, 452): lambda folder, path, mode, flags, *_: _Change("mode", (mode,), folder, path, flags),
    (92, None): lambda path, user, group, *_: _Change("owner", (user, group), path=path),
    (94, None): lambda path, user, group, *_: _Change("owner", (user, group), _AT_FDCWD, path, _AT_SYMLINK_NOFOLLOW),
    (93, 55): lambda file, user, group, *_: _Change("owner", (user, group), file),
    (260, 54): lambda folder, path, user, group, flags, *_: _Change("owner", (user, group), folder, path, flags),
    (280, 88): lambda folder, path, times, flags, *_: _Change("times", (times,), folder, path or None, flags),
}
# Extended attributes, which hold a second form of the mode, and the calls that `utimensat` has replaced.
_UNSUPPORTED = {
    "x86_64": (188, 189, 190, 197, 198, 199, 463, 466, 469, 132, 235, 261),
    "aarch64": (5, 6, 7, 14, 15, 16, 463, 466, 469),
}


def judged_calls() -> dict[int, Callable[..., _Change]]:
    numbered = ((numbers[platform.machine() == "aarch64"], meaning) for numbers, meaning in _CALLS.items())
    return {number: meaning for number, meaning in numbered if number}


def calls_needing_a_judge() -> list[int]:
    """Those that change a mode or an owner. A wrong time harms nothing, and every copy sets one."""
    return [number for number, meaning in judged_calls().items() if meaning(*[0] * 6).what != "times"]


def unsupported_calls() -> tuple[int, ...]:
    return _UNSUPPORTED[platform.machine()]


def can_read_commands() -> bool:
    """A hardened kernel keeps a process from reading its children's memory, where the paths are."""
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    return not scope.exists() or int(scope.read_text()) < 2


def supervise(listener: int, policy: Policy) -> None:
    """Answer on `listener` until the command's last process has gone, and close it."""
    threading.Thread(target=_serve, args=(listener, policy), daemon=True).start()


def _serve(listener: int, policy: Policy) -> None:
    calls, waiting = judged_calls(), select.poll()
    writable = tuple(f"{path}/" for path in (*policy.having("write"), "/dev/shm", "/dev/pts"))
    waiting.register(listener, select.POLLIN)
    try:
        while waiting.poll()[0][1] & select.POLLIN:
            with suppress(FileNotFoundError, InterruptedError):  # The caller has had a signal.
                fcntl.ioctl(listener, _RECEIVE, request := bytearray(_REQUEST.size))
                id, thread, number, *arguments = _REQUEST.unpack(request)
                try:
                    _make(calls[number](*arguments), thread, writable, listener, id)
                    error = 0
                except OSError as failure:
                    error = failure.errno or errno.EPERM
                fcntl.ioctl(listener, _SEND, _RESPONSE.pack(id, 0, -error, 0))
    finally:
        os.close(listener)


def _make(change: _Change, thread: int, writable: tuple[str, ...], listener: int, id: int) -> None:
    file = _open(change, thread)
    try:
        held = f"/proc/self/fd/{file}"
        place = os.readlink(held)  # noqa: PTH115 (this runs for every file of an install)
        if place == "/dev/null":
            return
        # What has no name, such as a pipe or a memory file, is nobody's file.
        if not f"{place}/".startswith(writable) and place.startswith("/") and os.fstat(file).st_nlink:
            raise OSError(errno.EACCES, place)
        # The thread's number could by now be another's.
        fcntl.ioctl(listener, _STILL_WAITS, struct.pack("=Q", id))
        if change.what == "mode":
            os.chmod(held, change.values[0] & 0o7777)  # noqa: PTH101
        elif change.what == "owner":
            os.chown(held, *map(_as_int, change.values))
        else:
            times = change.values[0] and _read(thread, change.values[0], _TIMES_BYTES).ljust(_TIMES_BYTES, b"\0")
            call("utimensat", _AT_FDCWD, held.encode(), times, 0)
    finally:
        os.close(file)


def _open(change: _Change, thread: int) -> int:
    folder = _as_int(change.folder)
    start = b"/proc/%d/%b" % (thread, b"cwd" if folder == _AT_FDCWD else b"fd/%d" % folder)
    path = b"" if change.path is None else _read(thread, change.path, _PATH_BYTES).partition(b"\0")[0]
    if not path and change.path is not None and not change.flags & _AT_EMPTY_PATH:
        raise OSError(errno.ENOENT, "")
    whole = os.path.join(start, _OWN_DESCRIPTORS.sub(b"/proc/%d/fd/" % thread, path)) if path else start  # noqa: PTH118
    return os.open(whole, os.O_PATH | (os.O_NOFOLLOW if path and change.flags & _AT_SYMLINK_NOFOLLOW else 0))


def _read(thread: int, address: int, size: int) -> bytes:
    """Less, where the thread's memory ends sooner."""
    memory = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
    try:
        return os.pread(memory, size, address % 2**56)  # Arm lets programs put a tag in the top byte.
    finally:
        os.close(memory)


def _as_int(register: int) -> int:
    return (register + 2**31) % 2**32 - 2**31
