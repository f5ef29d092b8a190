"""The demo and `attach` in a real terminal."""

import os
import pty
import select
import termios
import threading
from contextlib import contextmanager, suppress

from tests.support.model_server import Reply
from tests.support.project import eventually


class Terminal:
    def __init__(self, ours, process):
        self.ours, self.process, self.shown = ours, process, b""

    def read(self):
        with suppress(OSError):  # The program has closed its end.
            while select.select([self.ours], [], [], 0)[0] and (data := os.read(self.ours, 1 << 16)):
                self.shown += data
        return self.shown.decode(errors="replace")

    def shows(self, text):
        eventually(lambda: text in self.read())

    def press(self, keys):
        os.write(self.ours, keys.encode())

    def status(self):
        eventually(lambda: self.read() and self.process.poll() is not None)
        assert "Traceback" not in self.read()
        return self.process.returncode


@contextmanager
def terminal(project, *words):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 140))
    project.environ["TERM"] = "xterm-256color"
    process = project.start(*words, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
    os.close(theirs)
    try:
        yield Terminal(ours, process)
    finally:
        os.close(ours)


def test_the_demo_is_labelled_and_leaves_nothing_when_it_is_cut_short(project, tmp_path):
    (tmp_path / "temp").mkdir()
    project.environ["TMPDIR"] = str(tmp_path / "temp")
    with terminal(project, "demo") as screen:
        screen.shows("DEMO: scripted model")
        screen.shows("triage")
        screen.process.terminate()
        assert screen.status() == 130
        assert "repository is deleted" in screen.read() and "teams-tui resume" not in screen.read()
    eventually(lambda: not project.alive())
    assert not list((tmp_path / "temp").iterdir())


def test_leaving_an_attached_console_stops_nothing_and_an_ending_is_shown(project, server):
    server.script = lambda request: Reply("Working", hold=threading.Event())
    project.run({"tasks": [{"id": "sweep", "prompt": "Do it"}]}, "--detach")
    with terminal(project, "attach") as screen:
        screen.shows("sweep")
        screen.press("q")
        assert screen.status() == 0 and "stops nothing" in screen.read()
    with terminal(project, "attach") as screen:
        screen.shows("sweep")
        assert project.cli("stop").code == 0
        screen.shows("Stopped: it was ended with")
        screen.press("q")
        assert screen.status() == 0 and "has ended" in screen.read()
