"""The C library's calls that Python has no function for."""

import ctypes
import functools
import os


def call(function: str, *arguments: int | bytes) -> int:
    result: int = getattr(_libc(), function)(*[ctypes.c_long(a) if isinstance(a, int) else a for a in arguments])
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result


@functools.cache
def _libc() -> ctypes.PyDLL:
    # PyDLL keeps the interpreter's lock: winning it back from a busy console after each short call would take minutes.
    return ctypes.PyDLL(None, use_errno=True)
