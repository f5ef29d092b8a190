"""What a task's worktree costs beside plain `git worktree add` and `remove`.

Run: python -m tests.bench.worktrees
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from teams_tui.workspace.git import Repository, ref_name
from tests.support.git import git, make_repository, put

FILES = 5000
ROUNDS = 15
TARGET = 1.3


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as folder:
        files = {f"pkg{n // 50}/module{n}.py": f"value_{n} = {n}\n" * 250 for n in range(FILES)}
        root, tree = make_repository(Path(folder, "project"), files), Path(folder, "tree")
        git(root, "gc", "--quiet")
        repo = Repository.find(root)
        base = repo.snapshot(ref_name("base"))

        def plain():
            git(root, "worktree", "add", "--quiet", "--detach", tree)
            git(root, "worktree", "remove", "--force", tree)

        def ours():
            repo.add_worktree(tree, base)
            put(tree, {"pkg0/module0.py": "edited\n", "new.py": "new\n"})
            repo.save(tree, ref_name("task"), "A task")
            repo.remove_worktree(tree)

        # The two take turns at going first, so that neither always inherits the other's disk writes.
        rounds = [{action: timed(action) for action in (plain, ours)[:: (-1) ** n]} for n in range(ROUNDS)]
        assert len(repo.changes(base, ref_name("task"))) == 2
        snapshot = statistics.median(timed(lambda: repo.snapshot(ref_name("base"))) for _ in range(ROUNDS))

    ratio = statistics.median(times[ours] / times[plain] for times in rounds)
    print(f"{FILES} files, median of {ROUNDS}")
    for label, action in (("git worktree add, remove", plain), ("add, save, remove", ours)):
        print(f"{label:26}{statistics.median(times[action] for times in rounds) * 1000:6.0f} ms")
    print(f"{'snapshot':26}{snapshot * 1000:6.0f} ms")
    print(f"ratio {ratio:.2f} (target: at most {TARGET})")
    return ratio > TARGET


if __name__ == "__main__":
    sys.exit(main())
