"""What a task's worktree costs, beside plain git and `cp -a`.

Run: python -m tests.bench.worktrees [checkout] [dependencies]
"""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from teams_tui.workspace.disk import delete
from teams_tui.workspace.git.checkout import Checkout
from teams_tui.workspace.git.refs import ref_name
from teams_tui.workspace.sandbox import overlays
from teams_tui.workspace.worktrees.repository import Repository
from teams_tui.workspace.worktrees.supplies import Supplies
from teams_tui.workspace.worktrees.worktree import Worktree
from tests.bench.measure import report, run_parts
from tests.support.git import git, make_repository, put

ROUNDS = 11


def medians_ms(*actions, between=lambda: None):
    """The actions take turns at going first, so that none always inherits another's disk writes."""
    times = {action: [] for action in actions}
    for round in range(ROUNDS):
        for action in actions[:: (-1) ** round]:
            began = time.perf_counter()
            action()
            times[action].append((time.perf_counter() - began) * 1000)
            between()
    return [statistics.median(each) for each in times.values()]


def opened(root):
    repo = Repository(Checkout.find(root), root.parent / "store")
    return repo, repo.snapshot(ref_name("base"), repo.present().files), repo.checkout.commit_of("HEAD")


def checkout():
    with tempfile.TemporaryDirectory() as folder:
        files = {f"pkg{n // 50}/module{n}.py": f"value_{n} = {n}\n" * 250 for n in range(5000)}
        root, tree = make_repository(Path(folder, "project"), files), Path(folder, "tree")
        git(root, "gc", "--quiet")
        repo, base, head = opened(root)

        def plain():
            git(root, "worktree", "add", "--quiet", "--detach", tree)
            git(root, "worktree", "remove", "--force", tree)

        def ours():
            worktree = Worktree(repo, tree)
            worktree.add(base, head, Supplies())
            put(tree, {"pkg0/module0.py": "edited\n", "new.py": "new\n"})
            saved.append(worktree.save(ref_name("task"), "A task", worktree.survey()))
            worktree.remove()

        saved = []
        theirs, mine = medians_ms(plain, ours)
        assert len(repo.changes(base, saved[-1])) == 2
    what = "Add, save and remove on 5,000 files, over git's add and remove"
    report(what, mine / theirs, "x", most=1.3, beside=f"{mine:.0f} ms against {theirs:.0f} ms")


def dependencies():
    with tempfile.TemporaryDirectory() as folder:
        root, tree = make_repository(Path(folder, "project"), {".gitignore": "node_modules\n"}), Path(folder, "tree")
        put(root, {f"node_modules/package{n // 40}/lib{n // 10}/{n}.js": "x" * 12_500 for n in range(12_000)})
        repo, base, head = opened(root)
        worktree = Worktree(repo, tree)

        def plain():
            subprocess.run(["cp", "-a", root / "node_modules", tree.with_name("copy")], check=True)

        def bare():
            worktree.add(base, head, Supplies())

        def copied():
            worktree.add(base, head, Supplies(["node_modules"]))

        def mounted():
            worktree.add(base, head, Supplies(["node_modules"]), may_mount=True)

        def tidy():
            worktree.remove()
            delete(tree.with_name("copy"))
            os.sync()

        ways = [(copied, 1.2), *([(mounted, 0.1)] if overlays.work_in(Path(folder)) else [])]
        theirs, without, *times = medians_ms(plain, bare, *(way for way, _ in ways), between=tidy)
    for (way, most), mine in zip(ways, times, strict=True):
        what = f"150 MB of node_modules, {way.__name__}, over `cp -a`"
        report(
            what, (mine - without) / theirs, "x", most=most, beside=f"{mine - without:.0f} ms against {theirs:.0f} ms"
        )


if __name__ == "__main__":
    run_parts(checkout, dependencies)
