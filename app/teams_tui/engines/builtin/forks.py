"""The parent's side of the fork server. It imports next to nothing, so that it can start before everything else."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

from teams_tui.worker.fork_server import REQUEST_BYTES

_SPARES = 2
_STDERR_BYTES = 16_000


class Forks:
    """Hands out sockets to fresh built-in children, and keeps a few started ahead of need."""

    def __init__(self, environ: Mapping[str, str], *, fork: bool = sys.platform == "linux") -> None:
        # A child is given the one key it needs; an SDK must not find another by itself.
        self._environ = {name: value for name, value in environ.items() if not name.endswith(("_KEY", "_TOKEN"))}
        self._environ |= {"PYDANTIC_AI_NO_BANNER": "1", "PYDANTIC_AI_NO_VERSION_CHECK": "1", "PYTHONWARNINGS": "ignore"}
        self._mode = "fork" if fork else "spawn"
        self._server: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._spares: dict[str, deque[socket.socket]] = {}
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115

    def start(self) -> socket.socket:
        """Boot the server unless it is up. Returns its control socket."""
        if not self._server or self._server[0].poll() is not None:
            self._forget()
            ours, theirs = socket.socketpair()
            with theirs:
                # Neither -P nor this folder lets anything be imported from the user's project.
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "teams_tui.worker.fork_server", self._mode],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=self._stderr,
                    cwd="/",
                    env=self._environ,
                    start_new_session=True,
                )
            self._server = (process, ours)
        return self._server[1]

    def prepare(self, api: str, model: str) -> deque[socket.socket]:
        """Have children for this model waiting."""
        control, kind = self.start(), f"{api} {model}"
        spares = self._spares.setdefault(kind, deque())
        while len(spares) < _SPARES:
            ours, theirs = socket.socketpair()
            with theirs:
                socket.send_fds(control, [kind.encode()[:REQUEST_BYTES].ljust(REQUEST_BYTES)], [theirs.fileno()])
            spares.append(ours)
        return spares

    def take(self, api: str, model: str) -> socket.socket:
        return self.prepare(api, model).popleft()

    def stderr(self) -> str:
        """The end of what the server and its children have written there."""
        end = os.fstat(self._stderr.fileno()).st_size
        return os.pread(self._stderr.fileno(), _STDERR_BYTES, max(0, end - _STDERR_BYTES)).decode(errors="replace")

    def __enter__(self) -> "Forks":
        return self

    def __exit__(self, *_: object) -> None:
        if self._server:
            with suppress(ProcessLookupError):
                os.killpg(self._server[0].pid, signal.SIGKILL)
            self._server[0].wait()
        self._forget()
        self._stderr.close()

    def _forget(self) -> None:
        for spares in self._spares.values():
            while spares:
                spares.pop().close()
        if self._server:
            self._server[1].close()
            self._server = None
