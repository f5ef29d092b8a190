"""Runs, beside Pi started once a task by a bare script, against the same instant model.

Run: .ci/install-engines pi && python -m tests.bench.peer [handoff | providers | throughput | memory | commands]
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
from tests.support.model_server import Reply, call
from tests.support.project import COMMAND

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
    report("Hand-off, last reply to the dependent's first request", 1000 * gap, "ms", most=50)
    report("  Pi's start to first request, over that", theirs / gap, "x", least=10, beside=f"Pi {1000 * theirs:.0f} ms")
    report("Cold start to first request, over Pi's", ours / theirs, "x", most=3, beside=f"{1000 * ours:.0f} ms")


def providers():
    """The cold start through each provider's own SDK. Pi's is always through the same one, so this has no goal."""
    with scripted(lambda request: "Done") as (project, server):
        one = project.plan(tasks(1))
        for api, model in (("anthropic", "anthropic/claude-sonnet-4-5"), ("gemini", "google/gemini-2.5-pro")):
            project.environ |= server.environ(api)
            times = [to_first_request(server, partial(project.cli, "run", one, "--model", model)) for _ in range(5)]
            report(f"Cold start to first request, {api}", 1000 * median(times), "ms")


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
    report("32 tasks of two requests, 8 at once, from cold: Pi over ours", theirs / ours, "x", least=4, beside=beside)


def memory():
    """Each agent has used a tool and is in the middle of its second reply."""

    def script(request):
        return Reply("Working", hold=threading.Event()) if request.step else call("read", path="README.md")

    def when_live(server, count, processes):
        server.wait_for(lambda _: len(server.requests) == 2 * count, timeout=300)
        time.sleep(1)
        return pss(*(process.pid for process in processes))

    def ours(count):
        with scripted(script) as (project, server):
            app = project.start("run", project.plan(tasks(count, concurrency=count)), "--max-agents", count)
            return when_live(server, count, [app])

    with scripted(lambda request: "Done") as (project, server):
        pi, server.script = Pi(project, 32), script
        theirs = when_live(server, 32, [pi.start(home) for home in pi.homes])
    mine = ours(32)
    beside = f"{mine:.0f} MiB, Pi {theirs:.0f} MiB"
    report("PSS of the whole tree, 32 live agents: Pi over ours", theirs / mine, "x", least=2.5, beside=beside)
    report("PSS of the whole tree for each of 64 live agents", ours(64) / 64, "MiB", most=25)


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


PARTS = (handoff, providers, throughput, memory, commands)

if __name__ == "__main__":
    run_parts(*PARTS)
