"""Filters on the system calls that Landlock does not judge. They bind the calling thread and what it starts."""

import ctypes
import errno
import platform
import socket
import struct
from collections.abc import Iterable

from teams_tui.workspace.sandbox.kernel import call

_INSTRUCTION_BYTES = 8

# For each processor: the kernel's name for it, and the numbers of `socket`, `socketpair` and `seccomp`.
_MACHINES = {"x86_64": (0xC000003E, 41, 53, 317), "aarch64": (0xC00000B7, 198, 199, 277)}
_IO_URING_SETUP = 425
_X32_CALLS = 0x40000000
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _MACHINE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _FAIL_WITH, _NOTIFY = 0x7FFF0000, 0x00050000, 0x7FC00000
_SET_FILTER = 1
_NEW_LISTENER, _NOT_INTERRUPTED = 1 << 3, 1 << 5
_SOCKET_KIND = 0xF
_AF_NETLINK = 16


def is_supported() -> bool:
    return platform.machine() in _MACHINES


def filter_sockets(*, network: bool, unix_sockets: bool) -> None:
    """Landlock alone tells connections apart only by their port."""
    machine, making_one, making_pair, _ = _MACHINES[platform.machine()]
    no_such_call, unreachable = _return(_FAIL_WITH | errno.ENOSYS), _return(_FAIL_WITH | errno.ENETUNREACH)
    # Netlink only lists the machine's interfaces, which Node does when it starts a worker.
    families = [_AF_NETLINK, *([socket.AF_UNIX] if unix_sockets else [])]
    families += [socket.AF_INET, socket.AF_INET6] if network else []
    one = _step(_LOAD, _FIRST_ARGUMENT) + b"".join(_if(family, _return(_ALLOW)) for family in families) + unreachable
    # One of a pair of datagram sockets can still send to any address.
    pair = _step(_LOAD, _SECOND_ARGUMENT) + _step(_AND, _SOCKET_KIND)
    pair += _if(socket.SOCK_STREAM, _return(_ALLOW)) + _if(socket.SOCK_SEQPACKET, _return(_ALLOW)) + unreachable
    _install(
        [
            # Programs for another processor, and io_uring, make sockets by other calls.
            _step(_LOAD, _MACHINE) + _step(_IF_EQUAL, machine, 1, 0) + no_such_call,
            _step(_LOAD, _NUMBER) + _step(_IF_AT_LEAST, _X32_CALLS, 0, 1) + no_such_call,
            _if(_IO_URING_SETUP, no_such_call),
            _if(making_one, one),
            b"" if unix_sockets else _if(making_pair, pair),
            _return(_ALLOW),
        ]
    )


def hand_over(judged: Iterable[int], unsupported: Iterable[int]) -> list[int]:
    """Returns the descriptor on which the `judged` calls wait for an answer, if we can have one."""
    try:
        return [_install(_sorting(judged, _NOTIFY, unsupported), _NEW_LISTENER | _NOT_INTERRUPTED)]
    except OSError as error:
        if error.errno == errno.EBUSY:  # A process can have one listener, and some containers have taken it.
            return []
        raise


def refuse(calls: Iterable[int], unsupported: Iterable[int]) -> None:
    _install(_sorting(calls, _FAIL_WITH | errno.EPERM, unsupported))


def _sorting(calls: Iterable[int], verdict: int, unsupported: Iterable[int]) -> list[bytes]:
    steps = [_step(_LOAD, _NUMBER), *(_if(number, _return(verdict)) for number in calls)]
    steps += (_if(number, _return(_FAIL_WITH | errno.EOPNOTSUPP)) for number in unsupported)
    return [*steps, _return(_ALLOW)]


def _install(steps: list[bytes], flags: int = 0) -> int:
    code = b"".join(steps)
    held = ctypes.create_string_buffer(code)
    header = struct.pack("HP", len(code) // _INSTRUCTION_BYTES, ctypes.addressof(held))
    return call("syscall", _MACHINES[platform.machine()][3], _SET_FILTER, flags, header)


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, skip_if_true, skip_if_false, value)


def _return(verdict: int) -> bytes:
    return _step(_RETURN, verdict)


def _if(value: int, steps: bytes) -> bytes:
    return _step(_IF_EQUAL, value, 0, len(steps) // _INSTRUCTION_BYTES) + steps
