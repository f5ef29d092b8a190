"""What the sandbox adds to a command. Run with `uv run python -m tests.bench.sandbox`."""

import statistics
import tempfile
import time
from pathlib import Path

import anyio

from teams_tui.workspace.processes import end_tree
from teams_tui.workspace.sandbox import bubblewrap, landlock
from tests.support.sandbox import put, sandbox_for, sh

ROUNDS = 60
GOAL_MS = 15


async def milliseconds(work):
    began = time.perf_counter()
    await work
    return (time.perf_counter() - began) * 1000


async def succeed(spec):
    result = await sh("true", spec)
    assert result.exit_code == 0, result.output


async def main(top):
    put(top / "home", dict.fromkeys([".ssh/id", ".aws/config", ".config/gh/hosts.yml", ".npmrc", ".bashrc"], ""))
    plain = sandbox_for(top, write=True)
    backends = ["none", *(name for name, each in (("bubblewrap", bubblewrap), ("landlock", landlock)) if each.works())]
    times = {backend: [] for backend in backends}
    # Interleaved, so that a change in the machine's load falls on all alike.
    for _ in range(ROUNDS):
        for backend in backends:
            times[backend].append(await milliseconds(succeed(plain.model_copy(update={"backend": backend}))))
    base = statistics.median(times["none"])
    print(f"Running `true`, median of {ROUNDS}. The goal is at most {GOAL_MS} ms added.")
    for backend, samples in times.items():
        median = statistics.median(samples)
        added = f"added {median - base:5.1f} ms  {median / base:.1f}x"
        print(f"{backend:11}{median:6.1f} ms  {added}  first {samples[0]:.0f} ms")
    empty = statistics.median([await milliseconds(end_tree(plain.tree)) for _ in range(ROUNDS)])
    print(f"Ending a tree with nothing left in it: {empty:.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        anyio.run(main, Path(folder))
