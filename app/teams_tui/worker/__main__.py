"""A child. Its argument is its socket; each line of its input names an API that it will soon need."""

import gc
import os
import socket
import sys
import threading


def _load_ahead() -> None:
    from teams_tui.schema.endpoint import LIBRARY
    from teams_tui.worker.providers import load

    for line in sys.stdin:
        if (api := line.strip()) != LIBRARY:
            load(api)
    # The parent has gone. This works even if the loop is stuck.
    os._exit(0)


def main() -> None:
    # Imports make no garbage worth looking for. `load` turns it on again.
    gc.disable()
    gc.set_threshold(20_000)
    from teams_tui.worker.child import run

    threading.Thread(target=_load_ahead, daemon=True).start()
    run(socket.socket(fileno=int(sys.argv[1])))


if __name__ == "__main__":
    main()
