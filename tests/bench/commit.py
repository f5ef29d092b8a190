"""`commit`, beside the plain git commands that do the same: `python -m tests.bench.commit`."""

import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import teams_tui
from tests.bench.measure import report, run_parts
from tests.support.plans import in_worktrees, writes
from tests.support.project import Project

FILES, ROUNDS = 2_000, 5
# Both leave the checkout alone. The first is what people type; the second is the least that git allows.
CHERRY_PICK = """git worktree add -q -b "$1" ../picking HEAD; name=$1; shift
for ref; do git -C ../picking cherry-pick "$ref" >/dev/null; done; git worktree remove ../picking"""
PLUMBING = """export GIT_INDEX_FILE=../index; name=$1; shift; tip=$(git rev-parse HEAD); git read-tree HEAD
for ref; do git diff --binary "$ref^" "$ref" | git apply --cached
tip=$(git commit-tree -p $tip -m Work $(git write-tree)); done; git branch "$name" $tip"""


def measure(tasks):
    files = {f"src/p{number % 50}/m{number}.py": f"value = {number}\n" * 40 for number in range(FILES)}
    with tempfile.TemporaryDirectory() as folder, closing(Project(Path(folder), files=files)) as project:
        edits = [f"echo more >> src/p{n % 50}/m{n}.py; echo new > src/new{n}.py" for n in range(tasks)]
        result = project.run(in_worktrees(*(writes(f"t{n}", edit) for n, edit in enumerate(edits)))).json
        refs = [task["ref"] for task in result["tasks"].values()]
        mine = teams_tui.Project(project.root, env=project.environ)

        def plain(script):
            words = ["sh", "-ec", script, "sh"]
            return lambda name: subprocess.run([*words, name, *refs], cwd=project.root, env=project.environ, check=True)

        ways = {
            "cherry-pick": plain(CHERRY_PICK),
            "plumbing": plain(PLUMBING),
            "python": lambda name: mine.commit(branch=name),
            "command": lambda name: project.cli("commit", "--branch", name),
        }
        times = {way: [] for way in ways}
        for number in range(ROUNDS):
            for way, make in ways.items():
                began = time.perf_counter()
                make(f"{way}-{number}")
                times[way].append(time.perf_counter() - began)
        assert len({project.git("rev-parse", f"{way}-0^{{tree}}") for way in ways}) == 1
    return {way: statistics.median(each) for way, each in times.items()}


def commit():
    for tasks in (10, 100):
        took = measure(tasks)
        for ours in ("python", "command"):
            for theirs, goal in (("cherry-pick", 2), ("plumbing", None)):
                note = f"{took[ours] * 1000:.0f} ms, git {took[theirs] * 1000:.0f} ms"
                report(f"{tasks} tasks, {ours} over {theirs}", took[ours] / took[theirs], "x", most=goal, beside=note)


if __name__ == "__main__":
    run_parts(commit)
