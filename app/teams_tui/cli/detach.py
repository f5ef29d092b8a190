"""`--detach`. The process forks before it loads anything, and the child keeps the terminal until work has started."""

import os
import sys
from pathlib import Path

from teams_tui.cli.exit_status import ENDED_OTHERWISE, OK
from teams_tui.cli.output import note, say, say_json

LOG = "background.log"


class Detaching:
    """Only the child returns from making one. The parent exits: with 0 on `leave`, else as the child did."""

    def __init__(self) -> None:
        waiting, self._left = os.pipe()
        if child := os.fork():
            os.close(self._left)
            if os.read(waiting, 1):
                os._exit(OK)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            os._exit(status if status > 0 else ENDED_OTHERWISE)
        os.close(waiting)

    def leave(self, folder: Path, *, as_json: bool) -> None:
        """Print the session's id, and go on out of the terminal's reach."""
        id = folder.name
        if as_json:
            say_json({"session": id})
        else:
            say(id)
        sys.stdout.flush()
        note(f"Running in the background. Watch it with `teams-tui attach {id}`; stop it with `teams-tui stop {id}`.")
        os.setsid()
        with Path(os.devnull).open("r+b") as nothing, (folder / LOG).open("ab") as log:
            for file, descriptor in ((nothing, 0), (nothing, 1), (log, 2)):
                os.dup2(file.fileno(), descriptor)
        os.write(self._left, b".")
        os.close(self._left)
