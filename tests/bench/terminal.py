"""A program in a pseudo-terminal of 160 by 48, with keys going in and paints coming out."""

import fcntl
import os
import pty
import re
import select
import signal
import statistics
import struct
import subprocess
import termios
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
PRESSES = 100


def _set_size(descriptor, width):
    fcntl.ioctl(descriptor, termios.TIOCSWINSZ, struct.pack("4H", 48, width, 0, 0))


class Terminal:
    def __init__(self, process, descriptor):
        self.process, self.descriptor = psutil.Process(process.pid), descriptor

    def press(self, keys):
        os.write(self.descriptor, keys.encode())

    def resize(self, width):
        _set_size(self.descriptor, width)
        self.process.send_signal(signal.SIGWINCH)

    def read(self, seconds):
        return os.read(self.descriptor, 1 << 20) if select.select([self.descriptor], [], [], seconds)[0] else b""

    def wait_for(self, pattern, timeout=120):
        seen, deadline = b"", time.monotonic() + timeout
        while not re.search(pattern.encode(), re.sub(rb"\x1b\[[0-9;]*m", b"", seen)):
            assert time.monotonic() < deadline, f"{pattern!r} never showed"
            seen = seen[-2_000:] + self.read(0.1)

    def pass_time(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.read(left)

    def load(self, action):
        """The percentage of a core used during `action`, and what it returns."""
        began, used = time.monotonic(), sum(self.process.cpu_times()[:2])
        result = action()
        return 100 * (sum(self.process.cpu_times()[:2]) - used) / (time.monotonic() - began), result

    def took(self, action, effect):
        """In milliseconds, from doing `action` to seeing `effect`."""
        began = time.perf_counter()
        action()
        self.wait_for(effect)
        return 1000 * (time.perf_counter() - began)

    def p95(self, steps):
        """In milliseconds, from writing each key to seeing its effect."""
        times = []
        for number, (key, effect) in enumerate(steps):
            times.append(self.took(partial(self.press, key), effect))
            self.pass_time(0.08 + number % 7 / 100)
        return statistics.quantiles(times, n=20)[-1]

    def typing(self):
        self.press("l")
        self.pass_time(0.3)
        # Letters that show nowhere else on the screen.
        text = "".join(chr(0x410 + number % 32) for number in range(PRESSES))
        return self.p95((letter, text[: number + 1]) for number, letter in enumerate(text))


@contextmanager
def terminal(*command, cwd=ROOT, env=os.environ):
    ours, theirs = pty.openpty()
    _set_size(theirs, 160)
    env = {**env, "TERM": "xterm-256color", "COLORTERM": "truecolor"}
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=cwd, env=env)
    try:
        yield Terminal(process, ours)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
