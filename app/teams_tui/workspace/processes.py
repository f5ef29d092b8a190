"""No process outlives the agent, or the session, that started it. Marks are "SESSION/AGENT"."""

import subprocess
import sys
from pathlib import Path

from teams_tui.workspace.concurrency import in_thread
from teams_tui.workspace.process_tree import Tree

_WAIT_THEN_RUN = 'read -r _; true >"$0"; exec "$@"'
_CALL = "import sys; sys.path[:] = sys.argv[{end}:]; import {module} as m; m.{function}(*sys.argv[1:{end}])"

DIED = "died"
"""A file in a session's folder, touched at the moment when its process is killed."""
PUT_BACK = "put-back"
"""A file there that says what had to be put back after that."""


def python_calling(module: str, function: str, *arguments: str) -> list[str]:
    """The command that calls a function of ours in a new Python, which loads nothing from the working folder."""
    libraries = [entry for entry in sys.path if Path(entry).is_absolute() and Path(entry) != Path.cwd()]
    code = _CALL.format(module=module, function=function, end=len(arguments) + 1)
    return [sys.executable, "-I", "-c", code, *arguments, *libraries]


def tree_environment(mark: str) -> dict[str, str]:
    """The variables to add to the environment of any process started under `mark`."""
    return Tree(mark).environment


async def end_tree(mark: str, *pids: int) -> None:
    """End `pids`, their descendants and all that was started under `mark`. Cancellation does not cut this short."""
    await in_thread(Tree(mark).end, pids)


def clear_up(session_mark: str, session: str, guards: str) -> None:
    """What the watchdog does once the session's process has died."""
    Tree(session_mark).end()
    from teams_tui.workspace.sandbox.guard import finish_abandoned

    if notes := finish_abandoned(Path(guards)):
        Path(session, PUT_BACK).write_text(" ".join(notes))


class Watchdog:
    """Ends every tree of a session when it is closed, or when this process dies before that.

    It is a shell reading a pipe that only we hold, in a session of its own, so neither Ctrl-C nor a closed
    terminal reaches it. It becomes Python only when there is work to do.
    """

    def __init__(self, session_mark: str, session: Path, guards: Path) -> None:
        self._mark = session_mark
        self._session = session
        self._guards = guards
        self._shell: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Call before starting any process of the session. Only the first call does anything."""
        if self._shell is not None:
            return
        clearing_up = python_calling(__name__, "clear_up", self._mark, str(self._session), str(self._guards))
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _WAIT_THEN_RUN, str(self._session / DIED), *clearing_up],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={},
            start_new_session=True,
        )

    def close(self) -> None:
        if self._shell is not None:
            with self._shell as shell:
                Tree(self._mark).end()
                shell.kill()
            self._shell = None
