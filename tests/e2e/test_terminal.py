"""The console, the demo and `attach` in a real terminal."""

import os
import pty
import re
import select
import signal
import termios
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.e2e.test_runs import BUG, REVIEW_FIX_VERIFY, review_fix_verify
from tests.support.model_server import Reply, call
from tests.support.project import eventually, task_of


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


def test_what_is_typed_before_the_first_frame_reaches_the_leader(project, server):
    server.script = lambda request: "On it"
    with terminal(project, "--max-cost", "3") as screen:
        screen.press("Fix the login")
        screen.shows("What shall we work on?")
        screen.press("\r")
        screen.shows("On it")
        assert "of $3" in screen.read() and "of $10" not in screen.read()
        screen.press("\x11\x11")
        screen.status()
    assert "Fix the login" in server.requests[0].last


@pytest.mark.parametrize("keys", ["\r", "\x1b[A", "\x1b[<35;5;5M"], ids=["enter", "up", "mouse"])
def test_input_that_waits_for_the_session_does_not_hold_it_up(project, keys):
    with terminal(project) as screen:
        screen.press(f"{keys}Ж")
        screen.shows("What shall we work on?")
        eventually(lambda: "Ж" in screen.read().partition("What shall we work on?")[2])
        screen.press("\x11\x11")
        assert screen.status() == 0


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGHUP, "\x03"])
def test_leaving_at_the_first_frame_restores_the_terminal_and_keeps_no_session(project, end):
    with terminal(project) as screen:
        screen.shows("What shall we work on?")
        screen.press(end) if isinstance(end, str) else screen.process.send_signal(end)
        assert screen.status() == 0
        assert "\x1b[?1049l" in screen.read() and termios.tcgetattr(screen.ours)[3] & termios.ECHO
    eventually(lambda: not project.alive())
    assert not list(Path(project.environ["TEAMS_TUI_HOME"]).glob("state/sessions/*/*"))


def test_a_diff_on_a_terminal_hides_nothing_and_is_not_obeyed(project, server):
    content = "\tok = 1 \u202e# \x1b[8mhidden\n"
    server.script = lambda request: "Done" if request.step else call("write", path="a.py", content=content)
    project.run({"tasks": [{"id": "a", "prompt": "Go", "access": "write"}]})
    with terminal(project, "diff") as screen:
        assert screen.status() == 0
        assert "+\tok = 1 \\u202e# \\x1b[8mhidden" in screen.read()


def status_of(project, task):
    return project.cli("show", "--json").json["tasks"][task]["status"]


def test_review_fix_verify_changes_a_file_from_the_console(project, server):
    server.script = review_fix_verify
    project.commit(BUG)
    with terminal(project, "run", project.plan(REVIEW_FIX_VERIFY)) as screen:
        screen.shows("Reviewed, fixed and checked.")
        eventually(lambda: screen.read() and project.cli("show", "--json").json["status"] == "completed")
        screen.press("q")
        assert screen.status() == 0
    assert "bool(token)" in project.read("src/auth.py")


def test_x_cancels_one_task_and_what_is_typed_to_another_is_in_its_next_request(project, server):
    go = threading.Event()

    def script(request):
        if task_of(request) == "a":
            return call("bash", command="sleep 1000")
        return request.last if request.step else Reply("Looking", hold=go)

    server.script = script
    plan = {"summarize": False, "tasks": [{"id": "a", "prompt": "Go"}, {"id": "b", "prompt": "Go"}]}
    with terminal(project, "run", project.plan(plan)) as screen:
        screen.shows("Looking")
        eventually(lambda: screen.read() and project.alive("sleep"))
        screen.press("x")
        eventually(lambda: screen.read() and status_of(project, "a") == "cancelled")
        assert not project.alive("sleep")
        screen.press("i")
        screen.shows("new line")
        screen.press("@b Also cover logout\r")
        screen.shows("queued")
        go.set()
        eventually(lambda: screen.read() and status_of(project, "b") == "completed")
    assert "Also cover logout" in server.requests[-1].last


def test_an_input_method_is_not_asked_to_send_its_text_as_keys_and_ctrl_z_suspends(project):
    with terminal(project) as screen:
        screen.shows("What shall we work on?")
        assert re.findall(r"\x1b\[>(\d+)u", screen.read()) == ["1"]
        screen.press("\x1a")
        eventually(lambda: screen.read() and psutil.Process(screen.process.pid).status() == psutil.STATUS_STOPPED)
        screen.shows("\x1b[?1049l")
        screen.process.send_signal(signal.SIGCONT)
        eventually(lambda: screen.read().count("\x1b[>1u") == 2)
        project.git("checkout", "-q", "-b", "elsewhere")
        screen.shows("(elsewhere)")
        screen.press("\x11")
        assert screen.status() == 0


def test_an_answer_that_arrives_all_at_once_is_sent_whole(project, server):
    server.script = lambda request: "Noted" if request.step else call("ask_user", question="Which colour?")
    with terminal(project, "ask", "Paint it") as screen:
        screen.shows("1 needs you")
        screen.press("\x12")
        screen.shows("1 waiting")
        screen.press("A quiet sky blue\r")
        assert server.wait_for(lambda request: request.step).results == ["The user answered: A quiet sky blue"]
