"""What keeping and searching the user's files costs in a large repository, through the real command.

Run: python -m tests.bench.files [writes] [commands] [searches]
"""

import os
import statistics
import subprocess
import time
from contextlib import contextmanager
from itertools import pairwise

from tests.bench.measure import report, run_parts, scripted
from tests.support.model_server import call

LARGE = 100_000
ROUNDS = 9


def sources(count, top="pkg"):
    return {f"{top}{n // 2000}/part{n // 40}/module{n}.py": f"value_{n} = {n}\n" * 20 for n in range(count)}


@contextmanager
def repository(count):
    with scripted(None) as (project, _):
        project.git("config", "gc.auto", "0")
        project.commit(sources(count))
        project.git("gc", "--quiet")
        # Git reads again every file that is as young as its index.
        time.sleep(1.1)
        project.git("status")
        os.sync()
        yield project


def calls_ms(project, calls, access="write"):
    """For each call, the time from the reply that makes it to the request with its result. Then the last result."""
    server = project.server
    server.requests.clear()
    server.script = lambda request: calls[request.step] if request.step < len(calls) else request.last
    result = project.run({"tasks": [{"id": "a", "prompt": "Work", "access": access}], "summarize": False}).json
    assert result["status"] == "completed", result
    times = [(after.at - before.finished_at) * 1000 for before, after in pairwise(server.requests)]
    return times, result["tasks"]["a"]["result"]


def median_ms(project, calls, access="write"):
    return statistics.median(calls_ms(project, calls, access)[0])


def git_ms(project, *words):
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        subprocess.run(["git", *words], cwd=project.root, env=project.environ, capture_output=True, check=True)
        times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


def writes():
    added = {}
    for count in (100, LARGE):
        with repository(count) as project:
            names = list(sources(3 * ROUNDS))
            reads = [call("read", path=name) for name in names]
            edits = [call("edit", path=f"new{n}.py", oldText="one", newText="two") for n in range(len(names))]
            new = [call("write", path=f"new{n}.py", content="one\n") for n in range(len(names))]
            times, _ = calls_ms(project, [*reads, *new, *edits])
            read, write, edit = (statistics.median(times[n * len(names) :][: len(names)]) for n in range(3))
            assert project.read("new0.py") == "two\n"
            added[count] = {"write": write - read, "edit": edit - read}
    for tool, large in added[LARGE].items():
        small = added[100][tool]
        beside = f"{large:.1f} ms against {small:.1f} ms"
        report(f"Added to `{tool}` in place, {LARGE:,} files against 100", large / small, "x", most=2, beside=beside)


def commands():
    with repository(LARGE) as project:
        stored = size_of(project.root / ".git")
        command(project, "Added to a command in place, over one `git status`")
        (project.root / "data.bin").write_bytes(os.urandom(1_000_000) * 500)
        command(project, "The same beside a 500 MB untracked file")
        (project.root / "data.bin").unlink()
        project.write(sources(50_000, "untracked"))
        command(project, "The same beside 50,000 untracked files")
        report("Growth of .git", size_of(project.root / ".git") - stored, "bytes", most=0)


def command(project, what):
    os.sync()
    changing = [call("bash", command=f"echo {time.time()} {n} > pkg0/part0/module{n}.py") for n in range(ROUNDS)]
    unsaved = median_ms(project, [call("bash", command=f"echo {n}") for n in range(ROUNDS)], "read")
    times, _ = calls_ms(project, changing)
    added = statistics.median(times) - unsaved
    project.git("checkout", "--", "pkg0")
    time.sleep(1.1)
    status = git_ms(project, "status")
    beside = f"{added:.0f} ms against {status:.0f} ms; the first took {times[0]:.0f} ms"
    report(what, added / status, "x", most=2.5, beside=beside)


def size_of(folder):
    """Without the index, which git itself rewrites."""
    return sum(file.stat().st_size for file in (folder / "objects").rglob("*") if file.is_file())


def searches():
    listing = ("ls-files", "--cached", "--others", "--exclude-standard")
    with repository(LARGE) as project:
        idle = median_ms(project, [call("read", path=name) for name in sources(ROUNDS)], "read")
        for what, tool, pattern, baseline, most in [
            ("`grep` for a word, over `git grep`", "grep", "value_9999{}", ("grep", "value_99998"), 2),
            ("`grep` for a pattern, over `git grep -P`", "grep", r"\w+_9999{} =", ("grep", "-P", r"\w+_99998 ="), 2),
            ("`find`, over `git ls-files` with untracked files", "find", "module9999{}.py", listing, 2),
            ("`find`, over `git ls-files` of the index alone", "find", "module9999{}.py", ("ls-files",), None),
        ]:
            times, result = calls_ms(project, [call(tool, pattern=pattern.format(n)) for n in range(ROUNDS)], "read")
            assert f"module9999{ROUNDS - 1}.py" in result, result
            ours, theirs = statistics.median(times) - idle, git_ms(project, *baseline)
            report(what, ours / theirs, "x", most=most, beside=f"{ours:.0f} ms against {theirs:.0f} ms")


if __name__ == "__main__":
    run_parts(writes, commands, searches)
