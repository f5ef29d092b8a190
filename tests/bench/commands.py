"""Every other command, on a session and on one ten times its size. Run: python -m tests.bench.commands"""

import shutil
import threading
import time

from tests.bench.measure import report, run_parts, scripted
from tests.bench.terminal import terminal
from tests.support.model_server import Reply
from tests.support.project import COMMAND, task_of

SIZES = (10, 100)
PLAIN = ("sessions", "show", "show --markdown", "audit", "doctor", "diff", "apply", "undo", "prune", "resume")


def _times(size):
    """With `size` sessions, and `size` worktree tasks of ten files each in the newest."""
    with scripted(lambda r: Reply("Held", hold=threading.Event()) if task_of(r) == "last" else "Done") as (
        project,
        server,
    ):
        write = "for n in $(seq 10); do seq 100 > {}-$n.txt; done"
        tasks = [{"id": f"t{n}", "run": write.format(n), "access": "write"} for n in range(size)]
        session = project.run({"worktree": True, "tasks": tasks}).json["session"]
        (folder,) = project.home.glob(f"state/sessions/*/{session}")
        for number in range(size - 1):
            shutil.copytree(folder, folder.with_name(f"copy{number}"))
        times = {}
        for line in PLAIN:
            began = time.monotonic()
            assert project.cli(*line.split(), *[session] * (line not in ("sessions", "doctor"))).code == 0
            times[line] = time.monotonic() - began

        agents = [{"id": f"t{n}", "prompt": "Go"} for n in range(size)]
        last = {"id": "last", "prompt": "Go", "dependsOn": [task["id"] for task in agents]}
        project.start("run", project.plan({"tasks": [*agents, last]}))
        server.wait_for(lambda request: task_of(request) == "last")
        began = time.monotonic()
        with terminal(COMMAND, "attach", cwd=project.root, env=project.environ) as screen:
            screen.wait_for("1 working")
            times["attach"] = time.monotonic() - began
    return times


def commands():
    small, large = map(_times, SIZES)
    for line in small:
        beside = f"{1000 * small[line]:.0f} ms, then {1000 * large[line]:.0f} ms"
        report(f"`{line}`, ten times the size", large[line] / small[line], "x", most=10, beside=beside)


if __name__ == "__main__":
    run_parts(commands)
