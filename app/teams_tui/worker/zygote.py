"""The fork server: imports and warms everything once, so that a child starts in milliseconds and shares the memory.

It has no thread, running loop or open connection when it forks. Each request on its control socket is the name of
an API, padded, with the socket for a new child attached.
"""

import gc
import os
import select
import signal
import socket
import sys
from contextlib import suppress

REQUEST_BYTES = 32
_GRACE_SECONDS = 3


def serve(control: socket.socket, *, fork: bool) -> None:
    children: dict[int, int] = {}
    woken, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(waker)
    if fork:
        _warm(None)
    while True:
        ready, _, _ = select.select([control.fileno(), woken], [], [])
        if woken in ready:
            os.read(woken, 4096)
            _reap(children)
        if control.fileno() in ready:
            request, ends, _, _ = socket.recv_fds(control, REQUEST_BYTES, 1)
            if not request:
                break
            api = request.decode().strip()
            pid = _fork(api, ends[0], [control.fileno(), woken, waker, *children.values()]) if fork else None
            children[pid or _spawn(api, ends[0])] = ends[0]
    # The parent has died. Each child sees that too; any that does not leave by itself is stuck.
    while children and select.select([woken], [], [], _GRACE_SECONDS)[0]:
        os.read(woken, 4096)
        _reap(children)
    os.killpg(0, signal.SIGKILL)


def _reap(children: dict[int, int]) -> None:
    while children:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if not pid:
            return
        if (end := children.pop(pid, None)) is not None:
            with suppress(OSError):
                os.write(end, b'\0Exited {"code": %d}\n' % os.waitstatus_to_exitcode(status))
            os.close(end)


def _warm(api: str | None) -> None:
    from teams_tui.worker.warmup import warm

    if api:
        warm(api)
    gc.freeze()


def _fork(api: str, end: int, others: list[int]) -> int:
    _warm(api)
    if pid := os.fork():
        return pid
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for descriptor in others:
        os.close(descriptor)
    _be_child(end)
    return 0


def _spawn(api: str, end: int) -> int:
    """macOS system libraries are not safe after a fork, so there each child starts afresh."""
    command = [sys.executable, "-P", "-m", "teams_tui.worker.zygote", "child", api]
    os.set_inheritable(end, False)
    return os.posix_spawn(sys.executable, command, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, end, 0)])


def _be_child(end: int) -> None:
    code = 1
    try:
        from teams_tui.worker.child import run

        gc.enable()
        run(socket.socket(fileno=end))
        code = 0
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
    finally:
        os._exit(code)


def main() -> None:
    # Collecting would only dirty pages that the children could have shared.
    gc.disable()
    mode = sys.argv[1]
    end = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if mode == "child":
        _warm(sys.argv[2])
        _be_child(end)
    else:
        serve(socket.socket(fileno=end), fork=mode == "fork")


if __name__ == "__main__":
    main()
