"""The fork server: imports and warms everything once, so that a child starts in milliseconds and shares the memory.

It has no thread, running loop or open connection when it forks. Each request on its control socket is the kind of
child (an API and a model), padded, with the socket for a new child attached.
"""

import gc
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module

REQUEST_BYTES = 256
_GRACE_SECONDS = 3


def serve(control: socket.socket, *, fork: bool) -> None:
    children: dict[int, int] = {}
    woken, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(waker)
    if fork:
        import_module("teams_tui.worker.child")
    kinds: set[str] = set()
    while True:
        ready, _, _ = select.select([control.fileno(), woken], [], [])
        if woken in ready:
            os.read(woken, 4096)
            _reap(children)
        if control.fileno() in ready:
            request, ends, _, _ = socket.recv_fds(control, REQUEST_BYTES, 1)
            if not request:
                break
            kind = request.decode(errors="ignore").strip()
            if fork:
                # The first of its kind does not wait for the rehearsal, which then goes on beside it.
                _prepare(kind, rehearse=kind in kinds)
                kinds.add(kind)
                pid = _fork(ends[0], [control.fileno(), woken, waker, *children.values()])
            else:
                pid = _spawn(kind, ends[0])
            children[pid] = ends[0]
    # The parent has died. Each child sees that too; any that does not leave by itself is stuck.
    while children and select.select([woken], [], [], _GRACE_SECONDS)[0]:
        os.read(woken, 4096)
        _reap(children)
    os.killpg(0, signal.SIGKILL)


def _reap(children: dict[int, int]) -> None:
    from teams_tui.worker.protocol import MESSAGES, Exited

    while children:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if not pid:
            return
        if (end := children.pop(pid, None)) is not None:
            with suppress(OSError):
                os.write(end, MESSAGES.encode(Exited(code=os.waitstatus_to_exitcode(status)), fresh=True))
            os.close(end)


def _prepare(kind: str, *, rehearse: bool) -> None:
    if rehearse:
        from teams_tui.worker.warmup import warm

        warm(kind)
    else:
        from teams_tui.worker.providers import preload

        preload(kind)
    gc.freeze()


def _fork(end: int, others: list[int]) -> int:
    if pid := os.fork():
        return pid
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for descriptor in others:
        os.close(descriptor)
    _be_child(end)
    return 0


def _spawn(kind: str, end: int) -> int:
    """macOS system libraries are not safe after a fork, so there each child starts afresh."""
    command = [sys.executable, "-P", "-m", "teams_tui.worker.fork_server", "child", kind]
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
    from teams_tui.worker import on_demand

    on_demand.install()
    mode = sys.argv[1]
    end = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if mode == "child":
        _prepare(sys.argv[2], rehearse=True)
        _be_child(end)
    else:
        serve(socket.socket(fileno=end), fork=mode == "fork")


if __name__ == "__main__":
    main()
