"""How fast the console is in a real terminal: `python -m tests.bench.console [first|streams|idle|tasks|members|real]`.

`first` and `real` run the whole command. The others run the console over the pure rules, to measure the screen alone.
"""

import fcntl
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
PRESSES = 100
WORDS = "the token check runs after the redirect so an expired session gets through".split()  # noqa: SIM905

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("to leader")
Empty().run()
"""


class Terminal:
    def __init__(self, process, descriptor):
        self.process, self.descriptor = psutil.Process(process.pid), descriptor

    def press(self, keys):
        os.write(self.descriptor, keys.encode())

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

    def p95(self, steps):
        """In milliseconds, from writing each key to seeing its effect."""
        times = []
        for number, (key, effect) in enumerate(steps):
            began = time.perf_counter()
            self.press(key)
            self.wait_for(effect)
            times.append(1000 * (time.perf_counter() - began))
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
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 48, 160, 0, 0))
    env = {**env, "TERM": "xterm-256color", "COLORTERM": "truecolor"}
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=cwd, env=env)
    try:
        yield Terminal(process, ours)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def scene(name):
    return terminal(sys.executable, "-m", "tests.bench.console", "--scene", name)


async def play(name):
    """The console's side of a measurement."""
    import anyio

    from teams_tui.schema.events.base import Delta
    from teams_tui.schema.events.entries import Responded
    from tests.support.rules import Driver
    from tests.support.teams import Table
    from tests.ui import scenes
    from tests.ui.stage import RulesDoor, console

    if name == "members":
        driver = Table(*(f"t{n}" for n in range(128)), max_agents=128)
    else:
        driver = Driver(max_agents=32)
        driver.start_run(*({"id": f"t{n}"} for n in range(2_000 if name == "tasks" else 32)), concurrency=32)
    for number in range(10_000 if name == "streams" else 0):
        driver.emit(Responded(agent="run_1/t0", text=f"step {number}\n" + "\n".join(WORDS[:9])))
    while name == "idle" and driver.working:
        scenes.finish(driver, driver.working[0], "Done", 0.01, 1)
    door, born = RulesDoor(driver), time.monotonic()

    async def stream():
        """100 deltas a second from each agent, and a whole response from each every 5 seconds."""
        agents, began = [a.address for a in driver.state.agents.values() if a.working][:32], anyio.current_time()
        for tick in range(sys.maxsize if agents else 0):
            word = WORDS[tick % len(WORDS)] + ("\n\n" if tick % 60 == 59 else " ")
            door.publish([Delta(agent, "text", word) for agent in agents])
            for agent in agents[tick % 500 // 15 :][:1] if tick % 500 % 15 == 0 else ():
                driver.respond(agent, " ".join(WORDS * 10), usage=scenes.spend(0.001))
            await anyio.sleep_until(began + tick / 100)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(stream)
        await console(door, clock=lambda: driver.now + time.monotonic() - born).run_async()


@contextmanager
def project(server=None):
    from tests.support.project import Project

    with tempfile.TemporaryDirectory() as folder:
        made = Project(Path(folder), server)
        # An installed package has its bytecode, which a checkout may lack.
        made.environ["PYTHONPYCACHEPREFIX"] = f"{folder}/bytecode"
        try:
            yield made
        finally:
            made.close()


def first():
    from tests.support.model_server import ModelServer
    from tests.support.project import COMMAND

    with ModelServer(lambda request: "Done") as server, project(server) as shop:

        def once(*command):
            began = time.perf_counter()
            with terminal(*command, cwd=shop.root, env=shop.environ) as screen:
                screen.wait_for("to leader")
                return time.perf_counter() - began

        _, *pairs = [(once(sys.executable, "-c", EMPTY_APP), once(COMMAND)) for _ in range(10)]
    empty, ours = map(statistics.median, zip(*pairs, strict=True))
    print(f"first frame of teams-tui: {ours:.2f} s, {ours / empty:.2f}x an empty Textual app (at most 2x)")


def busy(name, label, limit):
    with scene(name) as screen:
        screen.wait_for("typing")
        screen.pass_time(2)
        watching, _ = screen.load(lambda: screen.pass_time(5))
        moving = screen.p95(("jk"[n % 2], f"Activity · t{1 - n % 2} ") for n in range(PRESSES))
        load, typing = screen.load(screen.typing)
    print(f"{label}: key to paint p95 {typing:.0f} ms typing, {moving:.0f} ms selecting (at most {limit});", end=" ")
    print(f"{watching:.0f}% of a core, {load:.0f}% while typing")


def idle():
    with scene("idle") as screen:
        screen.wait_for("completed")
        screen.pass_time(2)
        print(f"idle: {screen.load(lambda: screen.pass_time(10))[0]:.1f}% of a core (under 1)")


def real():
    from tests.support.model_server import ModelServer, Reply
    from tests.support.project import COMMAND

    reply = Reply(" ".join(WORDS * 150), chunks=2_000, delay=0.05)
    with ModelServer(lambda request: reply) as server, project(server) as shop:
        plan = shop.plan({"concurrency": 32, "tasks": [{"id": f"t{n}", "prompt": "Talk"} for n in range(32)]})
        with terminal(COMMAND, "run", plan, "--max-agents", "32", cwd=shop.root, env=shop.environ) as screen:
            screen.wait_for("32 working")
            while len(server.requests) < 32:
                screen.pass_time(0.5)
            screen.pass_time(2)
            load, typing = screen.load(screen.typing)
    print(f"32 real children at 20 deltas/s: key to paint p95 {typing:.0f} ms (at most 100); {load:.0f}% of a core")


LINES = {
    "first": first,
    "streams": lambda: busy("streams", "32 streams of 100 deltas/s, 100,000 lines (at most 35% of a core)", 50),
    "idle": idle,
    "tasks": lambda: busy("tasks", "2,000 tasks, 32 streaming", 100),
    "members": lambda: busy("members", "128 members, 32 streaming", 100),
    "real": real,
}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--scene"]:
        import anyio

        anyio.run(play, sys.argv[2])
    else:
        for line in sys.argv[1:] or LINES:
            LINES[line]()
