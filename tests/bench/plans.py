"""What reading a plan costs as it grows, and what its newer fields add. Run: python -m tests.bench.plans [PART ...]"""

import json
import tempfile
import time
import timeit
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

from teams_tui.config.home import Home
from teams_tui.config.plans.file import read_plan
from teams_tui.config.plans.resolver import Resolver
from teams_tui.schema.errors import PlanError
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.settings import Settings
from tests.bench.measure import report, run_parts, scripted


def best_ms(job):
    return 1000 * min(timeit.repeat(job, number=1, repeat=7))


def write_chain(folder, length, upstream="task"):
    tasks = (f"- {{id: task{n}, prompt: Go, dependsOn: {upstream}{n - 1}}}\n" for n in range(1, length))
    (folder / "plan.yaml").write_text("tasks:\n- {id: task0, prompt: Go}\n" + "".join(tasks))


def resolve(folder):
    environ = {"HOME": str(folder), "TEAMS_TUI_HOME": str(folder)}
    resolver = Resolver(folder, Home.locate(environ), environ, Settings(), ModelChoice(model="ollama/any"))
    with suppress(PlanError):
        resolver.resolve(read_plan(folder / "plan.yaml"))


def reading():
    with tempfile.TemporaryDirectory() as scratch:
        for label, upstream in (("valid", "task"), ("every dependency misspelt", "taks")):
            times = []
            for length in (200, 2000):
                write_chain(Path(scratch), length, upstream)
                times.append(best_ms(partial(resolve, Path(scratch))))
            report(f"Reading 2,000 tasks, {label}", times[1], "ms", beside=f"200 tasks {times[0]:.0f} ms")


def items():
    """With the command that lists them and the task that holds them, each run has 2,000 tasks."""
    names = [f"src/module_{number}.py" for number in range(1998)]
    with scripted(lambda request: "Done") as (project, _):
        project.write({"names.json": json.dumps(names)})
        listing, seconds = {"id": "list", "run": "cat names.json", "output": {"type": "array"}}, []
        written = [{"id": f"t{n}", "prompt": f"Port {name}", "dependsOn": "list"} for n, name in enumerate(names)]
        each = {"id": "each", "prompt": "Port ${{ item }}", "dependsOn": "list", "forEach": "tasks.list.data"}
        for tasks in (written, [each]):
            plan, began = (
                project.plan({"tasks": [listing, *tasks], "summarize": False, "concurrency": 8}),
                time.monotonic(),
            )
            assert project.cli("run", plan, "--json", "--max-tokens", 10**9).code == 0
            seconds.append(time.monotonic() - began)
    beside = f"{seconds[1]:.1f} s, {seconds[0]:.1f} s"
    report(
        "A forEach of 1,998 items, over as many written tasks", seconds[1] / seconds[0], "x", most=1.2, beside=beside
    )


def handoffs():
    """The three ways take turns in one chain."""
    ways, tasks, answers = ("plain", "a `when`", "an answered gate"), [{"id": "t0", "prompt": "Go"}], []
    for n in range(1, 121):
        task = {"id": f"t{n}", "prompt": "Go", "dependsOn": [f"t{n - 1}"]}
        if n % 3 == 2:
            task["when"] = f"tasks.t{n - 1}.result == 'Done'"
        elif n % 3 == 0:
            tasks.append({"id": f"g{n}", "gate": "Go on?", "dependsOn": f"t{n - 1}"})
            task["dependsOn"].append(f"g{n}")
            answers += ["--answer", f"g{n}=yes"]
        tasks.append(task)
    with scripted(lambda request: "Done") as (project, server):
        assert project.run({"tasks": tasks, "summarize": False}, *answers).code == 0
        gaps = [later.at - earlier.finished_at for earlier, later in pairwise(server.requests)]
    plain, *others = (1000 * median(gaps[way::3]) for way in range(3))
    for way, gap in zip(ways[1:], others, strict=True):
        report(
            f"Hand-off through {way}, over a plain one",
            gap / plain,
            "x",
            most=1.5,
            beside=f"{gap:.1f} ms, {plain:.1f} ms",
        )


if __name__ == "__main__":
    run_parts(reading, items, handoffs)
