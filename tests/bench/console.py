"""How fast the console is in a real terminal: `python -m tests.bench.console [PART...]`.

`first` and `real` run the whole command. The others run the console over the pure rules, to measure the screen alone.
"""

import shutil
import sys
import time
from functools import partial
from statistics import median

from tests.bench.measure import pss, report, run_parts, scripted
from tests.bench.terminal import PRESSES, terminal
from tests.support.model_server import Reply
from tests.support.project import COMMAND, eventually

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("to leader")
Empty().run()
"""


def scene(name, size):
    return terminal(sys.executable, "-m", "tests.bench.console_scenes", name, str(size))


def first():
    with scripted(lambda request: "Done") as (shop, _):
        # An installed package has its bytecode, which a checkout may lack.
        environ = {**shop.environ, "PYTHONPYCACHEPREFIX": str(shop.root.parent / "bytecode")}
        environ.pop("PYTHONDONTWRITEBYTECODE", None)
        plan = shop.plan({"tasks": [{"id": "sweep", "prompt": "Go"}]})
        # A killed run would make the next blank console offer to resume it.
        apart = {**environ, "TEAMS_TUI_HOME": str(shutil.copytree(shop.home, shop.scratch / "runs"))}

        def once(command, text="to leader", *steps, env=environ):
            """Milliseconds to the first frame, and then for each key's effect."""
            began = time.perf_counter()
            with terminal(*command, cwd=shop.root, env=env) as screen:
                screen.wait_for(text)
                frame = 1000 * (time.perf_counter() - began)
                times = [frame, *(screen.took(partial(screen.press, key), effect) for key, effect in steps)]
            # A child that is still booting would slow the next one down.
            eventually(lambda: not shop.alive())
            return times

        def each():
            # A command needs the session, so `/help` shows when that is open.
            blank = once([COMMAND], "to leader", ("Я", "Я"), ("\x7f/help\r", "Main screen"))
            return *once([sys.executable, "-c", EMPTY_APP]), *blank, *once([COMMAND, "run", plan], "sweep", env=apart)

        _, *rounds = [each() for _ in range(16)]
    empty, frame, key, command, run = map(median, zip(*rounds, strict=True))
    beside = f"{frame:.0f} ms, {empty:.0f} ms"
    report("First frame, against an empty Textual app", frame / empty, "x", most=2, beside=beside)
    report("A key pressed at that moment, to its paint", key, "ms", most=100)
    report("A command typed next, to its result", command, "ms")
    report("First frame of `run`, with its tasks under way", run / empty, "x", beside=f"{run:.0f} ms")


def busy(name, size, label, limit, most_load=None):
    with scene(name, size) as screen:
        screen.wait_for("typing")
        screen.pass_time(2)
        watching, _ = screen.load(lambda: screen.pass_time(5))
        moving = screen.p95(("jk"[n % 2], f"Activity · t{1 - n % 2} ") for n in range(PRESSES))
        load, typing = screen.load(screen.typing)
    report(f"{label}: key to paint p95, typing", typing, "ms", most=limit)
    report(f"{label}: key to paint p95, selecting", moving, "ms", most=limit)
    report(f"{label}: load while typing", load, "% core", most=most_load, beside=f"{watching:.0f}% watching")


def streams():
    busy("streams", 100_000, "32 streams, 100,000 lines", 50, 35)


def tasks():
    busy("tasks", 2_000, "2,000 tasks, 32 streaming", 100)


def members():
    busy("members", 128, "128 members, 32 streaming", 100)


def idle():
    with scene("ended", 32) as screen:
        screen.wait_for("completed")
        screen.pass_time(2)
        report("Console open, all agents idle", screen.load(lambda: screen.pass_time(10))[0], "% core", most=1)


def real():
    reply = Reply("the token check runs after the redirect " * 280, chunks=5_000, delay=0.02)
    with scripted(lambda request: reply) as (shop, server):
        plan = shop.plan({"concurrency": 32, "tasks": [{"id": f"t{n}", "prompt": "Talk"} for n in range(32)]})
        with terminal(COMMAND, "run", plan, "--max-agents", "32", cwd=shop.root, env=shop.environ) as screen:
            screen.wait_for("32 working")
            while len(server.requests) < 32:
                screen.pass_time(0.5)
            screen.pass_time(2)
            load, typing = screen.load(screen.typing)
    label = "32 real agents at 50 deltas/s: key to paint p95"
    report(label, typing, "ms", most=33, beside=f"{load:.0f}% of a core")


def screens():
    """Each thing five times, with the first apart, since that one also imports what it needs."""
    for size in (20, 200):
        with scene("ended", size) as screen:
            screen.wait_for("completed")
            for what, times in _actions(screen, size):
                report(what, median(times[1:]), "ms", most=150, beside=f"{times[0]:.0f} ms the first time")


def _actions(screen, size):
    def keys(*pressed):
        for key in pressed:
            screen.press(key)
            screen.pass_time(0.25)

    def timed(key, effect, before=(), after=("\x1b",)):
        keys(*before)
        took = screen.took(partial(screen.press, key), effect)
        screen.pass_time(0.1)
        keys(*after)
        return took

    def resized(width):
        screen.pass_time(0.3)
        return screen.took(partial(screen.resize, width), f"╭(─){{{width - 2}}}╮")

    screen.pass_time(1)
    for what, *how in (
        (f"Open detail, a result of {10 * size:,} lines", "\r", "Isolation"),
        (f"Open a diff of {size} files", "d", "leeway"),
        (f"Open the timeline of {size} tasks", "t", "Timeline and cost"),
        (f"Open help over {size} tasks", "?", "Main screen"),
        (f"Open the palette over {size} tasks", "\x10", "/export"),
        (f"Open search over {size} tasks", "/", "Text to find"),
    ):
        yield what, [timed(*how) for _ in range(5)]
    keys("\t")
    oldest = ("\r", "│ step 0\\.", ("/", "step 0."), ("\x1b", "G"))
    yield f"Find the oldest of {100 * size:,} lines", [timed(*oldest) for _ in range(5)]
    yield f"Resize with {size} tasks", [resized(width) for width in (100, 150, 101, 151, 102)]


def opening():
    for count in (2_000, 20_000):
        with scene("messages", count) as screen:
            screen.wait_for("opening")
            before = pss(screen.process.pid)
            took = screen.took(lambda: None, f"Note {count}\\.")
            screen.pass_time(1)
            after = pss(screen.process.pid)
        report(f"Open a session of {count:,} team messages, to the last one shown", took, "ms")
        beside = f"{after:.0f} MiB with the code and all the records"
        report(f"Memory that the console adds for {count:,} team messages", after - before, "MiB", beside=beside)


PARTS = (first, streams, real, idle, tasks, members, screens, opening)

if __name__ == "__main__":
    run_parts(*PARTS)
