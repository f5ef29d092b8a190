"""What reading a plan costs as it grows. Run: python -m tests.bench.plans"""

import tempfile
import timeit
from contextlib import suppress
from functools import partial
from pathlib import Path

from teams_tui.config.home import Home
from teams_tui.config.plans.file import read_plan
from teams_tui.config.plans.resolver import Resolver
from teams_tui.schema.errors import PlanError
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.settings import Settings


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


def main(folder):
    for label, upstream in (("valid", "task"), ("every dependency misspelt", "taks")):
        times = []
        for length in (200, 2000):
            write_chain(folder, length, upstream)
            times.append(best_ms(partial(resolve, folder)))
        print(f"{label}: 200 tasks {times[0]:.0f} ms, 2,000 tasks {times[1]:.0f} ms, {times[1] / times[0]:.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
