"""The processes that built-in agents share. This imports next to nothing, so that one can start before all else."""

import os
import resource
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress

_STDERR_BYTES = 16_000
# The most that macOS grants. It starts a process with 256, and each agent needs a few.
_OPEN_FILES = 10_240
_FOR_ONE_PROVIDER = ("_KEY", "_TOKEN", "_SECRET", "_CUSTOM_HEADERS", "_ORG_ID", "_PROJECT_ID")


def _allow_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < (wanted := _OPEN_FILES if hard < 0 else min(hard, _OPEN_FILES)):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class ChildProcess:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.socket, theirs = socket.socketpair()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            # Neither -P nor this folder lets anything be imported from the user's project.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "teams_tui.worker", str(theirs.fileno())],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=self._stderr,
                pass_fds=[theirs.fileno()],
                cwd="/",
                env=environ,
                start_new_session=True,
            )
        self.pid = self._process.pid
        self.is_closed = False

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def load(self, api: str) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{api}\n".encode())

    def kill(self) -> None:
        self._process.send_signal(signal.SIGKILL)

    def close(self) -> tuple[int, str]:
        """Ends it. Returns its status, which is negative for a signal, and the end of its standard error."""
        self.is_closed = True
        self.kill()
        with self._process, self._stderr, self.socket:
            end = os.fstat(self._stderr.fileno()).st_size
            said = os.pread(self._stderr.fileno(), _STDERR_BYTES, max(0, end - _STDERR_BYTES))
        return self._process.returncode, said.decode(errors="replace")


class Children:
    """Starts them, one ahead of need if asked, and ends them all at the last."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        # An agent is given what its own provider needs. An SDK must not find more by itself, and send it to another.
        self._environ = {name: value for name, value in environ.items() if not name.endswith(_FOR_ONE_PROVIDER)}
        self._environ |= {"PYDANTIC_AI_NO_BANNER": "1", "PYDANTIC_AI_NO_VERSION_CHECK": "1", "PYTHONWARNINGS": "ignore"}
        for name in ("all_proxy", "ALL_PROXY"):  # As GNOME and proxy apps write it.
            if self._environ.get(name, "").startswith("socks://"):
                self._environ[name] = self._environ[name].replace("socks", "socks5", 1)
        self._all: list[ChildProcess] = []
        self._ahead: ChildProcess | None = None
        _allow_open_files()

    def start(self) -> None:
        """Unless one is running."""
        if all(child.is_closed for child in self._all):
            self._ahead = self.take()

    def prepare(self, api: str) -> None:
        """Have that provider's SDK loaded."""
        self.start()
        for child in self._all:
            if not child.is_closed:
                child.load(api)

    def take(self) -> ChildProcess:
        """One that nobody has used."""
        child, self._ahead = self._ahead, None
        if not child:
            self._all.append(child := ChildProcess(self._environ))
        return child

    def __enter__(self) -> "Children":
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._all:
            if not child.is_closed:
                child.close()
