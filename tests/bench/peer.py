"""Runs, beside Pi started once a task by a bare script, against the same instant model.

Run: .ci/install-engines pi && python -m tests.bench.peer [handoff | providers | throughput | memory | ...]
"""

import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from queue import SimpleQueue
from statistics import median

from tests.bench.measure import pss, report, run_parts, scripted
from tests.support.model_server import Call, Reply, call
from tests.support.project import COMMAND, task_of

PROGRAMS = Path(os.environ.get("TEAMS_TUI_TEST_ENGINES") or Path(__file__).parents[2] / ".engines") / "bin"


class Pi:
    """Each of `count` has a home of its own, used once before, since Pis that share one fight over its lock."""

    def __init__(self, project, count):
        if not (PROGRAMS / "pi").exists():
            sys.exit("Pi is the baseline. Install it with .ci/install-engines pi")
        self.project, self.homes = project, [project.scratch / f"pi{number}" for number in range(count)]
        provider = {"baseUrl": f"{project.server.url}/v1", "api": "openai-completions", "apiKey": "dummy"}
        for home in self.homes:
            (home / ".pi/agent").mkdir(parents=True)
            (home / ".pi/agent/models.json").write_text(
                json.dumps({"providers": {"mock": {**provider, "models": [{"id": "m"}]}}})
            )
            self.run(home)
        project.server.requests.clear()

    def start(self, home):
        environ = {
            "HOME": str(home),
            "PATH": f"{PROGRAMS}:{os.defpath}",
            "PI_OFFLINE": "1",
            "PI_SKIP_VERSION_CHECK": "1",
        }
        command = [PROGRAMS / "pi", "--print", "--no-session", "--no-extensions", "--model", "mock/m", "Go"]
        process = subprocess.Popen(
            command, cwd=self.project.root, env=environ, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        )
        self.project.processes.append(process)
        return process

    def run(self, home):
        assert self.start(home).wait() == 0


def tasks(count, *, chained=False, **fields):
    each = [{"id": f"t{n}", "prompt": "Go", "dependsOn": [f"t{n - 1}"] * (chained and n > 0)} for n in range(count)]
    return {"tasks": each, "summarize": False, **fields}


def to_first_request(server, run):
    server.requests.clear()
    began = time.monotonic()
    run()
    return server.requests[0].at - began


def handoff():
    with scripted(lambda request: "Done") as (project, server):
        pi, one = Pi(project, 1), project.plan(tasks(1))
        pairs = [
            (
                to_first_request(server, lambda: pi.run(pi.homes[0])),
                to_first_request(server, lambda: project.cli("run", one)),
            )
            for _ in range(7)
        ]
        theirs, ours = map(median, zip(*pairs, strict=True))
        server.requests.clear()
        assert project.run(tasks(41, chained=True)).code == 0
        gap = median(later.at - earlier.finished_at for earlier, later in pairwise(server.requests))
    report("Hand-off, last reply to the dependent's first request", 1000 * gap, "ms")
    report("  Pi's start to first request, over that", theirs / gap, "x", least=40, beside=f"Pi {1000 * theirs:.0f} ms")
    report("Cold start to first request, over Pi's", ours / theirs, "x", beside=f"{1000 * ours:.0f} ms")


def providers():
    """The cold start through each provider's own SDK, beside importing no more than the model library and that SDK."""
    models = {"openai-chat": "openai/m", "anthropic": "anthropic/claude-sonnet-4-5", "gemini": "google/gemini-2.5-pro"}
    with scripted(lambda request: "Done") as (project, server):
        one = project.plan(tasks(1))

        def bare(sdk):
            began = time.monotonic()
            code = f"import os, pydantic_ai.models.{sdk}, pydantic_ai.providers.{sdk}; os._exit(0)"
            subprocess.run([sys.executable, "-c", code], env=project.environ, check=True)
            return time.monotonic() - began

        for api, model in models.items():
            project.environ |= server.environ(api)
            run = partial(project.cli, "run", one, "--model", model)
            pairs = [(bare(model.partition("/")[0]), to_first_request(server, run)) for _ in range(7)]
            floor, ours = map(median, zip(*pairs, strict=True))
            beside = f"{1000 * ours:.0f} ms, {1000 * floor:.0f} ms"
            report(
                f"Cold start to first request over the bare import, {api}", ours / floor, "x", most=1.2, beside=beside
            )


def throughput():
    with scripted(lambda request: "Done" if request.step else call("read", path="README.md")) as (project, server):
        pi, free = Pi(project, 8), SimpleQueue()
        for home in pi.homes:
            free.put(home)

        def one_pi(_):
            pi.run(home := free.get())
            free.put(home)

        def all_pis():
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(one_pi, range(32)))

        def timed(run):
            server.requests.clear()
            began = time.monotonic()
            run()
            assert len(server.requests) == 64
            return time.monotonic() - began

        pairs = [(timed(all_pis), timed(lambda: project.run(tasks(32, concurrency=8)))) for _ in range(3)]
    theirs, ours = map(median, zip(*pairs, strict=True))
    beside = f"{ours:.2f} s, Pi {theirs:.2f} s"
    report("32 tasks of two requests, 8 at once, from cold: Pi over ours", theirs / ours, "x", least=7, beside=beside)


def memory():
    """Each agent has used a tool and is in the middle of its second reply."""

    def script(request):
        return Reply("Working", hold=threading.Event()) if request.step else call("read", path="README.md")

    def when_live(server, count, processes):
        server.wait_for(lambda _: len(server.requests) == 2 * count, timeout=300)
        time.sleep(1)
        return pss(*(process.pid for process in processes))

    def ours(count, plan=None):
        with scripted(script) as (project, server):
            app = project.start("run", project.plan(plan or tasks(count, concurrency=count)), "--max-agents", count)
            return when_live(server, count, [app])

    with scripted(lambda request: "Done") as (project, server):
        pi, server.script = Pi(project, 32), script
        theirs = when_live(server, 32, [pi.start(home) for home in pi.homes])
    mine = ours(32)
    beside = f"{mine:.0f} MiB, Pi {theirs:.0f} MiB"
    report("PSS of the whole tree, 32 live agents: Pi over ours", theirs / mine, "x", least=10, beside=beside)
    one, team = ours(1), {"objective": "Talk", "members": [{"id": f"m{n}"} for n in range(128)]}
    for label, many in (("256 live agents", ours(256)), ("128 live members", ours(128, team))):
        report(
            f"PSS with {label}, over that with one", many / one, "x", most=3, beside=f"{many:.0f} MiB, {one:.0f} MiB"
        )


def conversation():
    """Each request carries all that came before, so its cost may grow with its size, but no faster."""

    def script(request):
        return call("read", path="page.txt") if request.step < 500 else "Done"

    with scripted(script) as (project, server):
        project.write({"page.txt": "a line of ordinary text in a file\n" * 10})
        assert project.run({"tasks": [{"id": "a", "prompt": "Go", "turnBudget": 600}]}).code == 0
    gaps = [1000 * (later.at - earlier.finished_at) for earlier, later in pairwise(server.requests)]
    early, middle, late = (median(gaps[at - 10 : at + 10]) for at in (10, 250, 490))
    beside = f"{early:.0f}, {middle:.0f} and {late:.0f} ms at the 10th, 250th and 490th"
    report("500 requests: a step's time at the end, over that at half", late / middle, "x", most=2, beside=beside)


def streaming():
    """A stream has kept up if the request after it comes soon after its last piece was sent."""
    reply = Reply("the token check " * 250, chunks=250, delay=0.02, calls=[Call("ls")])
    for count, most in ((32, 250), (64, None), (128, None), (192, None)):
        with scripted(lambda request: "Done" if request.step else reply) as (project, server):
            assert project.run(tasks(count, concurrency=count), "--max-agents", count).code == 0
        ends = {task_of(request): request.finished_at for request in server.requests if not request.step}
        lag = max(request.at - ends[task_of(request)] for request in server.requests if request.step)
        report(f"{count} streams of 50 deltas/s for 5 s: the furthest behind", 1000 * lag, "ms", most=most)


def commands():
    with scripted(lambda request: "Done") as (project, _):
        plan = project.plan(tasks(3, chained=True))
        for _ in range(3):
            project.cli("run", plan)
        lines = {
            "floor": [sys.executable, "-c", "import pydantic, yaml; from pydantic import BaseModel"],
            **{words[0]: [COMMAND, *words] for words in (["--help"], ["check", plan], ["agents"], ["sessions"])},
        }

        def timed(command):
            began = time.monotonic()
            subprocess.run(command, cwd=project.root, env=project.environ, stdout=subprocess.DEVNULL, check=True)
            return 1000 * (time.monotonic() - began)

        rounds = [[timed(command) for command in lines.values()] for _ in range(15)]
    floor, *times = map(median, zip(*rounds, strict=True))
    for name, took in zip(list(lines)[1:], times, strict=True):
        report(
            f"`{name}`", took, "ms", most=round(1.5 * floor + 100), beside=f"importing pydantic and yaml {floor:.0f} ms"
        )


PARTS = (handoff, providers, throughput, memory, conversation, streaming, commands)

if __name__ == "__main__":
    run_parts(*PARTS)
